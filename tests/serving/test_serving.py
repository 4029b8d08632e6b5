"""The real server on loopback, through HTTP and through headless Chromium."""

import base64
import concurrent.futures
import csv
import dataclasses
import io
import re
import threading
import time

import httpx
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

import jaxnor
from jaxnor.serving import api, gate
from tests import support
from tests.serving.browser import check_access, choose_photo, settled, tab
from tests.serving.conftest import MARKUP, TOKEN
from tests.support import heic_bytes, large_jpeg, png_claiming


@pytest.fixture(scope="module")
def index(plus_run, wardrobe, tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    data = support.copy_catalogue(wardrobe, root / "data")
    with (data / "items.csv").open("a", newline="") as file:
        csv.writer(file).writerow([MARKUP, "top", "images/top-0001.jpg", MARKUP])
    assert (
        support.main.main(
            ["index", "--workdir", str(plus_run), "--data", str(data), "--out", str(root / "index")]
        )
        == 0
    )
    return root / "index"


@pytest.fixture(scope="module")
def client(plus_run, index, editor_run):
    log = index.parent / "server.log"
    process = support.spawn(
        "serve",
        "--workdir",
        plus_run,
        "--index",
        index,
        "--rerank",
        20,
        "--port",
        0,
        "--edit-workdir",
        editor_run,
        "--token",
        TOKEN,
        log=log,
    )
    try:
        while not (ready := re.search(r"Ready at (http://127\.0\.0\.1:\d+)", log.read_text())):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        with httpx.Client(
            base_url=ready[1],
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=60,
            trust_env=False,
        ) as http:
            yield http
            health = http.get("/health").json()
            assert (health["edits"], health["items"], health["compilations"]) == (True, 241, 0)
        assert "Traceback" not in log.read_text()
    finally:
        process.terminate()
        process.wait()


def test_answers_equal_the_python_api(client, plus_run, index, wardrobe):
    recommender, photo = (
        jaxnor.Recommender(plus_run, index=index, rerank=20),
        (wardrobe / "images/bottom-0003.jpg").read_bytes(),
    )
    expected = [
        pytest.approx(dataclasses.asdict(x), abs=1e-3)
        for x in recommender.recommend(bottom=photo, k=3)
    ]
    encoded = {"picture": base64.b64encode(photo).decode()}
    assert client.post("/api/recommend/picture?kind=bottom&k=3", content=photo).json() == expected
    assert client.post("/api/recommend", json={"bottom": encoded, "k": 3}).json() == expected
    pair = {"top": "top-0002", "bottom": "bottom-0005"}
    explained = client.post("/api/explain", json=pair).json()
    assert explained["score"] == pytest.approx(recommender.explain(**pair).score, abs=1e-4)
    assert len(explained["word_attention"]) == len(explained["words"]) > 0
    swap = dataclasses.asdict(recommender.swap(**pair, change=1))
    assert client.post("/api/swap", json=pair | {"change": 1}).json() == pytest.approx(
        swap, abs=1e-4
    )
    assert "/api/swap" in client.get("/openapi.json").json()["paths"]
    assert "swagger" in client.get("/docs", headers={"Authorization": ""}).text


def test_concurrent_clients_get_a_single_clients_answers(client):
    bodies = [{"top": f"top-{n:04d}", "k": 1 + n % 7} for n in range(12)]
    bodies += [
        {"bottom": "bottom-0001", "where": {"colour": "red"}},
        {"top": "nothing"},
        {"top": "top-0001", "comments": False},
    ]

    def ask(body):
        return client.post("/api/recommend", json=body).json()

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, bodies * 4)) == [ask(body) for body in bodies] * 4


