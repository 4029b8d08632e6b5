import collections
import gzip
import http.server
import threading
import time

import pytest

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.shops import fetching
from jaxnor.data_pipeline.shops.locating import locate
from tests import support

PICTURE = support.picture_bytes()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        name, server = self.path.split("/")[1], self.server
        server.asked[name] += 1
        if name == "together":
            server.barrier.wait(5)
        if name == "silent":
            server.closing.wait(5)
            return
        status, headers, body = {
            "gone": (404, {}, b""),
            "down": (503, {}, b""),
            "page": (200, {}, b"<html>"),
            "cut": (200, {"Content-Length": len(PICTURE)}, PICTURE[:30]),
            "bomb": (200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(200_000))),
            "huge": (200, {"Content-Length": 10**12}, b""),
            "moved": (302, {"Location": "/ok"}, b""),
            "local": (302, {"Location": server.private.as_uri()}, b""),
            "later": (429, {"Retry-After": 3600}, b""),
        }.get(name, (200, {}, PICTURE))
        if name == "busy" and server.asked[name] == 1:
            status, headers = 429, {"Retry-After": 7}
        self.send_response(status)
        for header, value in headers.items():
            self.send_header(header, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch, tmp_path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.slept, server.closing = collections.Counter(), [], threading.Event()
    server.barrier = threading.Barrier(fetching.PER_HOST)
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.private = tmp_path / "private.png"
    server.private.write_bytes(PICTURE)
    monkeypatch.setattr(time, "sleep", server.slept.append)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def test_dead_links_are_listed_and_a_rerun_fetches_only_what_is_new(shop, host, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_BYTES", 100_000)
    names = "ok moved busy gone page cut bomb huge local".split()
    feed = "id,title,image_link\n" + "".join(f"{x},Tee,{host.url}/{x}/a.png\n" for x in names)
    assert "Pictures: 3 fetched." in shop.convert(shop.file("feed.csv", feed))
    assert 7 in host.slept
    assert {(shop.out / x).read_bytes() for x in shop.column("image").values()} == {PICTURE}
    reasons = shop.column("reason", "left-out.csv")
    expected = {"gone": "404", "page": "not a picture", "cut": "no whole answer"}
    expected |= {"bomb": "limit", "huge": "limit", "local": "not a valid http"}
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in reason for name, reason in reasons.items()), reasons
    host.asked.clear()
    summary = shop.convert(shop.file("feed.csv", f"{feed}new,Tee,{host.url}/new\n"))
    assert "3 fetched earlier, 1 fetched." in summary
    assert host.asked.keys() == {"new", *expected}


def test_a_few_pictures_are_fetched_at_once(host, tmp_path):
    urls = [f"{host.url}/together/{n}" for n in range(2 * fetching.PER_HOST)]
    assert fetching.fetch(urls, tmp_path / "store") == {}
    assert not host.barrier.broken


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("later", fetching.PER_HOST),
        ("down", (fetching.FAILURES_IN_A_ROW + fetching.PER_HOST) * (fetching.RETRIES + 1)),
    ],
)
def test_a_host_that_is_down_or_asks_for_a_long_wait_is_left_alone(host, tmp_path, name, most):
    assert len(fetching.fetch([f"{host.url}/{name}/{n}" for n in range(60)], tmp_path)) == 60
    assert 0 < host.asked[name] <= most


def test_a_silent_host_times_out(host, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "SILENCE_SECONDS", 0.05)
    assert "no whole answer" in fetching.fetch([f"{host.url}/silent"], tmp_path).popitem()[1]


def test_local_paths_stay_in_the_folder(shop):
    private = shop.file("private.png", "")
    (shop.images / "link.png").symlink_to(private)
    outside = ["../private.png", "..\\private.png", str(private), private.as_uri(), "link.png"]
    odd = ["x" * 5000, "a\0b.png", "/", "http://[x"]
    found = locate([*outside, *odd, "media\\red.png"], shop.images, shop.out)
    assert found.files == {"media\\red.png": shop.images / "red.png"}
    assert found.problems.keys() == {*outside, *odd}


def test_a_file_is_not_taken_for_two_pictures(shop):
    assert locate(["a/red.png", "b/red.png"], shop.images, shop.out).files == {}
