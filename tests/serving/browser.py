"""Driving the page in headless Chromium."""

import contextlib
import functools
from urllib.parse import urlsplit

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.serving.conftest import TOKEN

PHONE, DESKTOP = {"width": 360, "height": 700}, {"width": 1280, "height": 800}
_SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter((x) => ["serious", "critical"].includes(x.impact))
  .map((x) => `${x.id}: ${x.nodes[0].html}`)"""

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def tab(browser, http, *, token=TOKEN):
    """A page at a phone's width. No script of it may fail, or ask anything of another host."""
    base, faults = str(http.base_url).rstrip("/") + "/", []
    with browser.new_context(base_url=base, viewport=PHONE, reduced_motion="reduce") as context:
        if token:
            context.add_init_script(f"sessionStorage['token {urlsplit(base).path}'] = '{token}'")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", functools.partial(_note_if_foreign, base, faults))
        yield page
        assert (faults, page.title() != "owned") == ([], True)


def _note_if_foreign(base, faults, request):
    if not request.url.startswith((base, "blob:", "data:")):
        faults.append(request.url)


def settled(page):
    """Waits until nothing is loading."""
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def check_access(page):
    """At both widths, axe finds nothing serious and nothing overflows."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate(_SERIOUS) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def choose_photo(page, content):
    file = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content}
    page.get_by_label("Choose a photo").set_input_files(file)