def test_bad_requests_are_refused_in_words(client, wardrobe):
    def refusal(path, **options):
        answer = client.post(f"/api/{path}", **options)
        return answer.status_code, answer.json()["detail"]

    upload, as_json = "recommend/picture?kind=top", {"Content-Type": "application/json"}
    assert refusal(upload, content=b"<html>")[0] == 422
    assert refusal(upload, content=png_claiming(9000, 9000)) == (
        413,
        "the upload is larger than the limit of 64 megapixels (200 for a JPEG photo)",
    )
    assert refusal(upload, content=iter([bytes(2**20)] * 129)) == (413, gate.TOO_LARGE.format(128))
    for content in (bytes(13 * 2**20), iter([bytes(2**20)] * 13)):
        assert refusal("explain", content=content) == (413, gate.JSON_TOO_LARGE.format(12))
    assert refusal("recommend", json={"top": str(wardrobe / "images/top-0001.jpg")})[0] == 404
    for body in (
        {},
        {"top": "bottom-0001"},
        {"top": "top-0001", "k": 101},
        {"top": {"picture": "a"}},
        {"top": "top-0001", "where": {"no": "x"}},
    ):
        assert refusal("recommend", json=body)[0] == 422
    for text in (
        b"{",
        b'{"top": "\\ud800"}',
        b'{"top": "a", "bottom": "b", "change": NaN}',
        b'{"\\ud800": 1}',
    ):
        assert refusal("swap", content=text, headers=as_json)[0] == 422
    assert refusal("recommend", json={}, headers={"Authorization": "Bearer wrong"})[0] == 401
    assert (
        client.get("/api/thumbnail?id=top-0001", headers={"Authorization": ""}).status_code == 401
    )


@pytest.mark.parametrize(
    ("more", "limit"),
    [
        ({"where": {"colour": [1] * 100_000}}, "1,000 values"),
        ({"where": dict.fromkeys(map(str, range(50_000)), 1)}, "20 fields"),
        (dict.fromkeys(map(str, range(50_000)), 1), "20 fields"),
        ({"bottom": dict.fromkeys(map(str, range(50_000)), 1)}, "20 fields"),
        ({"x" * 2000: 1}, "1,000 characters"),
    ],
)
def test_lengths_are_checked_before_entries(client, more, limit):
    answer = client.post("/api/recommend", json={"top": "top-0001"} | more)
    assert (answer.status_code, f"limit of {limit}" in answer.text) == (422, True)


def test_a_phones_photos_are_read(client):
    large = large_jpeg() + bytes(20 * 2**20)
    for content in (large, heic_bytes()):
        assert len(client.post("/api/recommend/picture?kind=top&k=2", content=content).json()) == 2
    small = Image.open(io.BytesIO(client.post("/api/picture", content=large).content))
    assert (small.format, small.size) == ("JPEG", (1024, 768))


@pytest.mark.parametrize(
    ("flags", "variable"),
    [(["--token", ""], None), (["--token", " "], "x"), ([], ""), (["--host", ""], None)],
)
def test_an_empty_token_or_host_is_refused(tmp_path, capsys, monkeypatch, flags, variable):
    if variable is not None:
        monkeypatch.setenv("JAXNOR_TOKEN", variable)
    monkeypatch.setattr("socket.socket.bind", lambda *_: None)  # Whatever happens, nothing listens.
    status, _, err = support.cli(capsys, "serve", "--workdir", tmp_path, "--port", 0, *flags)
    assert (status, "is empty" in err) == (2, True)


def test_a_queue_must_hold_a_request(tmp_path, capsys):
    status, _, err = support.cli(capsys, "serve", "--workdir", tmp_path, "--port", 0, "--queue", 0)
    assert (status, "--queue must be at least 1" in err) == (2, True)


def test_overload_is_answered_with_429(plus_run, monkeypatch):
    recommender = jaxnor.Recommender(plus_run, rerank=20, serving=True)
    app, release = api.create(recommender, capacity=1), threading.Event()
    with TestClient(app) as http, concurrent.futures.ThreadPoolExecutor(2) as pool:
        app.state.service.fast.submit(release.wait)
        asked = [
            pool.submit(http.post, "/api/recommend", json={"top": "top-0001"}) for _ in range(2)
        ]
        refused = next(concurrent.futures.as_completed(asked)).result()
        assert (
            refused.status_code,
            refused.headers["Retry-After"],
            http.get("/health").status_code,
        ) == (429, "1", 200)
        release.set()
        assert sorted(each.result().status_code for each in asked) == [200, 429]
        monkeypatch.setattr(gate, "MAX_HELD_BYTES", 30)
        assert http.post("/api/picture", content=bytes(31)).status_code == 429
        assert http.post("/api/recommend", json={"top": "top-0001"}).status_code == 200


