"""Exports as they were downloaded, or as Excel saved them."""

import bz2
import gzip
import json
import lzma
import tarfile
import zipfile

import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import packing, tables
from tests import support


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def packed(export, ending):
    path = export.with_name(export.name + ending)
    if ending == ".zip":
        others = {f"__MACOSX/._{export.name}": "junk", "read me.txt": "Hello", "a.jpg": ""}
        return zipped(path, {f"shop/{export.name}": export.read_bytes()} | others)
    if ending == ".tar.gz":
        with tarfile.open(path, "w:gz") as archive:
            archive.add(export, f"./{export.name}")
        return path
    module = {".GZ": gzip, ".bz2": bz2, ".xz": lzma}[ending]
    path.write_bytes(module.compress(export.read_bytes()))
    return path


@pytest.mark.parametrize("ending", [".zip", ".tar.gz", ".GZ", ".bz2", ".xz"])
@pytest.mark.parametrize("name", ["shopify.csv", "google.xml"])
def test_a_packed_export_gives_the_same_items(shop, name, ending):
    shop.convert(export := shop.export(name))
    before = shop.table()
    shop.out = shop.root / "again"
    shop.convert(path := packed(export, ending))
    assert shop.table() == before
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cannot be unpacked"):
        shop.convert(path)


def test_every_part_of_an_export_is_read_and_an_error_names_its_part(shop):
    parts = {
        "products_1.csv": "Handle,Title,Image Src\na,Tee,red.png\n",
        "products_2.csv": "Title,Handle,Image Src,Variant Price\nCoat,b,coat.png,9\n",
    }
    shop.convert(zipped(shop.root / "a.zip", parts))
    assert shop.rows("title", "price") == {"a": "Tee,", "b": "Coat,9.00"}
    parts["products_2.csv"] += "Hat,c,mug.png,1..2\n"
    with pytest.raises(InputError, match=r"a\.zip/products_2\.csv, line 3"):
        shop.convert(zipped(shop.root / "a.zip", parts))
    with pytest.raises(InputError, match="holds 0 tables"):
        shop.convert(zipped(shop.root / "a.zip", {"a.jpg": ""}))


@pytest.mark.parametrize("ending", [".zip", ".tar.gz", ".GZ", ".xz"])
def test_unpacking_has_a_limit(shop, monkeypatch, ending):
    monkeypatch.setattr(packing, "MAX_UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        shop.convert(packed(shop.file("a.csv", "0" * 1001), ending))


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        *[("cp1252", x) for x in ("Veste à col", "£20 tee", "Trøje", "Piña", "Größe \u2013 5 €")],
        ("cp1250", "Spódnica żółta|Płaszcz męski|Koszula biała"),
        ("cp1251", "Платье летнее|Рубашка"),
        ("utf-16", "Café|Płaszcz"),
        ("utf-8", "Café|a\u200bb"),
        ("utf-8-sig", "Café"),
    ],
)
def test_text_as_excel_saves_it(tmp_path, encoding, titles):
    lines = "".join(f"{n};{title};s.jpg\r\n" for n, title in enumerate(titles.split("|")))
    (tmp_path / "a.csv").write_bytes(f"sep=;\r\nID;Name;Images\r\n{lines}".encode(encoding))
    assert [row["name"] for _, row in tables.read(tmp_path / "a.csv", ["id"])] == titles.split("|")


def test_a_file_in_two_encodings_is_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes("id\nCafé\n".encode() + "Crème\n".encode("cp1252"))
    with pytest.raises(InputError, match="only partly UTF-8"):
        list(tables.read(tmp_path / "a.csv", ["id"]))


def variant(number, size, colour, **more):
    return {
        "id": number,
        "sku": f"S{number}",
        "option1": size,
        "option2": colour,
        "price": 9,
    } | more


def test_shopifys_json_from_the_storefront_and_the_api(shop):
    options = [{"name": "Size"}, {"name": "Color"}]
    tee = {"handle": "tee", "title": "Tee", "tags": ["women"], "options": options}
    tee["images"] = [{"id": 1, "src": "red.png"}, {"id": 2, "src": "coat.png", "variant_ids": [3]}]
    tee["variants"] = [
        variant(1, "S", "Red", available=True),
        variant(2, "M", "Red", available=False),
        variant(3, "S", "Tan", inventory_quantity=0, inventory_management="shopify"),
        variant(4, "S", "Sky", inventory_management=None, featured_image={"src": "blue.png"}),
    ]
    draft = tee | {"handle": "old", "published_at": None, "tags": "a, b", "variants": []}
    pages = {f"{n}.json": json.dumps({"products": [x]}) for n, x in enumerate([tee, draft])}
    shop.convert(zipped(shop.root / "pages.zip", pages), "shopify")
    assert shop.rows("gender", "price", "stock", "size", "variant_ids", "image") == {
        "tee--red": "women,9.00,in,S,S1=1|S2=2,../images/red.png",
        "tee--sky": "women,9.00,in,S,S4=4,../images/blue.png",
        "tee--tan": "women,9.00,out,,S3=3,../images/coat.png",
    }
    page = {"products": [tee | {"handle": f"tee{n}"} for n in range(30)]}
    with support.warnings_logged() as said:
        shop.convert(shop.file("products.json", json.dumps(page)), confirm=True)
    assert "the shop may have more" in said.getvalue()


@pytest.mark.parametrize("text", ['{"items": []}', '{"products": [1]}', "[{}]", "7", '{"a":'])
def test_other_json_is_refused(shop, text):
    with pytest.raises(InputError, match=r"not Shopify's products\.json|not valid JSON"):
        shop.convert(shop.file("products.json", text))


UNCOUNTED = """Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,\
Variant Inventory Policy,Image Src
tee,Tee,Size,S,T-S,shopify,deny,red.png
tee,,,M,,shopify,deny,
tee,,,L,T-L,shopify,deny,
coat,Coat,Size,S,C-S,shopify,continue,coat.png
skirt,Skirt,Size,S,K-S,shopify,deny,blue.png
"""
INVENTORY = """Handle,Title,Option1 Name,Option1 Value,SKU,Location,Available
tee,Tee,Size,S,T-S,Shop,1
tee,Tee,Size,S,T-S,Depot,2
tee,Tee,Size,M,,Depot,4
coat,Coat,Size,S,C-S,Depot,0
skirt,Skirt,Size,S,K-S,Depot,0
"""


def test_an_export_without_quantities_asks_for_the_inventory_and_reads_it(shop):
    export = shop.file("a.csv", UNCOUNTED)
    with pytest.raises(InputError, match=r"no quantities.*--inventory FILE"):
        shop.convert(export, is_served=True)
    assert "--inventory FILE" in shop.convert(export)
    assert shop.column("stock") == {"coat": "in", "skirt": "out", "tee": "out"}
    summary = shop.convert(export, inventory=zipped(shop.root / "i.zip", {"i.csv": INVENTORY}))
    assert shop.rows("stock", "size") == {"coat": "in,S", "skirt": "out,", "tee": "7,M|S"}
    assert "1 that it lacks count as sold out, such as 'T-L'" in summary
    with pytest.raises(InputError, match="no quantities, so nothing was changed"):
        shop.convert(export)
