"""The tag on a shop's own site, behind nginx: from the server, and from static files."""

import contextlib
import gzip
import re
import shutil
import socket
import subprocess
import types

import pytest
from playwright.sync_api import expect

import jaxnor
from jaxnor.recommend.storefront import static, widget
from jaxnor.serving import api
from tests import support
from tests.daily.conftest import first_night
from tests.serving.browser import PHONE, check_access, watched
from tests.serving.conftest import MARKUP, served, until

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  uwsgi_temp_path tmp; scgi_temp_path tmp;
  types {{ text/html html; text/css css; text/javascript js; image/jpeg jpg; }}
  server {{
    listen 127.0.0.1:{shop};
    root site;
    add_header Content-Security-Policy "default-src http://127.0.0.1:*";
  }}
  server {{
    listen 127.0.0.1:{proxy};
    location /shop/live/ {{
      proxy_pass {upstream};
      proxy_set_header X-Forwarded-For $remote_addr;
    }}
    location /shop/static/ {{
      alias files/;
      add_header Access-Control-Allow-Origin * always;
    }}
  }}
}}
"""
PAGE = """<!doctype html><html lang="de"><meta charset="utf-8"><title>Shop</title>
<link rel="icon" href="icon.jpg"><link rel="stylesheet" href="site.css">
<main><h1>A shirt</h1>
<script src="{base}/looks.js"></script><jaxnor-looks sku=" TOP-0002-L" k="2"></jaxnor-looks></main>
"""
CSS = "body { font-family: Georgia; color: rgb(240, 230, 200); background: rgb(20, 30, 40); }"
LISTEN = "addEventListener('jaxnor:add', (event) => (window.added = event.detail))"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def site(once, looks_wardrobe, tmp_path_factory):
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("nginx is not on PATH")
    root = tmp_path_factory.mktemp("site")
    run = first_night(once, looks_wardrobe, root).run
    rules = run.with_name("run-catalogue") / "rules.toml"
    rules.write_text('[shop]\ncurrency = "EUR"\n[[pin]]\nanchor = "top-0002"\npiece = "bag-0001"')
    owner = jaxnor.Recommender(run)
    kept = ("top-0002", "bag-0001", *(f"{x}-000{n}" for x in ("bottom", "shoes") for n in range(6)))
    owner.remove([name for name in owner.search.index.ids if name not in kept])
    owner.update({"bag-0001-S": {"stock": 0}, "bag-0001-L": {"price": 35}})
    owner.update({"bag-0001": {"link": "/bag.html", "title": MARKUP}})
    ports = {"shop": free_port(), "proxy": free_port()}
    (root / "site").mkdir()
    (root / "site/site.css").write_text(CSS)
    (root / "site/bag.html").write_text("<title>A bag</title>")
    for source in ("live", "static"):
        base = f"http://127.0.0.1:{ports['proxy']}/shop/{source}"
        (root / f"site/{source}.html").write_text(PAGE.format(base=base))
    app = api.create(jaxnor.Recommender(run, serving=True), public=True)
    with served(app) as http:
        (root / "nginx.conf").write_text(NGINX.format(upstream=http.base_url, **ports))
        process = subprocess.Popen([nginx, "-p", root, "-c", "nginx.conf", "-e", "error.log"])

        def is_up():
            assert process.poll() is None, (root / "error.log").read_text()
            with (
                contextlib.suppress(OSError),
                socket.create_connection(("127.0.0.1", ports["shop"])),
            ):
                return True

        try:
            until(is_up)
            yield types.SimpleNamespace(root=root, owner=owner, http=http, app=app, **ports)
        finally:
            process.terminate()
            process.wait()


@pytest.mark.parametrize("source", ["live", "static"])
def test_a_shopper_picks_sizes_and_the_cart_hears_of_it(site, browser, source, capsys):
    def publish(cells=None):
        before = site.app.state.service.live.version
        if cells:
            site.owner.update(cells)
            until(lambda: site.app.state.service.live.version != before)
        if source == "static":
            flags = "--workdir", site.owner.run.shop.path, "--out", site.root / "files"
            assert support.cli(capsys, "export", "--looks", *flags)[0] == 0

    publish()
    shutil.rmtree(site.owner.run.shop.events, ignore_errors=True)
    [look, *_] = site.http.get("api/looks?sku=top-0002").json()["looks"]
    top, bottom, shoes, bag = (item["id"] for item in look["items"])
    with (
        browser.new_context(viewport=PHONE) as context,
        watched(context.new_page(), "http://127.0.0.1:") as page,
    ):
        page.add_init_script(LISTEN)
        page.goto(f"http://127.0.0.1:{site.shop}/{source}.html")
        tag = page.locator("jaxnor-looks")
        sizes = tag.get_by_role("combobox")
        expect(tag.locator(".sentence")).to_have_text(look["sentence"])
        expect(tag.locator(".name").last).to_have_text(MARKUP)
        expect(tag.locator("li img").first).not_to_have_js_property("naturalWidth", 0)
        expect(tag.locator(".name").first).to_have_css("font-family", "Georgia")
        expect(tag.locator(".add")).to_have_css("background-color", "rgb(240, 230, 200)")
        assert sizes.last.locator("option").all_inner_texts() == ["Size", "M", "L"]
        check_access(page)

        tag.get_by_role("button", name="Add to cart (4)").press("Enter")  # Sizes are lacking.
        expect(sizes.nth(1)).to_be_focused()
        assert page.evaluate("window.added") is None
        page.keyboard.type("S")
        tag.get_by_role("checkbox").nth(2).press("Space")
        sizes.last.press("End")
        expect(tag.locator(".total")).to_have_text(re.compile(r"Total 75,00\s€"))
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        added = page.evaluate("window.added")
        assert (added["skus"], added["look"]) == (
            [f"{top}-L", f"{bottom}-S", f"{bag}-L"],
            look["id"],
        )

        # What sells out is gone when the shopper comes back to the tab, and their sizes stay.
        title = look["items"][2]["title"]
        publish({shoes: {"stock": 0}})
        with page.expect_response(re.compile("/looks[?/]")) as answer:
            page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        assert answer.value.json()["looks"] and f'"{shoes}"' not in answer.value.text()
        expect(tag.locator(".name").nth(2)).not_to_have_text(title)
        expect(sizes.last).to_have_value(f"L {bag}-L")

        tag.evaluate("(tag) => tag.setAttribute('history', 'socks, bag-0001-M')")
        expect(tag.get_by_text(MARKUP)).to_have_count(0)  # It is pinned, but they have it.
        tag.evaluate("(tag) => tag.removeAttribute('history')")
        tag.evaluate("(tag) => tag.setAttribute('sku', 'socks')")
        expect(tag).to_be_hidden()
        tag.evaluate("(tag) => tag.setAttribute('sku', 'top-0002')")
        tag.get_by_role("link").last.click()
        expect(page).to_have_title("A bag")

    if source == "live":
        until(lambda: jaxnor.sales(site.owner.run.shop.path)["models"][0]["clicks"])
        [model] = jaxnor.sales(site.owner.run.shop.path)["models"]
        assert model["views"] >= 2 and (model["clicks"], model["adds"]) == (1, 1)
    else:
        files = site.root / "files"
        for name in ("top-0002", "bag-0001-M", f"{shoes}-S"):
            served_answer = site.http.get("api/looks", params={"sku": name})
            assert (files / "looks" / static.file_name(name)).read_bytes() == served_answer.content


def test_the_docs_script_fills_a_shopify_cart(site, browser):
    text = (support.ROOT / "docs/product-page.md").read_text()
    theme = re.sub("{{.*}}", "top-0002-M", re.findall("(?s)```html\n(.*?)```", text)[1])
    script = f'<script src="http://127.0.0.1:{site.proxy}/shop/live/looks.js"></script>'
    shopify = "<script>Shopify = { routes: { root: '/de/' } }</script>"
    (site.root / "site/theme.html").write_text(shopify + script + theme)

    def product(route):
        name = route.request.url.rpartition("/")[2].removesuffix(".js")
        route.fulfill(json={"variants": [{"id": x + name, "sku": f"{name}-{x}"} for x in "SML"]})

    with browser.new_page(bypass_csp=True) as page:
        page.route("**/de/products/*.js", product)
        page.goto(f"http://127.0.0.1:{site.shop}/theme.html")
        for at in (1, 2):
            page.get_by_role("checkbox").nth(at).uncheck()
        page.get_by_role("combobox").last.select_option(label="L")
        with page.expect_request("**/de/cart/add.js") as sent:
            page.get_by_role("button", name="Add to cart (2)").click()
        lines = [(x["id"], x["quantity"]) for x in sent.value.post_data_json["items"]]
        assert lines == [("Mtop-0002", 1), ("Lbag-0001", 1)]


def test_an_export_removes_only_its_own_files(site, tmp_path):
    (tmp_path / "index.html").touch()
    with pytest.raises(jaxnor.InputError, match="not an earlier export"):
        site.owner.export_looks(tmp_path)
    (tmp_path / "looks").mkdir()
    for name in ("looks.js", "looks/gone.json", "looks/Notes.txt"):
        (tmp_path / name).touch()
    assert site.owner.export_looks(tmp_path, k=1) > 0
    assert (tmp_path / "index.html").exists() and (tmp_path / "looks/Notes.txt").exists()
    assert not (tmp_path / "looks/gone.json").exists()


def test_the_tag_and_the_export_name_a_file_alike(site, browser):
    names = [" MH01/x.Y ", "E\u0301te\u0301_1", "İΣΣ😀", "../.."]
    with browser.new_page() as page:
        page.goto(f"{site.http.base_url}health")
        script = "async (names) => names.map((await import('./parts/element.js')).fileName)"
        assert page.evaluate(script, names) == list(map(static.file_name, names))
    assert static.file_name(names[0]) == "mh01_2f_x_2e_y.json"


def test_the_script_is_small():
    assert len(gzip.compress(widget.script())) < 15_000
