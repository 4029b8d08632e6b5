import csv

import jaxnor
from jaxnor.data_pipeline.files import tables
from tests import support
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


def test_from_an_export_to_its_related_products_and_on_to_tomorrow(
    looks_wardrobe, backbone, tmp_path, capsys
):
    export, run, out = tmp_path / "products.csv", tmp_path / "shop", tmp_path / "related.csv"
    write_export(export)
    flags = support.flags(support.small_outfits(backbone) | {"model.text": False})
    status, printed, err = cli(
        capsys, "shop", export, "--images", looks_wardrobe / "images", "--workdir", run, *flags
    )
    assert (status, "nothing to measure" in printed, "needs no training" in err) == (0, True, True)
    assert cli(capsys, "export", "--workdir", run, "--platform", "shopify", "--out", out)[0] == 0
    with out.open() as file:
        partners = {row[0]: set(row[2].split("; ")) for row in csv.reader(file)}
    assert partners["tee"] == {"jeans", "skirt", "boots"}

    write_export(export, price=9, without="skirt")
    printed = cli(capsys, "index", "--workdir", run, "--data", export)[1]
    assert printed.endswith("4 items: 0 read, 4 with new attributes, 1 removed\n")
    [look] = jaxnor.Recommender(run).complete("tee-M", where="price<10")
    assert [item.id for item in look.items] == ["tee", "jeans", "boots"]
