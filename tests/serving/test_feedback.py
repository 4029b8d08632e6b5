"""Kept and rejected looks, read back as the next training reads them."""

import concurrent.futures
import os
import shutil

import pytest

import jaxnor
from jaxnor.data_pipeline.catalogue import reading
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.serving.feedback import COLUMNS, FeedbackFile


def rows(path):
    return [row for _, row in tables.read(path, COLUMNS)]


def test_the_catalogue_reads_what_the_server_saved(shop, looks_wardrobe, tmp_path, no_rules_after):
    def send(verdict, *items):
        return shop.http.post("api/feedback", json={"items": items, "verdict": verdict}).status_code

    shop.feedback.unlink(missing_ok=True)
    assert send("keep", "top-0001", "bag-0001-M") == send("keep", "top-0002", "bag-0001") == 200
    assert send("reject", "bag-0001", "top-0002") == 200
    refused = [send("keep", "top-0001", x) for x in ("nothing", "top-0001-S", {"picture": ""})]
    assert (refused, len(rows(shop.feedback))) == ([404, 422, 422], 6)
    data = shutil.copytree(looks_wardrobe, tmp_path / "data")
    shutil.copy(shop.feedback, data / "feedback.csv")
    catalogue = reading.read_catalogue(data, whole_outfits=True)
    looks = {tuple(catalogue.items.ids[n] for n in x): y for x, y in catalogue.feedback.items()}
    assert looks == {("bag-0001", "top-0001"): True, ("bag-0001", "top-0002"): False}


def test_a_verdict_is_saved_once_and_holds_at_once_and_everywhere(shop, no_rules_after):
    def looks():
        return shop.http.get("api/looks?sku=bag-0001").json()["looks"]

    def send(look, verdict):
        body = {"items": [item["id"] for item in look["items"]], "verdict": verdict}
        return shop.http.post("api/feedback", json=body).raise_for_status().json()["outfit"]

    shop.feedback.unlink(missing_ok=True)
    first, second, third, *_ = looks()
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(send, [first] * 3, ["reject"] * 3))) == 1
    assert len(rows(shop.feedback)) == len(first["items"])
    assert (shop.run / "rules.toml").read_text().count("[[look]]") == 1
    assert first["id"] not in [look["id"] for look in looks()]
    python = jaxnor.Recommender(shop.run, index=shop.index)
    assert first["id"] not in [look.id for look in python.complete("bag-0001", k=20)]
    send(third, "keep")
    assert looks()[0] == third
    send(third, "reject")
    send(second, "keep")
    assert looks()[0] == second and third not in looks()


def test_ids_read_back_exactly_from_servers_that_share_a_file(tmp_path):
    ids = ["007", "=1+1", 'a "b", c;d', "two\nlines", "a\rb", "jupe-e\u0301te\u0301", "'x"]
    path = tmp_path / "feedback.csv"
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        names = set(
            pool.map(lambda n: FeedbackFile(path).add([*ids, str(n // 2)], "keep"), range(16))
        )
    assert [row["item"] for row in rows(path) if len(row["item"]) > 1] == ids * 8
    assert len(names) == 8 and {row["outfit"] for row in rows(path)} == names


def test_a_file_saved_by_hand_is_continued_and_another_table_is_left_alone(tmp_path):
    path = tmp_path / "feedback.csv"
    path.write_text("\ufeffOutfit,Item,Verdict\nold,a,keep", encoding="utf-8")
    FeedbackFile(path).add(["b"], "reject")
    assert [(x["item"], x["verdict"]) for x in rows(path)] == [("a", "keep"), ("b", "reject")]
    path.write_text("id,kind,image")
    with pytest.raises(InputError, match="its first line is not outfit,item,verdict"):
        FeedbackFile(path)
    assert path.read_text() == "id,kind,image"


def test_a_failed_write_is_reported_and_leaves_no_part_of_a_look(shop, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    before = shop.feedback.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    body = {"items": ["top-0001", "bag-0001"], "verdict": "keep"}
    assert shop.http.post("api/feedback", json=body).status_code == 503
    assert shop.feedback.read_bytes() == before
