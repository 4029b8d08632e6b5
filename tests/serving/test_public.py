"""What strangers may do, what the tag is sent, and what an operator sees."""

import asyncio
import base64
import concurrent.futures
import io
import logging
import threading
import time

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

import jaxnor
from jaxnor.recommend.answers import look_id
from jaxnor.serving import access, gate
from jaxnor.serving.worker import Worker
from jaxnor.storage import events
from tests import support
from tests.serving.conftest import TOKEN, until

OWNER = {"Authorization": f"Bearer {TOKEN}"}
VERDICT = {"items": ["top-0002", "bag-0001"], "verdict": "reject"}


@pytest.fixture
def opened(shop, monkeypatch):
    """Clients of the shop's server under another policy."""

    def client(token=TOKEN, address="203.0.113.5", host="shop.example", **options):
        policy = access.Policy(token, **{"public": True} | options)
        if vars(shop.app.state.policy).get("_options") != (token, options):
            for name, value in (vars(policy) | {"_options": (token, options)}).items():
                monkeypatch.setattr(shop.app.state.policy, name, value, raising=False)
        return TestClient(shop.app, f"http://{host}/looks/", client=(address, 1))

    return client


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "shop.example"])
def test_beyond_loopback_it_starts_only_with_a_token_or_as_public(
    host, tmp_path, capsys, monkeypatch
):
    def refuse(*_):
        raise OSError("not in a test")

    monkeypatch.setattr("socket.socket.bind", refuse)
    monkeypatch.delenv("JAXNOR_TOKEN", raising=False)
    for flags, words in (
        ([], "Give --public"),
        (["--public"], "listen"),
        (["--token", "a"], "listen"),
    ):
        status, _, err = support.cli(capsys, "serve", "--workdir", tmp_path, "--host", host, *flags)
        assert (status, words in err) == (2, True)


def test_only_the_owner_gives_verdicts_and_reads_metrics(opened, no_rules_after):
    def statuses(http, headers=None):
        answers = [
            http.get("api/looks?sku=top-0002", headers=headers),
            http.get("metrics", headers=headers),
            http.post("api/feedback", json=VERDICT, headers=headers),
        ]
        return [answer.status_code for answer in answers]

    here = {"address": "127.0.0.1", "host": "localhost"}
    assert statuses(opened()) == statuses(opened(**here)) == [200, 403, 403]
    assert statuses(opened(), {"Authorization": "Bearer wrong"}) == [401] * 3
    assert statuses(opened(), OWNER) == [200] * 3
    assert statuses(opened(None), OWNER) == [200, 403, 403]
    assert statuses(opened(None, **here, trusts_local=True)) == [200, 200, 403]
    assert statuses(opened(None, **here, public=False)) == [200, 200, 403]
    alone = {"public": False, "trusts_local": True}
    assert statuses(opened(None, **here, **alone)) == [200] * 3
    assert statuses(opened(None, **here, **alone), {"X-Forwarded-For": "203.0.113.5"})[2] == 403
    assert statuses(opened(None, "127.0.0.1", **alone))[2] == 403  # By another site's name.


def test_strangers_learn_nothing_of_private_attributes(shop, opened, no_rules_after):
    http = opened()
    for headers, sees in ((None, False), (OWNER, True)):
        answers = [
            http.get("api/items", headers=headers),
            http.post("api/similar", json={"item": "top-0002"}, headers=headers),
        ]
        assert ['"stock"' in answer.text for answer in answers] == [sees] * 2
    for where in ("stock>3", " STOCK =5", "nothing=1"):
        answers = [
            http.get("api/items", params={"where": where}),
            http.get("api/looks", params={"sku": "top-0002", "where": where}),
            http.post("api/recommend", json={"top": "top-0002", "where": where}),
            *(
                http.post(f"api/{route}", json={"items": VERDICT["items"], "where": where})
                for route in ("complete", "explain", "swap")
            ),
        ]
        assert all(x.status_code == 422 and "no public attribute" in x.text for x in answers)
    assert http.get("api/items?where=colour=red").json()["total"]
    (shop.run / "rules.toml").write_text('[shop]\npublic = ["Stock"]')
    shop.app.state.service.read_rules()
    assert '"stock"' in http.get("api/items?where=stock>3").text