@pytest.fixture
def page(browser, client):
    with tab(browser, client) as page:
        yield page


def test_a_look_is_a_pair_and_maps_show_only_if_they_passed(page, client, wardrobe):
    about = client.get("/api/run").json() | {"attention": []}
    page.route("**/api/run", lambda route: route.fulfill(json=about))
    page.goto("?q=top-0002")
    choose_photo(page, (wardrobe / "images/bottom-0003.jpg").read_bytes())
    page.get_by_role("link", name="A bottom").click()
    comment = page.locator("a.card q").first.inner_text()
    expect(page.locator("a.card").first.locator("img")).to_have_count(2)
    page.locator("a.card").first.click()
    expect(page.locator(".why q")).to_have_text(comment)
    expect(page.locator(".why")).to_contain_text("learned from templates", ignore_case=True)
    expect(page.locator(".veil")).to_have_count(0)

    about["attention"] = ["words"]
    page.reload()
    words = page.get_by_role("group", name="What it looked for").get_by_role("button")
    expect(words.first).to_have_text(comment.split()[0], ignore_case=True)
    before = page.locator(".maps").inner_html()
    words.last.click()
    expect(words.last).to_have_attribute("aria-pressed", "true")
    assert page.locator(".maps").inner_html() != before
    check_access(page)
    page.get_by_role("button", name="Swap").click()
    expect(page.locator("dialog a.tile")).to_have_count(8)


def test_the_edit_view_follows_its_slider_with_no_compilation(page, client, editor_run):
    page.goto("?q=top-0002")
    page.get_by_role("link", name="Edit a photo").click()
    choose_photo(page, (editor_run.parent / "figures/JPEGImages/figure-0001.jpg").read_bytes())
    expect(page.locator(".warning")).to_contain_text("This editor learned from drawings")
    page.get_by_label("Garment").select_option("top")
    expect(page.locator(".buy a.tile")).to_have_count(4)
    expect(page.locator(".edited .tile")).to_have_count(4)  # No training picture is among them.
    page.get_by_label("Before and after").press("End")
    expect(page.get_by_alt_text("Your photo")).to_have_css("clip-path", "inset(0px 0% 0px 0px)")
    after = page.get_by_alt_text("The edited photo")
    last = after.get_attribute("src")
    page.get_by_label("How far to go").press("Home")
    expect(page.locator("figcaption").last).to_contain_text("After 1 of 10")
    assert after.get_attribute("src") != last
    settled(page)
    check_access(page)
    page.get_by_role("link", name="Complete the outfit that I wear").click()
    expect(page.get_by_label("Your photo shows")).to_have_value("worn")
    expect(page.locator(".looks .card").first).to_contain_text("Your top")
    assert client.get("/health").json()["compilations"] == 0


def test_an_edit_is_pythons(client, editor_run):
    photo = (editor_run.parent / "figures/JPEGImages/figure-0001.jpg").read_bytes()
    expected = jaxnor.Editor(editor_run).edit(photo, garment="top", change="shape")
    found = client.post("/api/edit?garment=top&change=shape", content=photo).json()
    assert [step["score"] for step in found["steps"]] == pytest.approx(expected.scores, abs=1e-4)
    last = found["steps"][-1]
    assert (last["sentence"], last["nearest"]) == (expected.sentence, list(expected.nearest))
    assert set(last["nearest"]) <= found["inventory"].keys()
    assert Image.open(io.BytesIO(base64.b64decode(last["picture"]))).format == "JPEG"


def test_a_photos_garments_and_their_lookalikes_are_pythons(client, plus_run, index, editor_run):
    photo = (editor_run.parent / "figures/JPEGImages/figure-0001.jpg").read_bytes()
    worn, (item, *others) = (
        jaxnor.Editor(editor_run).garments(photo),
        client.post("/api/garments", content=photo).json(),
    )
    assert [(x["kind"], base64.b64decode(x["picture"])) for x in (item, *others)] == worn
    found = client.post("/api/similar", json={"item": item, "k": 3}).json()
    expected = jaxnor.Recommender(plus_run, index=index).similar(worn[0][1], kind=worn[0][0], k=3)
    assert [x["id"] for x in found] == [x.id for x in expected]
