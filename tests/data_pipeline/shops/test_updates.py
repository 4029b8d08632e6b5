import json
from pathlib import Path

import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.shops.sights import Sight
from tests import support

DEARER = ("1299.0000", "1399.0000")
DISABLED = ("Belt,1,", "Belt,2,")


def edit(shop, **changes):
    """Changes the cells of items.csv by id, or removes a row."""
    rows = shop.table()
    for name, cells in changes.items():
        rows[name] = cells and rows.get(name, {"id": name}) | cells
    rows = [row for row in rows.values() if row]
    columns = list({column: 0 for row in rows for column in row})
    tables.write(shop.out / "items.csv", columns, [[x.get(c, "") for c in columns] for x in rows])


def test_corrections_last_and_the_rest_follows_the_export(shop):
    shop.convert(shop.export("magento.csv"))
    own = {"kind": "bag", "image": "../images/mug.png"}
    changes = {"007": {"kind": "dress", "group": "winter", "gender": ""}, "TEE--blue": None}
    edit(shop, **changes, MUG={"kind": "accessory"}, mine=own)
    with (shop.out / "outfits.csv").open("a") as file:
        file.write("look,mine\nlook,007\n")
    shop.convert(shop.export("magento.csv", DISABLED), confirm=True)
    assert "007" not in shop.table()
    for _ in range(2):
        summary = shop.convert(shop.export("magento.csv", DEARER))
    kinds = {"007": "dress", "TEE--red": "top", "MUG": "accessory", "mine": "bag"}
    assert shop.column("kind") == kinds
    coat = shop.table()["007"]
    assert (coat["price"], coat["group"], coat["gender"]) == ("1399.00", "winter", "")
    assert shop.column("image")["MUG"] == "../images/mug.png"
    assert shop.column("reason", "left-out.csv")["TEE--blue"] == "removed by hand"
    assert shop.outfits()["look"] == {"mine", "007"}
    assert "corrections made by hand: 2." in summary
    (shop.out / "items.csv").unlink()
    shop.convert(shop.export("magento.csv"), confirm=True)
    assert shop.column("kind") == {"007": "outerwear", "TEE--red": "top", "TEE--blue": "top"}


def test_an_item_that_the_picture_left_out_can_be_put_back(shop):
    feed = shop.file("feed.csv", "id,title,image_link\na,Dress form,red.png\nb,Tee,blue.png\n")
    shop.convert(feed, see=lambda paths: [Sight({"other": 1})] * len(paths), checks=False)
    assert list(shop.table()) == ["b"]
    edit(shop, a={"kind": "dress"})
    for _ in range(3):
        shop.convert(feed)
        assert shop.column("kind") == {"a": "dress", "b": "top"}


def test_a_corrected_price_lasts_until_the_shop_changes_it(shop):
    shop.convert(shop.export("magento.csv"))
    edit(shop, **{"007": {"price": "999"}})
    shop.convert(shop.export("magento.csv"))
    assert shop.column("price")["007"] == "999"
    shop.convert(shop.export("magento.csv", DEARER))
    assert shop.column("price")["007"] == "1399.00"


def test_what_a_spreadsheet_rewrites_is_no_correction(shop):
    shop.convert(shop.export("magento.csv"))
    before = shop.table()
    edit(shop, **{"007": {"id": "7", "skus": "7", "price": "1299"}, "TEE--blue": {"price": "19,5"}})
    shop.convert(shop.export("magento.csv"))
    assert shop.table() == before


@pytest.mark.parametrize("step", range(5))
def test_an_update_that_is_killed_at_any_step_loses_nothing(shop, monkeypatch, step):
    shop.convert(shop.export("magento.csv"))
    edit(shop, **{"007": {"kind": "bag"}})
    replace, steps = Path.replace, iter(range(99))

    def failing(path, target):
        if ".next" in f"{path}{target}" and ".partial/" not in str(path) and next(steps) == step:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", failing)
        shop.convert(shop.export("magento.csv", ("Wool Coat", "Long Coat")))
    shop.convert(shop.export("magento.csv", ("Wool Coat", "Warm Coat")))
    coat = shop.table()["007"]
    assert (coat["kind"], coat["title"]) == ("bag", "Warm Coat with Belt")
    assert not list(shop.out.glob(".next*"))


def test_an_export_of_nothing_usable_is_refused_at_first_and_later_keeps_the_pictures(shop):
    with pytest.raises(InputError, match=r"(?s)every item.*no picture: not in"):
        shop.convert(shop.export("magento.csv", (".png", ".jpg")))
    shop.convert(shop.export("magento.csv"))
    before = shop.column("image")
    shop.convert(shop.export("magento.csv", (".png", ".jpg"), DEARER))
    assert (shop.column("image"), shop.column("price")["007"]) == (before, "1399.00")


def test_a_large_loss_changes_nothing_until_it_is_confirmed(shop):
    shop.convert(shop.export("magento.csv"))
    before = support.snapshot(shop.out)
    with pytest.raises(InputError, match=r"1 of the 2 items on sale.*--confirm"):
        shop.convert(shop.export("magento.csv", DISABLED))
    assert support.snapshot(shop.out) == before


def test_orders_add_up_with_their_days_and_a_cancelled_one_leaves(shop):
    def dates_after(lines):
        orders = shop.file("orders.csv", f"order,date,sku,status\n{lines}")
        shop.convert(shop.export("magento.csv"), orders=orders)
        rows = support.rows_of(shop.out / "outfits.csv")
        return {x["item"]: x["date"] for x in rows if x["item"] != "007" and "order" in x["outfit"]}

    red, blue = "1,31/1/2026,007,{0}\n1,31/1/2026,TEE--red,{0}", "1,2 Feb 2026,007,\n1,,TEE--blue,"
    assert dates_after(red.format("")) == {"TEE--red": "2026-01-31"}
    assert dates_after(blue) == {"TEE--red": "2026-01-31", "TEE--blue": "2026-02-02"}
    assert dates_after(red.format("cancelled")) == {"TEE--blue": "2026-02-02"}


def test_formulas_are_text_in_the_tables_and_whole_when_they_are_read(shop):
    feed = shop.file("feed.csv", "id,title,image_link\n=a,@Tee,red.png\n+b,=Mug,gone.png\n")
    for _ in range(2):
        shop.convert(feed)
    assert shop.column("title") == {"=a": "@Tee"}
    for path in shop.out.glob("*.csv"):
        cells = [cell for row in support.rows_of(path) for cell in row.values()]
        assert any(cell.startswith("'") for cell in cells)
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)
    assert not json.loads((shop.out / ".last-import.json").read_text())["corrections"]


def test_other_folders_are_refused(shop):
    shop.convert(shop.export("magento.csv"))
    record = shop.out / "shop.json"
    assert json.loads(record.read_text()) == {"format_version": 4, "platform": "magento"}
    with pytest.raises(InputError, match="is from magento, not from shopify"):
        shop.convert(shop.export("shopify.csv"))
    (shop.out / ".last-import.json").write_text("{")
    with pytest.raises(InputError, match="restore it"):
        shop.convert(shop.export("magento.csv"))
    record.write_text('{"format_version": 5}')
    with pytest.raises(InputError, match="upgrade jaxnor"):
        shop.convert(shop.export("magento.csv"))
    record.unlink()
    with pytest.raises(InputError, match="not an earlier import"):
        shop.convert(shop.export("magento.csv"))
