import json

import jaxnor
from jaxnor.data_pipeline.files import tables
from jaxnor.jobs.recommender import report
from jaxnor.recommend.run import LoadedRun
from tests import support, toy_text
from tests.support import cli

COLUMNS = "Handle,Title,Type,Option1 Name,Option1 Value,Variant SKU,Variant Price,Image Src"
PRODUCTS = {"tee": "top", "shirt": "top", "jeans": "bottom", "skirt": "bottom", "boots": "shoes"}


def write_export(path, price=20, without=""):
    rows = [
        (name, f"A {name}", name, "Size", size, f"{name}-{size}", price, f"{kind}-000{n}.jpg")
        for n, (name, kind) in enumerate(PRODUCTS.items())
        for size in "SM"
        if name != without
    ]
    tables.write(path, COLUMNS.split(","), rows)


def test_from_an_export_to_its_looks_and_on_to_tomorrow(tmp_path, capsys):
    export, run, out = (tmp_path / name for name in ("products.csv", "shop", "related.csv"))
    write_export(export)
    (images := tmp_path / "photos").mkdir()
    for n, kind in enumerate(PRODUCTS.values()):
        (images / f"{kind}-000{n}.jpg").write_bytes(support.picture_bytes((50 * n, 90, 0)))
    flags = support.flags(support.small_outfits(toy_text.write(tmp_path / "siglip")))
    status, printed, err = cli(capsys, "shop", export, "--images", images, "--workdir", run, *flags)
    assert (status, "nothing to measure" in printed, "needs no training" in err) == (0, True, True)
    config = json.loads((run / "run.json").read_text())["config"]
    assert config["model"]["text"]  # An export has titles.
    assert config["data"]["skip_bad_pictures"]
    status, _, err = cli(capsys, "export", "--workdir", run, "--platform", "shopify", "--out", out)
    assert (status, "no file is written" in err, out.exists()) == (2, True, False)

    write_export(export, price=9, without="skirt")
    printed = cli(capsys, "index", "--workdir", run, "--data", export)[1]
    assert printed.endswith("4 items: 0 read, 4 with new attributes, 1 removed\n")
    [look] = jaxnor.Recommender(run).complete("tee-M", where="price<10")
    assert [item.id for item in look.items] == ["tee", "jeans", "boots"]

    write_export(export, without="jeans")
    (orders := tmp_path / "orders.csv").write_text("order,sku\n1,tee-S\n1,skirt-M\n")
    jaxnor.shop(export, workdir=run, orders=orders, confirm=True)
    assert jaxnor.status(run)["trial"] is None  # One order is too few to learn from.
    bought = tables.read(tmp_path / "shop-catalogue" / "outfits.csv", ["item"])
    assert [row["item"] for _, row in bought] == ["skirt", "tee"]
    bottoms = jaxnor.Recommender(run).complete("tee", kind="bottom")
    assert [item.id for item in bottoms] == ["skirt"]


def test_a_feed_with_named_columns_gets_links_to_the_sizes_that_are_on_sale(tmp_path, capsys):
    feed, run, out = (tmp_path / name for name in ("feed.csv", "shop", "related.csv"))
    (tmp_path / "images").mkdir()
    for n, name in enumerate(PRODUCTS):
        (tmp_path / "images" / f"{name}.jpg").write_bytes(support.picture_bytes((50 * n, 90, 0)))
    rows = [(f"{x}.{size}", x, x, size, f"{x}.jpg") for x in PRODUCTS for size in "MS"]
    tables.write(feed, ["id", "item_group_id", "title", "mål", "image_link"], rows)
    (sheet := tmp_path / "stock.csv").write_text("Artikelnummer;Bestand\nboots.M;0\nboots.S;1\n")
    flags = support.flags(support.small_outfits(toy_text.write(tmp_path / "siglip")))
    given = "--column", "size=Mål", "--inventory", sheet
    assert cli(capsys, "shop", feed, "--workdir", run, *given, *flags)[0] == 0
    jaxnor.Recommender(run).update({"jeans.M": {"stock": 0}, "skirt": {"stock": 0}})
    assert cli(capsys, "export", "--workdir", run, "--platform", "google", "--out", out)[0] == 0
    links = {row["id"]: row["related_product"] for row in support.rows_of(out)}
    expected = "often_bought_with:id:jeans.S,often_bought_with:id:boots.S"
    assert links["tee.M"] == links["tee.S"] == expected
    status, _, err = cli(capsys, "export", "--workdir", run, "--platform", "magento", "--out", out)
    assert (status, "is from google" in err) == (2, True)


def test_the_report_shows_the_doubtful_kinds(outfits_run, monkeypatch):
    run = LoadedRun(outfits_run)
    rows = [("words", "0.30"), ("picture", "0.30"), ("words", "0.02"), ("picture", "0.95")]
    cells = [{"kind_from": source, "kind_confidence": x} for source, x in rows]
    samples = report._Samples(run, None)
    monkeypatch.setattr(run.items, "attribute_rows", lambda: cells)
    monkeypatch.setattr(type(run.items), "attribute_names", ["kind_confidence"], raising=False)
    shown = [(card["id"], card["source"]) for card in samples.doubts()["cards"]]
    assert shown == [(run.items.ids[2], "words"), (run.items.ids[1], "picture")]
