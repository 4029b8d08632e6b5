"""The outfit builder, as a buyer uses it."""

import base64
import io
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect

import jaxnor
from tests.serving.browser import PHONE, check_access, choose_photo, settled, watched
from tests.serving.conftest import MARKUP, TOKEN, served, until
from tests.support import heic_bytes

IDS = ["top-0002", "bottom-0002", "shoes-0002"]
LOOK = "?keep=top-0002&" + "&".join(f"look={name}" for name in IDS)


@pytest.fixture(scope="module")
def shared_tab(browser, shop):
    """One for all the tests, as a new tab costs Chromium as much as a test does."""
    base = str(shop.http.base_url)
    with browser.new_context(base_url=base, viewport=PHONE, reduced_motion="reduce") as context:
        yield context.new_page()


@pytest.fixture
def page(shared_tab, shop):
    """The tab, holding nothing but the token."""
    shared_tab.unroute_all()
    shared_tab.goto("health")
    shared_tab.evaluate(f"sessionStorage.clear(); sessionStorage['token /looks/'] = '{TOKEN}'")
    with watched(shared_tab, str(shop.http.base_url)):
        yield shared_tab


def state(page):
    return parse_qs(urlsplit(page.url).query)


def named(page, role, name):
    return page.get_by_role(role, name=re.compile(f"^{name}"))


