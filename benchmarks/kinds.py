"""How often an import gives a feed's articles the kinds that a table of labels has.

python benchmarks/kinds.py --feed feed.tsv --labels kinds.csv [--json]

The labels have the columns sku and kind, which is blank for what is no part of an outfit. An
article that the import leaves out counts as blank. The feed is imported as it is, and again with
its titles and types blanked. Phrases and thresholds were chosen on half of H&M's products, and
`held_out` is the other half.
"""

import tempfile
import zlib
from pathlib import Path
from typing import Any

import harness

from jaxnor.data_pipeline.catalogue.items import values_in
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.shops.convert import convert
from jaxnor.jobs.tagging import sights_of

WORDS = {"title": "", "product_type": "", "google_product_category": ""}

Rows = list[dict[str, str]]


def measured(feed: Rows, images: Path, labels: dict[str, str], scratch: Path) -> dict[str, Any]:
    """Shares of the articles, and how many items show only one of several pictures."""
    scratch.mkdir()
    tables.write(scratch / "feed.csv", list(feed[0]), [list(row.values()) for row in feed])
    convert("google", scratch / "feed.csv", scratch / "out", images=images, see=sights_of)
    items = [row for _, row in tables.read(scratch / "out" / "items.csv", ["id"])]
    kinds = {sku: item["kind"] for item in items for sku in values_in(item["skus"])}
    pictures = {row["id"]: row["image_link"] for row in feed}

    def agreeing(rows: Rows) -> float:
        return sum(kinds.get(row["id"], "") == labels[row["id"]] for row in rows) / len(rows)

    products = [row.get("item_group_id") or row["id"] for row in feed]
    held_out = [row for row, x in zip(feed, products, strict=True) if zlib.crc32(x.encode()) % 2]
    return {
        "items": len(items),
        "merged": sum(len({pictures[x] for x in values_in(item["skus"])}) > 1 for item in items),
        "agree": agreeing(feed),
        "held_out": agreeing(held_out),
        "of_outfits": agreeing([row for row in feed if labels[row["id"]]]),
    }


def run(source: Path, labelled: Path, scratch: Path) -> dict[str, Any]:
    """With the feed's words, and without."""
    feed = [row for _, row in tables.read(source, ["id"])]
    labels = {row["sku"]: row["kind"] for _, row in tables.read(labelled, ["sku"])}
    images = source.parent / "images"
    return {
        "as_it_is": measured(feed, images, labels, scratch / "words"),
        "blanked": measured([row | WORDS for row in feed], images, labels, scratch / "blanked"),
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--feed", type=Path, required=True, help="with its images/ beside it")
    flags.add_argument("--labels", type=Path, required=True, help="a table of sku and kind")
    args = flags.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        harness.report(run(args.feed, args.labels, Path(folder)), args.json)
