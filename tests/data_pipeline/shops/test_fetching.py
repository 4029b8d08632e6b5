import collections
import gzip
import http.server
import threading
import time
import zlib

import pytest

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.shops import addresses, fetching
from jaxnor.data_pipeline.shops.locating import locate
from tests import support

PICTURE = support.picture_bytes()
OWN = ["127.0.0.1"]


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
            "away": (302, {"Location": f"http://localhost:{server.server_port}/secret"}, b""),
            "forbidden": (403, {}, b""),
            "later": (429, {"Retry-After": 3600}, b""),
        }.get(name, (200, {"ETag": f'"{zlib.crc32(server.picture)}"'}, server.picture))
        if server.asked[name] == 1:
            status, headers, body = {
                "busy": (429, {"Retry-After": 7}, b""),
                "fraction": (429, {"Retry-After": "1.5"}, b""),
                "520": (520, {}, b""),
                "short": (200, {"Content-Length": len(PICTURE)}, PICTURE[:30]),
            }.get(name, (status, headers, body))
        if self.headers.get("If-None-Match", "none") == headers.get("ETag"):
            status, body = 304, b""
        server.sent += len(body)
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
    server.picture, server.sent = PICTURE, 0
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


def test_dead_links_are_listed_and_a_rerun_downloads_only_what_is_new(shop, host, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_BYTES", 100_000)
    names = "ok moved busy fraction 520 short gone page cut bomb huge local".split()
    feed = "id,title,image_link\n" + "".join(f"{x},Tee,{host.url}/{x}/a.png\n" for x in names)
    assert "Pictures: 6 fetched." in shop.convert(shop.file("feed.csv", feed), picture_hosts=OWN)
    assert {7, 1.5} <= set(host.slept)
    assert {(shop.out / x).read_bytes() for x in shop.column("image").values()} == {PICTURE}
    reasons = shop.column("reason", "left-out.csv")
    expected = {"gone": "404", "page": "not a picture", "cut": "no whole answer"}
    expected |= {"bomb": "limit", "huge": "limit", "local": "not a valid http"}
    assert reasons.keys() == expected.keys()
    assert all(expected[name] in reason for name, reason in reasons.items()), reasons
    feed = f"id,title,image_link\nok,Tee,{host.url}/ok/a.png\nnew,Tee,{host.url}/new\n"
    host.sent = 0
    summary = shop.convert(shop.file("feed.csv", feed), picture_hosts=OWN, confirm=True)
    assert "1 fetched, 1 fetched earlier." in summary
    assert host.sent == len(PICTURE)


def test_a_replaced_picture_is_found_and_a_dead_address_keeps_the_old_one(shop, host):
    def picture_from(place):
        feed = shop.file("feed.csv", f"id,title,image_link\na,Tee,{host.url}/{place}/a.png\n")
        with support.warnings_logged() as said:
            shop.convert(feed, picture_hosts=OWN)
        return (shop.out / shop.column("image")["a"]).read_bytes(), said.getvalue()

    assert picture_from("ok") == (PICTURE, "")
    host.picture = blue = support.picture_bytes("blue")
    assert picture_from("ok") == (blue, "")
    for _ in range(2):
        content, warning = picture_from("gone")
        assert (content, "keep the picture" in warning, "a.png): HTTP 404" in warning) == (
            blue,
            1,
            1,
        )
    host.picture = b"<html>"
    assert picture_from("ok")[0] == blue


def test_a_private_host_is_asked_only_if_it_is_named(host, tmp_path):
    url = f"{host.url}/away"
    for trusted in ([], ["127.0.0.1:1"], ["localhost"]):
        assert "--picture-host 127.0.0.1" in fetching.fetch([url], tmp_path, trusted)[1][url]
    assert not host.asked
    assert "--picture-host localhost" in fetching.fetch([url], tmp_path, [host.url])[1][url]
    assert host.asked.keys() == {"away"}
    assert fetching.fetch([url], tmp_path, [*OWN, "LOCALHOST"]) == ({url}, {})


def test_a_name_that_turns_private_after_it_was_checked_is_sent_nothing(
    host, tmp_path, monkeypatch
):
    monkeypatch.setattr(addresses, "_addresses", lambda _: [])
    [problem] = fetching.fetch([f"{host.url}/ok"], tmp_path)[1].values()
    assert ("is private" in problem, host.asked) == (True, {})


def test_which_addresses_are_public():
    """They are only classified. Nothing is sent to them."""
    private = "10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 127.9.9.9"
    private += " ::1 fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    assert not any(map(addresses.is_public, private.split()))
    assert all(map(addresses.is_public, ["11.0.0.1", "2600::1", "::ffff:11.0.0.1"]))


def test_a_few_pictures_are_fetched_at_once(host, tmp_path):
    urls = [f"{host.url}/together/{n}" for n in range(2 * fetching.PER_HOST)]
    assert fetching.fetch(urls, tmp_path / "store", OWN) == (set(urls), {})
    assert not host.barrier.broken


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("later", fetching.PER_HOST),
        ("forbidden", fetching.FAILURES_IN_A_ROW + fetching.PER_HOST),
        ("down", (fetching.FAILURES_IN_A_ROW + fetching.PER_HOST) * (fetching.RETRIES + 1)),
    ],
)
def test_a_host_that_is_down_or_asks_for_a_long_wait_is_left_alone(host, tmp_path, name, most):
    assert (
        len(fetching.fetch([f"{host.url}/{name}/{n}" for n in range(60)], tmp_path, OWN)[1]) == 60
    )
    assert 0 < host.asked[name] <= most


def test_a_silent_host_times_out(host, tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "SILENCE_SECONDS", 0.05)
    assert (
        "no whole answer" in fetching.fetch([f"{host.url}/silent"], tmp_path, OWN)[1].popitem()[1]
    )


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