def test_strangers_keep_to_a_rate_and_a_size(opened, monkeypatch):
    def count(http, path, **options):
        statuses = [http.get(path, **options).status_code for _ in range(25)]
        assert statuses == sorted(statuses)
        return statuses.count(200)

    assert count(opened(rate=20), "api/run") == 20
    refusal = opened(rate=20).get("api/run")
    assert refusal.status_code == 429 and 0 < int(refusal.headers["Retry-After"]) <= 60
    assert (
        count(opened(rate=20), "api/run", headers=OWNER) == count(opened(rate=20), "health") == 25
    )
    assert count(opened(address="203.0.113.6", rate=20), "api/items?text=red") == 2
    assert count(opened(address="2001:db8::1", rate=20), "api/run") == 20
    assert count(opened(address="2001:db8::2", rate=20), "api/run") == 0

    http = opened()
    limits = {"score": gate.PUBLIC_JSON_BYTES, "picture": gate.PUBLIC_PICTURE_BYTES, "events": 8192}
    for route, most in limits.items():
        assert http.post(f"api/{route}", content=bytes(most + 1)).status_code == 413
        assert http.post(f"api/{route}", content=iter([bytes(most + 1)])).status_code == 413
    photos = [{"picture": base64.b64encode(bytes([n])).decode()} for n in range(9)]
    assert "limit of 8 photos" in http.post("api/complete", json={"items": photos}).text


def test_looks_do_not_wait_for_photos_or_words(shop, looks_wardrobe, monkeypatch):
    service = shop.app.state.service
    photo = base64.b64encode((looks_wardrobe / "images/top-0003.jpg").read_bytes()).decode()
    bodies = [
        {"items": [{"picture": photo, "kind": "top"}], "k": 1},
        {"items": ["top-0002"], "text": "red", "kind": "bag"},
        {"items": ["top-0002"], "k": 17, "draw": 1},
    ]
    release = threading.Event()
    monkeypatch.setattr(service.slow, "_capacity", len(bodies))
    service.slow.submit(release.wait)
    with concurrent.futures.ThreadPoolExecutor(len(bodies)) as pool:
        try:
            held = [pool.submit(shop.http.post, "api/complete", json=body) for body in bodies]
            until(lambda: service.slow.waiting == len(bodies))
            assert shop.http.get("api/items?text=red").status_code == 429
            assert shop.http.get("api/looks?sku=bag-0002").json()["looks"]
        finally:
            release.set()
    assert [answer.result().status_code for answer in held] == [200] * 3


def test_the_slow_queue_rests_as_long_as_it_worked_while_looks_wait(monkeypatch):
    now = [100.0]

    def sleep(seconds):
        now[0] += seconds

    async def starts(waiting):
        fast = Worker(1)
        slow = Worker(1, gives_way=fast)
        fast.waiting = waiting
        first = now[0]
        await slow.run(lambda: sleep(2))
        return await slow.run(lambda: now[0] - first)

    clock = type(time)("clock")
    vars(clock).update(monotonic=lambda: now[0], sleep=sleep)
    monkeypatch.setattr("jaxnor.serving.worker.time", clock)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:  # Playwright's loop holds this thread.
        found = [pool.submit(asyncio.run, starts(waiting)).result() for waiting in (0, 1)]
    assert found == pytest.approx([2, 4])


def test_one_get_has_everything_and_is_cached_by_its_content(shop, opened, no_rules_after):
    http = opened()
    answer = http.get("api/looks?sku=top-0002&k=2")
    python = jaxnor.Recommender(shop.run, index=shop.index).complete("top-0002", k=2)
    looks = answer.json()["looks"]
    assert [(x["id"], x["sentence"]) for x in looks] == [(x.id, x.sentence) for x in python]
    assert looks[0]["id"] == look_id(item["id"] for item in reversed(looks[0]["items"]))
    assert answer.headers["Cache-Control"].startswith("public")
    assert (
        http.get("api/looks?sku=top-0002", headers=OWNER).headers["Cache-Control"][:7] == "private"
    )
    assert "stock" not in answer.text and "javascript:" not in answer.text
    picture = http.get(looks[0]["items"][0]["pictures"][-1])
    assert Image.open(io.BytesIO(picture.content)).format == "JPEG"
    assert http.get("pictures/abc.jpg").status_code == 404
    assert http.get("api/looks?sku=socks").json()["looks"] == []

    def status_under(rules):
        (shop.run / "rules.toml").write_text(rules)
        shop.app.state.service.read_rules()
        again = {"If-None-Match": answer.headers["ETag"]}
        return http.get("api/looks?sku=top-0002&k=2", headers=again).status_code

    assert status_under('[[block]]\nwhere = "id=top-0020"') == 304
    assert status_under('[shop]\ncurrency = "eur"') == 200


