"""A generated shop of any size: a Google feed, its orders, and a JPEG for each item."""

import io
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.demo import drawing
from jaxnor.data_pipeline.files import tables
from jaxnor.jobs import tagging

SIZE = (180, 270)
DRAWN = 256  # Files repeat this many drawings, and differ in their last bytes.
TYPES = ("T-shirts", "Jeans", "Shoes", "Bags", "Jackets", "Shirts", "Skirts", "Dresses")
COLOURS = tuple(drawing.COLOURS)
COLUMNS = "id item_group_id title image_link product_type color gender price availability"


def with_every_item() -> Any:
    """Around its first import. The drawings ignore their types, so none may overrule its words."""
    look = tagging.sights_of

    def sights_of(*given: Any, **options: Any) -> list[Any]:
        return [sight and sight._replace(is_worn=True) for sight in look(*given, **options)]

    return mock.patch.object(tagging, "sights_of", sights_of)


def write(folder: Path, items: int) -> None:
    """`feed.csv`, `images/` and `orders.csv`, with an order for every four items, in a year."""
    rng = np.random.default_rng(0)
    drawings = []
    cuts = [*drawing.TOPS, *drawing.BOTTOMS]
    for number in range(min(items, DRAWN)):
        garment = drawing.Garment(cuts[number % len(cuts)], COLOURS[number % 4], "dotted")
        buffer = io.BytesIO()
        drawing.draw(garment, rng).resize(SIZE).save(buffer, "JPEG", quality=85)
        drawings.append(buffer.getvalue())
    (folder / "images").mkdir(parents=True)
    rows = []
    for number in tqdm(range(items), "generating", unit=" items", delay=2, leave=False):
        name = f"sku-{number:07}"
        product = number // 2
        content = drawings[number % len(drawings)] + name.encode()
        (folder / "images" / f"{name}.jpg").write_bytes(content)
        type_ = TYPES[product % len(TYPES)]
        gender = ("female", "male")[product // len(TYPES) % 2]
        described = f"Model {product} {type_}", f"{name}.jpg", type_, COLOURS[number % 4], gender
        stock = "in_stock" if number % 13 else "out_of_stock"
        rows.append((name, f"product-{product}", *described, f"{10 + product % 90}.00 EUR", stock))
    tables.write(folder / "feed.csv", COLUMNS.split(), rows)

    period = 4 * len(TYPES)  # Items this far apart have the same type and gender.
    lines = []
    for order in range(items // 4 if items >= period else 0):
        start = rng.integers(2) * period // 2
        for slot in range(rng.integers(2, 6)):
            number = rng.integers(items // period) * period + start + 2 * slot + rng.integers(2)
            lines.append((f"order-{order}", f"2026-{1 + order % 12:02}-01", f"sku-{number:07}"))
    tables.write(folder / "orders.csv", ("order", "date", "sku"), lines)
