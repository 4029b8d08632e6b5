"""Sheets, exports and the owner's changes, on a shop's live index."""

import shutil

import numpy as np
import pytest

import jaxnor
from jaxnor.data_pipeline.files.folders import sole_writer
from jaxnor.pretrained import embedded
from jaxnor.recommend.stock import sync
from jaxnor.storage import generations, segments
from tests import support
from tests.support import cli

TOP, BAG = "top-0001", "bag-0001"


def bags(shop, **options):
    found = jaxnor.Recommender(shop.run).complete(TOP, kind="bag", k=99, **options)
    return {each.id: each.score for each in found}


def test_an_item_stays_on_sale_until_its_last_size_sells_out(shop, index):
    status, _, err = index("--update", shop.sheet(f"SKU;Qty\n{BAG}-s;0,00\nGIFT;3\nTotal;3"))
    assert (status, "name no item" in err, "GIFT" in err) == (0, True, True)
    assert (shop.shown()[BAG]["stock"], shop.shown()[BAG]["size"]) == ("10", "L|M")
    assert (BAG in bags(shop, where="size=m"), BAG in bags(shop, where="size=S")) == (True, False)
    index("--update", shop.sheet(f"id,sale price,regular price\n{BAG}-S,,1\n{BAG}-M,9,20"))
    assert shop.shown()[BAG]["price"] == "9.00"  # The cheapest that can be bought.
    index("--update", shop.sheet(f"id,In stock?\n{BAG}-M,0\n{BAG}-L,agotado"))
    assert BAG not in bags(shop)
    shop.night(overrides={"rules.in_stock": False})
    index("--update", shop.sheet(f"id,stock\n{BAG},0"))
    assert BAG in bags(shop)


def test_python_reads_prices_as_the_command_does(shop):
    asked = jaxnor.Recommender(shop.run)
    with pytest.raises(jaxnor.InputError, match="'abc' is not a price"):
        asked.update({TOP: {"stock": 0}, BAG: {"price": "abc"}})
    asked.update({BAG: {"price": "39,90"}})
    assert [x.id for x in asked.complete(TOP, kind="bag", where="price>30")] == [BAG]
    assert shop.shown()[TOP]["stock"] == "15"


@pytest.mark.parametrize("rows", [f"{TOP},5\n{BAG},soon", f"{TOP},1.299", "unknown,5"])
def test_a_doubtful_sheet_changes_nothing(shop, index, rows):
    before = support.snapshot(shop.run)
    assert index("--update", shop.sheet(f"id,price\n{rows}"), "--remove", BAG)[0] == 2
    assert {x: y for x, y in support.snapshot(shop.run).items() if x in before or y} == before


def test_the_owners_changes_outlive_exports_and_an_absence(shop, index):
    index("--update", shop.sheet(f"id,blocked,title\n{BAG},yes,Mine"), "--remove", "bag-0002")
    shop.night(without=[BAG, "bag-0002"])
    assert BAG not in bags(shop, where="blocked!=yes")
    shop.night()
    shop.night()
    assert (shop.shown()[BAG]["title"], "bag-0002" in shop.shown()) == ("Mine", False)
    assert bags(shop).keys() - bags(shop, where="blocked!=yes").keys() == {BAG}
    assert index("--restore", "bag-0002")[0] == 0
    assert "bag-0002" in bags(shop)

    items = shop.root / "run-catalogue" / "items.csv"
    lines = items.read_text().splitlines()
    edited = (x.replace(shop.titles[BAG], "Later") if x.startswith(BAG) else x for x in lines)
    items.write_text("\n".join(edited))
    shop.night()
    assert shop.shown()[BAG]["title"] == "Later"


