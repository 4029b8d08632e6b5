"""The gate under a prefix or a root path, and calls from a shop's own pages."""

import re

import pytest
from fastapi.testclient import TestClient

from jaxnor.data_pipeline.errors import InputError
from jaxnor.serving import gate, mounting
from tests.serving.conftest import ORIGIN, TOKEN

NO_TOKEN = {"Authorization": ""}


@pytest.mark.parametrize(
    ("root", "start"), [("", ""), ("/x", "/x"), ("/x", ""), ("/page", "/page")]
)
def test_every_route_is_guarded_under_any_root(shop, root, start, monkeypatch):
    http, base = TestClient(shop.app, root_path=root), f"{start}/looks"
    paths = http.get(f"{base}/openapi.json").json()["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method in methods:
            expected = 200 if path == "/health" else 401
            assert http.request(method, base + path).status_code == expected
    for spelling in ("/api/run/", "//api/run", "/%61pi/run", "/api/run%0A", "/page/%2E%2E/api/run"):
        assert http.get(base + spelling).status_code in (401, 404)
    assert http.get(f"{start}/api/run").status_code == 404
    http.headers["Authorization"] = f"Bearer {TOKEN}"
    monkeypatch.setattr(gate, "MAX_JSON_BYTES", 10)
    assert http.post(f"{base}/api/score", content=bytes(11)).status_code == 413
    assert "not a picture" in http.post(f"{base}/api/picture", content=bytes(11)).text


def test_all_that_may_wait_for_the_model_counts_in_the_queue(shop):
    http = TestClient(mounting.mounted(gate.Gate(shop.app, None, capacity=0), "/a", []))
    assert http.post("/a/api/score").status_code == 429
    assert http.get("/a/api/items?t%65xt=red").status_code == 429
    assert http.get("/a/api/items?contains=red").status_code != 429


def test_an_allowed_origin_can_read_answers_and_errors(shop, monkeypatch):
    asking = {"Access-Control-Request-Method": "POST", "Origin": ORIGIN}
    asking["Access-Control-Request-Headers"] = "authorization,content-type"
    monkeypatch.setattr(shop.app.state.service.stock, "filters", None)
    origin = {"Origin": ORIGIN, "Connection": "close"}
    answers = [
        shop.http.options("api/score", headers=asking | NO_TOKEN),
        shop.http.get("api/items", headers=origin | NO_TOKEN),
        shop.http.post("api/score", headers=origin),
        shop.http.get("api/run", headers=origin),
    ]
    assert [answer.status_code for answer in answers] == [200, 401, 422, 500]
    assert all(answer.headers["Access-Control-Allow-Origin"] == ORIGIN for answer in answers)
    other = shop.http.get("api/items", headers={"Origin": "https://other.example"})
    assert "Access-Control-Allow-Origin" not in other.headers


def test_the_pages_need_no_token_and_no_other_host(shop):
    moved = shop.http.get(str(shop.http.base_url).rstrip("/") + "?keep=a")
    assert moved.headers["location"] == "/looks/?keep=a"
    for path in ("", "docs"):
        links = re.findall(r'(?:src|href)="(?!data:|#)(.*?)"', shop.http.get(path).text)
        assert links and not any("//" in link or link.startswith("/") for link in links)
        assert all(shop.http.head(x, headers=NO_TOKEN).status_code != 404 for x in links)


def test_flags_are_read_as_people_type_them():
    assert [mounting.prefix_of(x) for x in ("", "/", "a", "/a/b/")] == ["", "", "/a", "/a/b"]
    typed = ("HTTPS://Shop.example/", "https://shop.example:443", "http://localhost:443", "*")
    assert [mounting.origin_of(x) for x in typed] == [ORIGIN, ORIGIN, "http://localhost:443", "*"]
    for wrong in ("/a b", "/../a", "/a//b", "https://shop.example/a"):
        for read in (mounting.prefix_of, mounting.origin_of):
            with pytest.raises(InputError, match="needs a"):
                read(wrong)
