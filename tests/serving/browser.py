"""Driving the page in headless Chromium."""

import contextlib
from urllib.parse import urlsplit

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.serving.conftest import TOKEN

PHONE = {"width": 360, "height": 700}
DESKTOP = {"width": 1280, "height": 800}
_SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter((x) => ["serious", "critical"].includes(x.impact))
  .map((x) => `${x.id}: ${x.nodes[0].html}`)"""

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def tab(browser, http):
    """A watched page at a phone's width, which has the token."""
    base = str(http.base_url).rstrip("/") + "/"
    with browser.new_context(base_url=base, viewport=PHONE, reduced_motion="reduce") as context:
        context.add_init_script(f"sessionStorage['token {urlsplit(base).path}'] = '{TOKEN}'")
        with watched(context.new_page(), base) as page:
            yield page


@contextlib.contextmanager
def watched(page, base):
    """Meanwhile no script of the page may fail, or ask for anything that is not under `base`."""
    errors = []
    addresses = []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "request": lambda request: addresses.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    try:
        yield page
        assert page.title() != "owned"
    finally:
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert errors == []
    assert [x for x in addresses if not x.startswith((base, "blob:", "data:"))] == []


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