def test_a_cut_export_changes_nothing_until_it_is_confirmed_and_can_be_undone(shop, index, capsys):
    cut = shop.export(without=list(shop.kinds)[: len(shop.kinds) // 5 + 1])
    before = support.snapshot(shop.root / "run-catalogue"), shop.shown()
    for flags in ([], ["--out", shop.root / "elsewhere"]):
        status, _, err = index("--data", cut, *flags)
        assert (status, "add --confirm" in err) == (2, True)
    assert cli(capsys, "shop", cut, "--workdir", shop.run)[0] == 2
    assert (support.snapshot(shop.root / "run-catalogue"), shop.shown()) == before
    assert not (shop.run / "live-index").exists()

    assert index("--data", cut, "--confirm")[0] == 0
    assert BAG not in shop.shown()
    index("--update", shop.sheet(f"id,stock,margin\n{BAG},0,\n{TOP}-S,1,high"))
    printed = cli(capsys, "status", "--workdir", shop.run)[1]
    assert "back to the index before" in printed
    assert printed.index("just now, a sheet") < printed.index("just now, export.csv")
    assert cli(capsys, "rollback", "--workdir", shop.run)[0] == 0
    before[1][BAG] |= {"stock": "0"}
    before[1][TOP] |= {"stock": "11", "margin": "high"}
    del before[1][BAG]["size"]
    assert shop.shown() == before[1]
    assert "no earlier model or index" in cli(capsys, "rollback", "--workdir", shop.run)[2]


def test_an_export_without_quantities_keeps_the_sheets(shop, index):
    index("--update", shop.sheet(f"id,stock\n{BAG},0\n{TOP}-S,0"))
    shop.stock = dict.fromkeys(shop.stock, "")
    shop.night()
    assert (BAG in bags(shop), shop.shown()[TOP]["size"]) == (False, "L|M")


def test_stock_and_prices_do_not_wait_for_a_picture(shop, index, monkeypatch):
    score = bags(shop)["bag-0002"]
    for name in (BAG, "bag-0002"):
        (shop.root / "images" / f"{name}.jpg").write_text("<html>")
    shop.stock |= {f"{BAG}-{size}": 0 for size in "SML"}
    shop.prices["bag-0002-S"] = 7
    with monkeypatch.context() as patch:
        patch.setattr("jaxnor.data_pipeline.shops.items.locate", support.interrupt)
        assert index("--data", shop.export())[0] == 130
    assert (BAG in bags(shop), shop.shown()["bag-0002"]["price"]) == (False, "7.00")
    status, _, err = index("--data", shop.export())
    assert (status, "(id bag-0002)" in err) == (2, True)
    shop.night()
    assert (BAG in bags(shop), bags(shop)["bag-0002"]) == (False, pytest.approx(score, abs=1e-4))


def test_the_model_sees_a_new_title_even_if_the_picture_is_gone(shop, index):
    def vector():
        return jaxnor.Recommender(shop.run).lookup.piece(BAG).features.vector

    first = vector()
    index("--update", shop.sheet(f"id,title\n{BAG},red shoes"))
    retitled = vector()
    assert not np.allclose(retitled, first, atol=1e-3)
    shutil.rmtree(shop.root / "images")
    index("--update", shop.sheet(f"id,title\n{BAG},{shop.titles[BAG]}"))
    assert abs(vector() - first).max() < abs(retitled - first).max() / 4


def test_a_replaced_picture_is_read_and_a_rollback_brings_back_the_old_one(shop):
    before = bags(shop)
    shutil.copy(shop.root / "images" / "bag-0002.jpg", shop.root / "images" / f"{BAG}.jpg")
    shop.night()
    assert bags(shop)[BAG] != pytest.approx(before[BAG], abs=1e-3)
    jaxnor.rollback(shop.run, "index")
    assert bags(shop) == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("place", ["feature", "id", "ledger"])
def test_flipped_bits_are_found_and_mended_with_nothing_lost(shop, index, place):
    index("--update", shop.sheet(f"id,stock,margin\n{BAG},0,high"))
    before = bags(shop), shop.shown()
    path = next((shop.run / "live-index").glob("ledger-*" if place == "ledger" else "segment-*"))
    content = bytearray(path.read_bytes())
    content[content.index(b"bag-0003") if place == "id" else len(content) * 9 // 10] ^= 0xC0
    path.write_bytes(content)
    if place != "ledger":
        with pytest.raises(jaxnor.InputError, match=f"{path.name} is missing or damaged"):
            bags(shop)
    assert index("--update", shop.sheet(f"id,stock\n{BAG},0"))[0] == 0
    assert (bags(shop), shop.shown()) == (pytest.approx(before[0], abs=1e-4), before[1])


def test_a_first_update_waits_its_turn_and_clears_what_a_killed_one_left(shop, index):
    (left := shop.run / ".live-index.0123abcd.partial").mkdir()
    with sole_writer(shop.run):
        left.mkdir()
        status, _, err = index("--remove", BAG)
    assert (status, "another process is writing" in err) == (2, True)
    assert (index("--remove", BAG)[0], left.exists()) == (0, False)


def test_daily_changes_do_not_pile_up_files(shop, monkeypatch):
    monkeypatch.setattr(generations, "MOST_SMALL", 2)
    asked = jaxnor.Recommender(shop.run)
    for name in list(shop.kinds)[:6]:
        asked.update({name: {"title": "red bag"}})
        assert len(list(asked.index_folder.glob("[sl]*"))) <= 2 + 2
    assert len(asked.search.index) == len(shop.kinds)


def test_a_stock_sheet_rewrites_no_features(shop, monkeypatch):
    asked = jaxnor.Recommender(shop.run)
    asked.update({TOP: {"stock": 1}})
    monkeypatch.setattr(segments, "build", support.interrupt)
    monkeypatch.setattr(embedded, "hashes", support.interrupt)
    changes = sync.Changes(sheet={name: {"price": "1.00"} for name in shop.kinds})
    summary = sync.sync(asked.run, asked.index_folder, changes)
    assert summary.endswith(f"{len(shop.kinds)} with new attributes")


def test_a_products_name_means_its_colourways(outfits_run, tmp_path):
    asked = jaxnor.Recommender(shutil.copytree(outfits_run, tmp_path / "run"))
    asked.update({"bag-1": {"price": 3}, "bag-0002": {"stock": 0}})
    prices = asked.search.index.attributes()["price"]
    cheap = [x for x, price in zip(asked.search.index.ids, prices, strict=True) if price == "3.00"]
    assert sorted(cheap) == ["bag-0002", "bag-0003"]
    assert asked.lookup.piece("bag-1").id == "bag-0003"  # The one that is on sale.
