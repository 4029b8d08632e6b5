"""One small shop, as each platform exports it, and its pictures."""

import pytest

from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.shops import fetching
from jaxnor.data_pipeline.shops.convert import convert
from tests import support


class Shop:
    exports = support.DATA / "shops"

    def __init__(self, root):
        self.root, self.out, self.images = root, root / "out", root / "images"
        self.images.mkdir()
        for name, colour in {"red": "red", "blue": "blue", "coat": "tan", "mug": "gray"}.items():
            (self.images / f"{name}.png").write_bytes(support.picture_bytes(colour))

    def file(self, name, text):
        (self.root / name).write_text(text, encoding="utf-8")
        return self.root / name

    def export(self, name, *changes):
        text = (self.exports / name).read_text(encoding="utf-8")
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        return self.file(name, text)

    def convert(self, source, platform=None, **options):
        return convert(platform, source, self.out, **options)

    def table(self, name="items.csv"):
        return {row["id"]: row for _, row in tables.read(self.out / name, ["id"])}

    def column(self, column, name="items.csv"):
        return {key: row[column] for key, row in self.table(name).items()}

    def rows(self, *columns):
        """Each item's cells in these columns, as one text."""
        return {x: ",".join(row.get(c, "") for c in columns) for x, row in self.table().items()}

    def outfits(self):
        found = {}
        path = self.out / "outfits.csv"
        for _, row in tables.read(path, ["outfit", "item"]) if path.exists() else ():
            found.setdefault(row["outfit"], set()).add(row["item"])
        return found


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    fetch = fetching.fetch

    def guarded(urls, *more):
        assert all(url.startswith("http://127.0.0.1:") for url in urls)
        return fetch(urls, *more)

    monkeypatch.setattr(fetching, "fetch", guarded)
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
