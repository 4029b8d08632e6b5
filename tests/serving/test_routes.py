"""The routes for whole outfits, against Python's answers."""

import base64
import concurrent.futures
import dataclasses
import threading

import numpy as np
import pytest

import jaxnor
from jaxnor.recommend.answers import Rating
from jaxnor.recommend.search import words
from jaxnor.recommend.stock import browsing
from tests.serving.conftest import read_words
from tests.support import differences

LOOK = ["top-0002", "bottom-0002", "shoes-0002"]


@pytest.fixture(scope="module")
def photos(looks_wardrobe):
    return [(looks_wardrobe / f"images/{x}-0003.jpg").read_bytes() for x in ("top", "shoes")]


def picture(content, **more):
    return {"picture": base64.b64encode(content).decode(), **more}


def post(shop, route, **body):
    return shop.http.post(f"api/{route}", json=body).raise_for_status().json()


def listed(shop, **query):
    return shop.http.get("api/items", params=query).raise_for_status().json()


def test_nothing_is_compiled_for_any_length_kind_photo_or_text(shop, photos):
    before = shop.http.get("health").json()["compilations"]
    ids = [item["id"] for item in listed(shop, limit=32)["items"]]
    for count in (2, 5, 13, 31):
        for route in ("explain", "swap") if count < 31 else ():
            post(shop, route, items=ids[:1], keep=ids[1:count])
        assert post(shop, "complete", items=ids[:count], kind="bag", text="like bag-0001")
        assert post(shop, "score", outfits=[ids[: count + 1]])
    for kind in shop.http.get("api/run").json()["kinds"]:
        assert post(shop, "complete", items=[picture(photos[0])], kind=kind)
        assert post(shop, "complete", items=[picture(photos[1], kind=kind)], k=2)
    assert post(shop, "wardrobe", items=ids, history=ids[:5])["looks"]
    assert post(shop, "rank", ids=ids, items=ids[:2], history=ids[5:])
    assert post(shop, "explain", top=picture(photos[0]), bottom=LOOK[1])["words"] == []
    assert shop.http.get("health").json()["compilations"] == before


def test_answers_are_pythons(shop, photos):
    python = jaxnor.Recommender(shop.run, index=shop.index)
    read_words(python)
    where, mixed = ["price<90", "colour!=red"], [photos[0], LOOK[1], ("shoes", photos[1])]
    sent = [picture(photos[0]), LOOK[1], picture(photos[1], kind="Shoe")]
    tilt = {"k": 3, "where": where, "text": "like bag-0004"}
    bought = [python.complete(LOOK, kind="bag")[0].id, "socks", "top-0004-M"]
    asked = {"ids": ["bag-0001", "socks", bought[0]], "items": LOOK, "history": bought}
    assert post(shop, "rank", **asked) == pytest.approx(python.rank(**asked), abs=1e-2)
    assert post(shop, "rank", ids=["bag-0001"], items=["socks"]) == python.rank(["bag-0001"])
    personal = shop.http.get("api/looks", params={"sku": LOOK[0], "history": bought})
    assert personal.json() == post(shop, "looks", sku=LOOK[0], history=bought)
    assert personal.content == python.showcase(LOOK[0], history=bought).as_json()
    assert personal.headers["Cache-Control"] == "no-store"
    cases = [
        (post(shop, "complete", items=sent, **tilt), python.complete(mixed, **tilt)),
        (
            post(shop, "complete", items=LOOK, kind="Bags", where={"stock": 5}),
            python.complete(LOOK, kind="bag", where="stock=5"),
        ),
        (post(shop, "score", outfits=[LOOK, LOOK[:2]]), python.score_outfits([LOOK, LOOK[:2]])),
        (post(shop, "score", outfits=[LOOK[:1]], keep=LOOK[1:]), python.score_outfits([LOOK])),
        (
            post(shop, "score", outfits=[LOOK[1:2]], keep=sent[::2]),
            [Rating(*dataclasses.astuple(python.explain_outfit(mixed))[:2])],
        ),
        ([post(shop, "explain", items=sent)], [python.explain_outfit(mixed)]),
        (
            [post(shop, "swap", items=sent[1:], keep=sent[:1], where=where)],
            [python.swap_outfit(mixed[1:], keep=mixed[:1], where=where)],
        ),
        ([post(shop, "swap", top=LOOK[0], bottom=LOOK[1])], [python.swap(*LOOK[:2])]),
        (post(shop, "recommend", top=LOOK[0], **tilt), python.recommend(top=LOOK[0], **tilt)),
        (
            post(shop, "complete", items=LOOK, kind="bag", history=bought),
            python.complete(LOOK, kind="bag", history=bought),
        ),
        (
            [post(shop, "wardrobe", items=[*sent, "socks"], k=2, history=bought)],
            [python.wardrobe([*mixed, "socks"], k=2, history=bought)],
        ),
    ]
    for found, expected in cases:
        expected = [dataclasses.asdict(each) for each in expected]
        assert not list(differences(found, expected))
        assert found[0].keys() == expected[0].keys()
    assert {"photo 1", "photo 3"} < {item["id"] for item in cases[0][0][0]["items"]}