def test_a_look_is_built_by_keyboard_and_every_step_is_in_the_address(page):
    page.evaluate("sessionStorage.clear()")
    page.goto("")
    expect(page.get_by_label("Token")).to_be_focused()
    check_access(page)
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_have_text("That token was not accepted.")
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(f"{TOKEN}\n")
    page.get_by_label("Find a piece").fill("onerror")
    expect(page.get_by_text("Not applied yet")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Not applied yet")).to_have_count(0)
    named(page, "link", "Top$").press("Enter")
    expect(page.locator(".tile .name").first).to_have_text(MARKUP)
    check_access(page)
    page.locator("a.tile").first.press("Enter")
    expect(page.get_by_role("heading", name=f"Looks with {MARKUP}")).to_be_focused()
    page.get_by_label("Max price each").fill("90")
    page.keyboard.press("Enter")
    settled(page)
    prices = page.locator(".lines .line :last-child").all_inner_texts()
    assert prices and max(map(float, prices)) <= 90
    check_access(page)
    page.locator("a.card").last.press("Enter")
    expect(page.locator(".verdict")).to_contain_text(re.compile(r"\d+%.*match"))
    assert page.evaluate("scrollY") == 0
    settled(page)
    check_access(page)
    shown = page.locator("main").inner_text()
    assert not re.search(r"[a-z]+-\d{4}|-\d\.\d", shown)  # No ids, and no logits.
    page.reload()
    expect(page.locator("main")).to_have_text(shown, use_inner_text=True)

    for _ in range(3):
        page.go_back()
    expect(named(page, "link", "Top$")).to_have_attribute("aria-current", "true")
    expect(page.get_by_label("Find a piece")).to_have_value("onerror")
    page.go_back()
    expect(named(page, "link", "All")).to_have_attribute("aria-current", "true")


def test_pieces_are_swapped_kept_and_redrawn(page, shop, no_rules_after):
    page.goto(LOOK)
    named(page, "button", "Swap").last.press("Enter")
    offers = page.locator("dialog a.tile")
    expect(offers.first).to_be_visible()
    check_access(page)
    page.keyboard.press("Escape")
    expect(named(page, "button", "Swap").last).to_be_focused()
    page.keyboard.press("Enter")
    expect(offers.first).to_be_visible()
    page.go_back()  # It closes the sheet, and stays with the look.
    expect(offers).to_have_count(0)
    named(page, "button", "Swap").last.press("Enter")
    promised = offers.first.locator(".badge").inner_text()
    offers.first.click()
    expect(page.locator(".dial")).to_have_text(promised.split()[0])
    look = state(page)["look"]
    assert look[:2] == IDS[:2] and look[2] != IDS[2]

    named(page, "button", "No$").click()
    expect(named(page, "button", "No$")).to_have_attribute("aria-pressed", "true")
    saved = [line.split(",")[1:] for line in shop.feedback.read_text().splitlines()[-3:]]
    assert saved == [[name, "reject"] for name in look]
    named(page, "button", "Yes$").click()
    expect(named(page, "button", "Yes$")).to_have_attribute("aria-pressed", "true")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    named(page, "button", "Share").click()
    expect(page.locator(".toast")).to_have_text("Link copied.")
    assert page.evaluate("navigator.clipboard.readText()") == page.url.partition("&drawn=")[0]

    shoes = page.locator(".piece .name").last.inner_text()
    named(page, "button", "Keep").last.click()
    named(page, "link", "Redraw the rest").click()
    expect(page.locator("a.card").nth(1)).to_be_visible()
    both = page.locator("a.card").filter(has_text=shoes).filter(has_text=MARKUP)
    expect(both).to_have_count(page.locator("a.card").count())

    page.goto("?keep=bag-0001")
    looks = shop.http.post("api/complete", json={"items": ["bag-0001"], "k": 8}).json()
    good = sum(look["probability"] >= 0.5 for look in looks)
    expect(page.locator("a.card q")).to_have_count(good)
    first = page.locator("a.card").all_inner_texts()
    named(page, "button", "More looks").click()
    expect(page.locator("a.card").nth(good)).to_be_focused()
    assert page.locator("a.card").all_inner_texts()[:good] == first


def test_redrawing_with_the_same_piece_kept_gives_other_looks(page):
    page.goto("?keep=bag-0001")
    expect(page.locator("a.card").nth(1)).to_be_visible()
    first = page.locator("a.card .lines").all_inner_texts()
    page.locator("a.card").first.click()
    for _ in range(2):
        named(page, "button", "Keep").first.click()
    named(page, "link", "Redraw the rest").click()
    expect(page.locator("a.card").first).to_be_visible()
    assert not set(first) & set(page.locator("a.card .lines").all_inner_texts())


def test_the_search_and_the_place_in_it_outlast_a_visit_and_a_reload(page):
    page.goto("?gender=men&more=1")
    expect(page.locator("a.tile")).to_have_count(48)
    page.locator("a.tile").nth(40).scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    page.locator("a.tile").nth(40).click()
    expect(named(page, "link", "Choose another")).to_have_attribute("href", "?gender=men")
    for step in (page.go_back, page.reload):
        step()
        expect(page.locator("a.tile")).to_have_count(48)
        settled(page)
        assert page.evaluate("scrollY") == pytest.approx(place, abs=2) and place > 1000


def test_an_open_tab_follows_stock_and_prices(page, shop):
    def set_stock(cells):
        before = service.live.version
        jaxnor.Recommender(shop.run, index=shop.index).update(cells)
        until(lambda: service.live.version != before)

    service = shop.app.state.service
    page.goto("?keep=top-0002")
    page.locator("a.card").first.click()
    shoes = next(name for name in state(page)["look"] if name.startswith("shoes"))
    price = service.recommender.lookup.piece("top-0002").attributes["price"]
    set_stock({shoes: {"stock": 0}, "top-0002": {"price": 1234}})
    try:
        page.go_back()
        expect(page.locator(".kept")).to_contain_text("1,234.00")
        settled(page)
        assert page.locator("a.card").count()
        expect(page.locator(f"a.card[href*={shoes}]")).to_have_count(0)
        page.goto(f"?keep={shoes}")
        expect(page.locator(".warning")).to_contain_text("is sold out")
        settled(page)
        *prices, total = page.locator("a.card").first.locator(".line :last-child").all_inner_texts()
        prices.remove("Sold out")
        assert float(total) == pytest.approx(sum(map(float, prices)))
        named(page, "link", "Use ").click()
        expect(page.locator(".warning")).to_have_count(0)
    finally:
        set_stock({shoes: {"stock": 5}, "top-0002": {"price": price}})


def test_a_wardrobe_gives_looks_and_one_thing_to_buy(page, shop, looks_wardrobe):
    page.goto("?view=wardrobe&own=top-0002&own=top-0004")
    page.get_by_label("Add a piece that you own").fill("bottom-0002")
    page.keyboard.press("Enter")
    named(page, "link", "I own").press("Enter")
    expect(page.locator(".kept li")).to_have_count(3)
    found = shop.http.post("api/wardrobe", json={"items": state(page)["own"], "k": 8}).json()
    [item] = shop.http.get("api/items", params={"id": found["to_buy"]["id"]}).json()["items"]
    expect(page.locator(".buy .name")).to_have_text(item["title"])
    expect(page.locator(".yours q")).to_have_text([look["sentence"] for look in found["looks"]])
    assert all("Yours" in text for text in page.locator(".lines").all_inner_texts())
    check_access(page)
    page.locator(".yours a.card").first.click()
    named(page, "link", "All looks").click()
    choose_photo(page, (looks_wardrobe / "images/top-0003.jpg").read_bytes())
    expect(page.locator(".kept li").first).to_contain_text("Your photo 1")
    expect(page.locator(".yours")).to_contain_text("Your photo 1")
    named(page, "link", "Remove Your photo").click()
    expect(page.locator(".kept li")).to_have_count(3)


def test_advice_spares_what_is_kept_and_only_web_links_are_followed(page, shop):
    page.goto(LOOK.replace("keep=top-0002&", ""))
    expect(page.locator(".advice")).to_contain_text(re.compile(r"From \d+% to \d+%"))
    page.locator(".piece", has=page.locator(".flag")).get_by_role("button", name="Keep").click()
    expect(page.locator(".advice")).to_have_count(0)
    settled(page)
    expect(page.locator(".why")).not_to_contain_text(re.compile("instead|Swap it in"))
    links = page.locator("a.shop").evaluate_all("all => all.map((a) => a.href)")
    assert links == ["https://shop.example/p/2"]  # A bare path would lead to our own server.
    others = ["//other.example", "/\\other.example", "/\t/other.example", "data:,a", "javascript:1"]
    script = """async (all) => {
      const { linkOf } = await import("./page/items.js");
      return all.map((link) => linkOf({ link }));
    }"""
    assert page.evaluate(script, others) == [None] * 5


def test_a_slow_or_failed_request_shows_and_leaves_no_old_reason(page):
    page.goto(LOOK)
    reason = page.locator(".sentence").inner_text()
    held = []
    page.route("**/api/explain", lambda route: held.append(route))
    with page.expect_request("**/api/explain"):
        page.locator(".precedents a").first.click()
    expect(page.locator(".why .skeleton").first).to_be_visible()
    expect(page.get_by_role("status").filter(has_text="Loading")).to_have_count(1)
    expect(page.locator(".sentence, .dial, .advice")).to_have_count(0)
    check_access(page)
    held.pop().abort()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
    expect(page.locator(".sentence, .dial, .advice")).to_have_count(0)
    check_access(page)
    with page.expect_request("**/api/explain"):
        named(page, "button", "Try again").click()
    page.go_back()
    expect(page.locator(".sentence")).to_have_text(reason)
    with page.expect_response("**/api/explain"):
        held.pop().continue_()  # The answer about the other look comes late.
    settled(page)
    expect(page.locator(".sentence")).to_have_text(reason)


def test_a_photo_is_shrunk_kept_and_can_be_chosen_again(page, looks_wardrobe):
    large = io.BytesIO()
    Image.open(looks_wardrobe / "images/top-0003.jpg").resize((1536, 1024)).save(large, "JPEG")
    page.goto("?q=backpack&kind=bag")
    choose_photo(page, b"<html>")
    expect(page.locator(".toast")).to_contain_text("not a picture")
    with page.expect_request("**/api/complete") as asked:
        choose_photo(page, large.getvalue())
    sent = base64.b64decode(asked.value.post_data_json["items"][0]["picture"])
    assert Image.open(io.BytesIO(sent)).size == (768, 512)
    expect(page.get_by_label("Your photo shows")).to_contain_text("(detected)")
    expect(page.locator(".warning")).to_contain_text("learned from drawings")
    expect(page.locator("footer")).to_contain_text("720 outfits of “looks”, a synthetic")
    page.get_by_label("Your photo shows").select_option("top")
    page.locator("a.card").first.click()
    page.reload()
    expect(page.locator(".piece").first).to_have_text(re.compile("Top.*Your photo.*Always kept"))
    expect(page.locator(".bars")).to_contain_text("Your photo")
    named(page, "link", "Complete the look").click()
    choose_photo(page, large.getvalue())
    expect(page.get_by_role("heading", name="Looks with your photo")).to_be_visible()

    paste = """(bytes) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(new File([new Uint8Array(bytes)], "a.heic"));
      dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }"""
    page.evaluate(paste, list(heic_bytes()))
    expect(page.locator(".kept img")).to_have_js_property("naturalHeight", 64)
    page.goto("?photo=elsewhere&keep=bag-0001-M")
    named(page, "link", "Go on without it").click()
    expect(page.locator("a.card").nth(1)).to_be_visible()


def test_a_photo_of_a_kind_that_is_not_sold_gets_looks_with_no_percentage(page, looks_wardrobe):
    def with_low_ratings(route):
        route.fulfill(json=[look | {"probability": 0.1} for look in route.fetch().json()])

    page.route("**/api/complete", with_low_ratings)
    page.goto("?q=backpack")
    choose_photo(page, (looks_wardrobe / "images/top-0003.jpg").read_bytes())
    page.get_by_label("Your photo shows").select_option("top")
    expect(page.get_by_text("No look fits")).to_be_visible()
    page.get_by_label("Your photo shows").select_option("jewellery")
    expect(page.locator("a.card").first).to_be_visible()
    expect(page.locator(".badge")).to_have_count(0)


def test_empty_unknown_and_uncalibrated_answers(page, shop, monkeypatch):
    page.goto("?keep=top-0002&where=price<=1")
    expect(page.get_by_text("No look fits")).to_be_visible()
    check_access(page)
    page.goto("?look=gone&look=top-0002")
    expect(page.get_by_role("alert")).to_contain_text("No item has the id 'gone'")
    monkeypatch.setattr(shop.app.state.service.recommender.run, "calibration", None)
    page.goto(f"{LOOK}&swap=shoes-0002")
    expect(page.locator("dialog a.tile").first).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("Not rated")
    settled(page)
    expect(page.locator("main")).not_to_contain_text(re.compile("%|NaN|null"))


def test_the_api_can_be_tried_behind_a_proxy_that_strips_a_path(shared_tab, shop):
    async def proxy(scope, receive, send):
        if scope["type"] == "http" and scope["path"].startswith("/shop/"):
            await shop.app(scope | {"path": scope["path"].removeprefix("/shop")}, receive, send)

    shared_tab.goto("about:blank")
    with served(proxy, "/shop/looks") as http, watched(shared_tab, str(http.base_url)) as page:
        page.goto(f"{http.base_url}docs")
        page.locator(".auth-wrapper .authorize").click()
        page.locator(".auth-container input").fill(TOKEN)
        page.keyboard.press("Enter")
        page.locator(".close-modal").click()
        page.locator('[data-path="/api/similar"]').click()
        page.locator(".try-out__btn").click()
        page.locator(".execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"likeness"')
