"""A shop with sizes, prices and dated orders, after its first `jaxnor shop`."""

import datetime
import shutil

import pytest

import jaxnor
from jaxnor.data_pipeline.files import tables
from tests import support, toy_text

SIZES = "SML"
TYPES = {"top": "Shirts", "bottom": "Jeans", "shoes": "Shoes", "bag": "Bags"}
FIRST_ORDERS = 150


class Shop:
    """`stock` and `prices` are by SKU, and `titles` and `pictures` by id, as they are exported."""

    def __init__(self, root, wardrobe):
        self.root, self.run, self.feed = root, root / "run", root / "export.csv"
        rows = [x for x in support.rows_of(wardrobe / "items.csv") if x["kind"] in TYPES]
        self.kinds = {row["id"]: row["kind"] for row in rows}
        self.titles = {row["id"]: row["title"] for row in rows}
        self.pictures = {name: f"{name}.jpg" for name in self.kinds}
        self.stock = {f"{name}-{size}": 5 for name in self.kinds for size in SIZES}
        self.prices = dict.fromkeys(self.stock, 20)
        self.baskets = {}
        for row in support.rows_of(wardrobe / "outfits.csv"):
            self.baskets.setdefault(row["outfit"], []).append(row["item"])
        self.ordered = FIRST_ORDERS

    def export(self, without=()):
        columns = "Handle,Title,Type,Option1 Name,Option1 Value,Variant SKU,Variant Price"
        rows = [
            [
                *(name, self.titles[name], TYPES[kind], "Size", size, sku := f"{name}-{size}"),
                *(self.prices[sku], self.stock[sku], self.pictures[name]),
            ]
            for name, kind in self.kinds.items()
            for size in SIZES
            if name not in without
        ]
        tables.write(self.feed, [*columns.split(","), "Variant Inventory Qty", "Image Src"], rows)
        return self.feed

    def orders(self, count, start=None):
        """The next ones, ten to a day."""
        start = self.ordered if start is None else start
        self.ordered = start + count
        first = datetime.date(2026, 1, 1)
        lines = [
            (number, first + datetime.timedelta(number // 10), f"{name}-M")
            for number, names in list(enumerate(self.baskets.values()))[start : self.ordered]
            for name in names
        ]
        tables.write(self.root / "orders.csv", ("order", "date", "sku"), lines)
        return self.root / "orders.csv"

    def night(self, without=(), **options):
        return jaxnor.shop(self.export(without), workdir=self.run, **options)

    def sheet(self, text):
        (self.root / "sheet.csv").write_text(text, encoding="utf-8")
        return self.root / "sheet.csv"

    def shown(self):
        index = jaxnor.Recommender(self.run).search.index
        return dict(zip(index.ids, index.attribute_rows(), strict=True))


def first_night(once, looks_wardrobe, folder):
    backbone = once("toy-text", lambda folder: toy_text.write(folder / "siglip")) / "siglip"

    def build(root):
        shutil.copytree(looks_wardrobe / "images", root / "images")
        first = Shop(root, looks_wardrobe)
        settings = support.small_outfits(backbone) | {"train.epochs": 1}
        first.night(orders=first.orders(FIRST_ORDERS, 0), overrides=settings)

    return Shop(shutil.copytree(once("daily", build), folder / "shop"), looks_wardrobe)


@pytest.fixture
def shop(once, looks_wardrobe, tmp_path):
    return first_night(once, looks_wardrobe, tmp_path)


@pytest.fixture
def index(shop, capsys):
    """`jaxnor index` on it."""
    return lambda *flags: support.cli(capsys, "index", "--workdir", shop.run, *flags)