def test_a_kept_item_gets_no_replacement_even_beside_a_free_one_of_its_kind(shop):
    look = [*LOOK, "top-0003", "bottom-0003", "shoes-0003"]
    free = post(shop, "explain", items=look)
    kept = post(shop, "explain", items=look, keep=[free["weakest"]])
    assert free["replacement"] and kept["weakest"] == free["weakest"]
    assert kept["replacement"] is None
    replaced = post(shop, "swap", items=look, change=1)["replaced"]
    assert post(shop, "swap", items=look, keep=[replaced], change=1)["replaced"] != replaced
    assert post(shop, "swap", items=[], keep=look, change=1) is None


def test_waiting_completions_share_a_search(shop, monkeypatch):
    service, sizes, release = shop.app.state.service, [], threading.Event()
    answer = service.recommender.answer
    bodies = [{"items": [f"top-{n:04d}"], "kind": "shoes", "k": 1 + n} for n in range(5)]
    alone = [post(shop, "complete", **body) for body in bodies]
    monkeypatch.setattr(service.recommender, "answer", lambda x: sizes.append(len(x)) or answer(x))
    is_held = threading.Event()
    service.fast.submit(lambda: is_held.set() or release.wait())
    assert is_held.wait(30)  # Or the worker might take the first request along with that job.
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        together = pool.map(lambda body: post(shop, "complete", **body), bodies)
        for _ in range(3000):
            if service.fast._jobs.qsize() >= 5 or release.wait(0.01):
                break
        release.set()
        assert (list(together), sizes) == (alone, [5])


def test_items_are_listed_sought_and_fetched(shop):
    about = shop.http.get("api/run").json()
    first = listed(shop, limit=len(about["kinds"]))
    assert (first["total"], [item["kind"] for item in first["items"]]) == (180, about["kinds"])
    assert listed(shop, offset=1, limit=2)["items"] == first["items"][1:3]
    red = listed(shop, kind="Bags", contains="RED", where="price>1")["items"]
    assert red and {(x["kind"], x["attributes"]["colour"]) for x in red} == {("bag", "red")}
    by_id = listed(shop, id=["top-0007", "bag-0001-M"])["items"]
    assert [(x["id"], x["available"]) for x in by_id] == [("top-0007", False), ("bag-0001", True)]
    assert shop.http.get("api/items?id=nothing").status_code == 404
    assert about["picture_shape"] == 1
    assert about["learned_from"] == {"catalogue": "looks", "synthetic": True, "outfits": 720}
    assert [each["name"] for each in about["filters"]] == ["colour", "pattern", "gender"]


def test_a_description_is_compared_with_a_bounded_number_of_pictures(shop, monkeypatch):
    run = shop.app.state.service.recommender.run
    summaries = run.trained.features.raw(run.items.items(np.arange(180)))["summary"]
    cosines = summaries @ summaries[100] / np.linalg.norm(summaries, axis=1)
    assert not listed(shop, text=f"like {run.items.ids[100]}")["total"]  # The toy's are all alike.
    monkeypatch.setattr(words, "STANDS_OUT", 0)
    found = listed(shop, text=f"like {run.items.ids[100]}", limit=3)["items"]
    assert [x["id"] for x in found] == [run.items.ids[n] for n in np.argsort(-cosines)[:3]]
    monkeypatch.setattr(browsing, "MOST_DESCRIBED", 20)
    named, found = listed(shop, contains="backpack"), listed(shop, text="backpack")
    assert found["total"] == named["total"] > 0
    assert all(item in found["items"] for item in named["items"])
    assert 0 < listed(shop, text=f"like {run.items.ids[0]}")["total"] <= 20


def test_words_that_describe_nothing_find_nothing(shop):
    assert listed(shop, text="xyzzyq")["total"] == 0


