"""Outfit photos on a server that has no editor's run."""

import pytest
from playwright.sync_api import expect

import jaxnor
from jaxnor.editing import layers
from jaxnor.jobs.editor import shop_editor
from tests.editing.test_shop_editor import figure
from tests.serving.browser import check_access, choose_photo, settled, tab


@pytest.fixture
def me(tmp_path, monkeypatch, shop):
    """The server's stand-in for a text tower knows no garments, so it goes."""
    features = shop.app.state.service.recommender.run.trained.features
    monkeypatch.setitem(vars(features), "text", None)
    monkeypatch.setattr(shop_editor, "GOOD_FROM", 0)
    figure(tmp_path, monkeypatch)
    return (tmp_path / "me.png").read_bytes()


def test_the_parsers_backbone_is_not_sought_until_a_photo_comes(shop):
    assert shop.http.get("api/run").json()["editor"] == "shop"
    assert "_compiled" not in vars(shop_editor.shipped_parser().backbone)
    with pytest.raises(jaxnor.InputError, match=layers.BACKBONE):
        layers.Backbone("absent/" + layers.BACKBONE)(None)


def test_an_edit_is_pythons(shop, me):
    editor = jaxnor.ShopEditor(shop.app.state.service.recommender)
    expected = editor.edit(me, garment="top", where=["gender=women"])
    found = shop.http.post("api/edit?garment=top&where=gender=women", content=me).json()
    assert [x["id"] for x in found["steps"]] == [x.id for x in expected.shop] != []
    assert (found["sentence"], found["step"]) == (expected.sentence, expected.step)
    assert "attributes" not in found["steps"][0]
    assert shop.http.post("api/edit?change=shape", content=me).status_code == 422
    assert shop.http.post("api/garments", content=b"words").status_code == 422


def test_the_page_shows_each_item_on_the_photo_and_then_looks(shop, me, browser):
    with tab(browser, shop.http) as page:
        page.goto("?view=edit&garment=top")
        choose_photo(page, me)
        expect(page.locator(".edited")).to_contain_text("It is not a fitting")
        expect(page.locator(".edited h2")).to_contain_text("This outfit is good")
        page.locator(".buy .tile").first.click()
        expect(page.locator(".buy .tile").first).to_contain_text("Shown")
        first = page.get_by_alt_text("The edited photo").get_attribute("src")
        page.locator(".buy .tile").last.click()
        expect(page.get_by_alt_text("The edited photo")).not_to_have_attribute("src", first)
        settled(page)
        check_access(page)
        page.get_by_role("link", name="Complete the outfit that I wear").click()
        expect(page.locator(".looks .card").first).to_contain_text("Your top")