def test_a_doubtful_look_gives_its_place_to_a_later_one(shop):
    made = shop.http.post("api/complete", json={"items": ["bag-0001"], "k": 16}).json()
    good = [look["id"] for look in made if look["probability"] >= 0.5]
    assert good[:8] != [look["id"] for look in made[:8]]
    shown = shop.http.get("api/looks?sku=bag-0001&k=8").json()["looks"]
    assert [look["id"] for look in shown] == good[:8]


def test_events_hold_no_personal_data_and_give_rates(shop, opened, caplog, capsys):
    http = opened(address="203.0.113.77")
    found = http.get("api/looks?sku=top-0002").json()
    event = {"model": found["model"], "anchor": "top-0002-m", "look": found["looks"][0]["id"]}
    for path in shop.run.glob("events/*"):
        path.unlink()

    def send(**fields):
        headers = {"Cookie": "who=ada", "User-Agent": "ada", "Content-Type": "text/plain"}
        return http.post("api/events?ada", json=event | fields, headers=headers).status_code

    with caplog.at_level(logging.INFO, "jaxnor.access"):
        sent = [send(type=x, items=["bag-0001-M"]) for x in ["view"] * 8 + ["click"] * 2 + ["add"]]
    assert sent == [204] * 11
    for name in ("type", "model", "anchor", "look", "user"):
        assert send(**{"type": "view", name: "ada@example.com"}) in (404, 422)
    assert send(type="add", items=["ada"]) == 404
    [path] = shop.run.glob("events/*.jsonl")
    assert "POST /api/events 204" in caplog.text
    assert not any(x in path.read_text() + caplog.text for x in ("ada", "203.0.113"))
    with path.open("a") as file:
        file.write('{"v": 1, "hour\n')
    events.append(shop.run / "events", events.Event("click", "2-abcdef", "0" * 16, "a", []))

    for _ in range(2):
        first, second = jaxnor.sales(shop.run)["models"]
    assert (first["views"], first["click_rate"], first["add_rate"]) == (8, 0.25, 0.125)
    assert first["click_interval"] == pytest.approx([0.0715, 0.5907], abs=1e-4)  # Wilson's.
    assert (second["model"], second["click_rate"]) == ("2-abcdef", None)
    report = support.self_contained(shop.run / "report.html")
    assert report.count("On the product page") == 1 and "25.0% <small>(7.1 to 59.1)" in report
    assert "12.5% (2.2 to 47.1)" in support.cli(capsys, "sales", "--workdir", shop.run)[1]


def test_metrics_and_health_tell_what_is_served(shop):
    def samples():
        families = text_string_to_metric_families(shop.http.get("metrics").text)
        return {(x.name, *sorted(x.labels.values())): x.value for y in families for x in y.samples}

    before = samples()
    for path in ("api/run", "api/run", "made/up", "pictures/a.jpg"):
        shop.http.get(path)
    after = samples()
    keys = [("200", "/api/run"), ("404", "other"), ("404", "/pictures/")]
    keys = [("jaxnor_requests_total", *sorted(key)) for key in keys]
    assert [after[key] - before.get(key, 0) for key in keys] == [2, 1, 1]
    health = shop.http.get("health").json()
    assert after[("jaxnor_items",)] == health["items"] == 180
    assert health["model"] == f"1-{shop.app.state.service.recommender.run.trained.digest[:6]}"
    assert health["index_age_seconds"] == pytest.approx(
        after[("jaxnor_index_age_seconds",)], abs=30
    )
