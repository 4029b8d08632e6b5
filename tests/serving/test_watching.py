"""A running server follows its index."""

import concurrent.futures
import json
import shutil
import threading

import jaxnor
from jaxnor.recommend.stock.sync import Changes, sync
from jaxnor.serving import api, watching
from tests.serving.conftest import served, until


def test_changes_are_served_with_no_failed_request(outfits_run, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.01)
    shop = jaxnor.Recommender(shutil.copytree(outfits_run, tmp_path / "run"), serving=True)
    folder = shop.index_folder
    done = threading.Event()
    assert not folder.exists()
    with served(api.create(shop)) as http, concurrent.futures.ThreadPoolExecutor(1) as pool:

        def best_bag():
            answer = http.post("api/complete", json={"items": ["top-0002"], "kind": "bag", "k": 1})
            return answer.raise_for_status().json()[0]["id"]

        def keep_asking():
            while not done.wait(0.01):
                best_bag()

        asking = pool.submit(keep_asking)
        first = best_bag()
        try:
            sync(shop.run, folder, Changes(remove=[first]))
            until(lambda: best_bag() != first)
            assert http.get(f"api/thumbnail?id={first}").status_code == 404
            [gone] = http.get(f"api/items?id={first}&trained=true").json()["items"]
            assert not gone["available"]

            manifest = json.loads((folder / "index.json").read_text())
            whole = (folder / manifest["segments"][0]["file"]).read_bytes()
            (folder / "copied.arrow").write_bytes(whole[:-100])
            manifest["segments"][0]["file"] = "copied.arrow"
            manifest["ledger"] = {}  # So nothing is removed.
            (folder / "index.json").write_text(json.dumps(manifest))
            until(lambda: "copied.arrow is missing or damaged" in caplog.text)
            assert best_bag() != first
            until(lambda: http.get("health").json()["behind"] == ["index"])
            (folder / "copied.arrow").write_bytes(whole)
            until(lambda: best_bag() == first)
        finally:
            done.set()
        asking.result()

        rules = shop.rulebook.path
        rules.write_text(f'[[block]]\nwhere = "id={first}"')
        until(lambda: best_bag() != first)
        second = best_bag()
        rules.write_text("[[block]]\nwhere = oops")
        until(lambda: http.get("health").json()["behind"] == ["rules"])
        assert "Still serving the earlier rules" in caplog.text and best_bag() == second
        sync(shop.run, folder, Changes(remove=[second]))  # Stock does not wait for the rules.
        until(lambda: best_bag() not in (first, second))
        rules.unlink()
        until(lambda: best_bag() == first and not http.get("health").json()["behind"])
        assert http.get("health").json()["compilations"] == 0


def test_a_change_while_the_server_loads_is_not_missed(tmp_path):
    (tmp_path / "index.json").write_text("{}")
    changed = (tmp_path / "index.json").stat().st_ctime_ns
    for opened, expected in ((changed - 1, 1), (changed + 1, 0)):
        calls = []
        watcher = watching.Watcher(
            "", [tmp_path / "index.json"], opened, lambda x=calls: x.append(1)
        )
        for _ in range(3):
            watcher._poll()
        assert len(calls) == expected