def test_a_first_page_is_varied_and_what_is_sold_out_comes_last(shop):
    every = listed(shop, limit=100)["items"] + listed(shop, offset=100, limit=100)["items"]
    assert len({item["id"] for item in every}) == 180
    assert len({item["product"] for item in every[:60]}) == 60
    genders = [item["attributes"].get("gender") for item in every[:24]]
    assert genders.count("Men") == genders.count("women") == 10
    available = [item["available"] for item in every]
    assert available == sorted(available, reverse=True) != [True] * 180


def test_names_as_a_shop_has_them_are_answered(shop):
    [exact] = post(shop, "complete", items=["top-0002"], k=1)
    for typed in ("top-1", " TOP-0002-m "):
        assert post(shop, "complete", items=[typed], k=1) == [exact]
    cart = shop.http.post("api/complete", json={"items": ["socks", "top-0002", "gone"], "k": 1})
    assert (cart.json(), cart.headers["Unknown-Items"]) == ([exact], "2")
    bags = post(shop, "complete", items=LOOK, kind="bag", where={"id": ["bag-0001-M", "bag-2"]})
    assert len(bags) == 2 and {x["id"] for x in bags} < {"bag-0001", "bag-0004", "bag-0005"}
    passing = listed(shop, id=["top-0007", "bag-0001", "top-0002"], where="stock>0")["items"]
    assert [item["id"] for item in passing] == ["bag-0001", "top-0002"]
    assert shop.http.head("health").status_code == 200


def test_every_prefilled_request_is_answered(shop, no_rules_after):
    sent = 0
    for path, methods in shop.http.get("openapi.json").json()["paths"].items():
        content = methods.get("post", {}).get("requestBody", {}).get("content", {})
        query = {
            x["name"]: x["example"]
            for x in methods.get("get", {}).get("parameters", ())
            if x["required"] and x["in"] == "query"
        }
        if "application/json" in content:
            shop.http.post(path[1:], json=content["application/json"]["example"]).raise_for_status()
        elif query:
            shop.http.get(path[1:], params=query).raise_for_status()
        sent += "application/json" in content or bool(query)
    assert sent >= 10
    assert "top-0" not in shop.http.get("openapi.json", headers={"Authorization": ""}).text


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("complete", {"items": []}, 422, "at least one item"),
        ("complete", {"items": [1] * 33}, 422, "limit of 32 items"),
        ("complete", {"items": LOOK, "kind": "hat"}, 422, "no kind 'hat'"),
        ("complete", {"items": LOOK, "where": ["price"]}, 422, "a filter needs"),
        ("complete", {"items": LOOK, "where": ["a=b"] * 101}, 422, "limit of 100 conditions"),
        ("complete", {"items": LOOK, "text": "a" * 1001}, 422, "1000 characters"),
        ("complete", {"items": ["nothing"]}, 404, "no item has the id"),
        ("score", {"outfits": [LOOK, LOOK[:1] * 2]}, 422, "outfit 2: an outfit needs at least two"),
        ("score", {"outfits": [LOOK, ["nothing"]]}, 404, "outfit 2: no item has the id"),
        ("score", {"outfits": [LOOK] * 257}, 422, "limit of 256 outfits"),
        ("score", {"outfits": [[1] * 5000]}, 422, "limit of 32 items"),
        ("explain", {"items": LOOK, "top": LOOK[0]}, 422, "or a pair as top and bottom"),
        ("swap", {"top": LOOK[0]}, 422, "or a pair as top and bottom"),
        ("recommend", {"top": {"picture": "", "kind": "bag"}}, 422, "has the kind 'bag'"),
    ],
)
def test_bad_requests_are_refused_in_words(shop, route, body, status, message):
    answer = shop.http.post(f"api/{route}", json=body)
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True), answer.text


def test_only_maps_that_passed_their_test_are_offered(shop, monkeypatch):
    record = shop.app.state.service.recommender.run.record
    for mutual, expected in ((None, []), ({"passes": False}, []), ({"passes": True}, ["mutual"])):
        monkeypatch.setitem(record, "attention", {"mutual": mutual})
        assert shop.http.get("api/run").json()["attention"] == expected


def test_a_header_names_the_piece_that_is_lacking(shop):
    asked = {"items": LOOK[:2], "where": ["type=jeans"]}
    answer = shop.http.post("api/complete", json=asked)
    assert (answer.json(), answer.headers["Lacking-Kind"]) == ([], "shoes")
    assert "Lacking-Kind" not in shop.http.post("api/complete", json={"items": LOOK[:2]}).headers
