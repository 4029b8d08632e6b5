"""The gate under a prefix or a root path, and calls from a shop's own pages."""

import asyncio
import concurrent.futures
import re

import httpx
import pytest
from fastapi.testclient import TestClient
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from jaxnor.data_pipeline.errors import InputError
from jaxnor.serving import access, gate, server
from tests.serving.conftest import ORIGIN, TOKEN

NO_TOKEN = {"Authorization": ""}
SPELLINGS = "/api/run/ //api/run /%61pi/run /api/run%0A //api/run%0A /page/%2E%2E/api/run".split()


@pytest.mark.parametrize("root", ["", "/x", "/page"])
def test_every_route_is_guarded_under_any_root(shop, root, monkeypatch):
    http = TestClient(shop.app, root_path=root)
    base = f"{root}/looks"
    paths = http.get(f"{base}/openapi.json").json()["paths"]
    assert len(paths) > 10
    for path, methods in paths.items():
        for method in methods:
            expected = 200 if path == "/health" else 401
            assert http.request(method, base + path).status_code == expected
    for spelling in SPELLINGS:
        assert http.get(base + spelling).status_code in (401, 404)
    outside = http.get(f"{root}/api/run")
    assert (outside.status_code, outside.json()["detail"]) == (404, "everything is under /looks/")
    assert http.get("/looks/api/run").status_code == 401  # From a proxy that strips the root.
    http.headers["Authorization"] = f"Bearer {TOKEN}"
    monkeypatch.setattr(gate, "MAX_JSON_BYTES", 10)
    assert http.post(f"{base}/api/score", content=bytes(11)).status_code == 413
    assert "not a picture" in http.post(f"{base}/api/picture", content=bytes(11)).text


def test_a_stalled_upload_is_ended_and_frees_its_place(monkeypatch):
    async def echo(request):
        return Response(await request.body())

    async def stalled():
        yield bytes(6)
        await asyncio.sleep(5)

    async def statuses(app):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:
            bodies = (stalled(), bytes(11), bytes(10))
            return [(await http.post("http://test/a", content=x)).status_code for x in bodies]

    monkeypatch.setattr(gate, "BODY_SECONDS", 0.05)
    monkeypatch.setattr(gate, "MAX_HELD_BYTES", 10)
    site = Starlette(routes=[Route("/a", echo, methods=["POST"])])
    app = gate.Gate(site, access.Policy(None), capacity=1)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:  # Playwright's loop holds this thread.
        assert pool.submit(asyncio.run, statuses(app)).result() == [408, 429, 200]


def test_an_allowed_origin_can_read_answers_and_errors(shop, monkeypatch):
    asking = {"Access-Control-Request-Method": "POST", "Origin": ORIGIN}
    asking["Access-Control-Request-Headers"] = "authorization,content-type"
    monkeypatch.setattr(shop.app.state.service.recommender.browser, "filters", None)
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
        page = shop.http.get(path, headers=NO_TOKEN)
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
        links = re.findall(r'(?:src|href)="(?!data:|#)(.*?)"', page.text)
        assert links and not any("//" in link or link.startswith("/") for link in links)
        assert all(shop.http.head(x, headers=NO_TOKEN).status_code == 200 for x in links)


def test_flags_are_read_as_people_type_them():
    assert [server.prefix_of(x) for x in ("", "/", "a", "/a/b/")] == ["", "", "/a", "/a/b"]
    typed = ("HTTPS://Shop.example/", "https://shop.example:443", "http://localhost:443", "*")
    assert [server.origin_of(x) for x in typed] == [ORIGIN, ORIGIN, "http://localhost:443", "*"]
    for wrong in ("/a b", "/../a", "/a//b", "https://shop.example/a"):
        for read in (server.prefix_of, server.origin_of):
            with pytest.raises(InputError, match="needs a"):
                read(wrong)
