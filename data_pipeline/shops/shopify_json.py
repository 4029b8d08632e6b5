"""Shopify's `products.json`, from the storefront or the Admin API, as the rows of its export."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import tables
from ..files.packing import Part
from . import shopify
from .products import Product
from .rows import Row

PAGE_SIZES = (30, 50, 250)  # The storefront's default, the API's, and the most that either gives.

log = logging.getLogger("jaxnor")


def is_json(path: Path) -> bool:
    """By its suffix or, for a download without one, its first character."""
    part = tables.parts(path)[0]
    with part.open() as file:
        start = file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n")
    return part.suffix == ".json" or start.startswith(b"{")


def read(path: Path) -> Iterator[Product]:
    """Its pages may be packed together."""
    table: list[Row] = []
    counts = []
    for part in tables.parts(path):
        try:
            listed = _listed(part)
            for number, product in enumerate(listed, 1):
                table += _rows(product, f"{part}, product {number}")
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{part} is JSON, but not Shopify's products.json; give any other as a table"
            ) from error
        counts.append(len(listed))
    if len(set(counts)) == 1 and counts[0] in PAGE_SIZES:
        log.warning(
            f"{path} ends with a full page of {counts[0]} products, so the shop may have more. "
            "Fetch products.json?limit=250&page=1, 2 and so on, and zip the pages together."
        )
    return shopify.products_in(table, says_if_tracked=True)


def _listed(part: Part) -> list[dict[str, Any]]:
    with part.open() as file:
        try:
            content = json.load(file)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{part} is not valid JSON: {error}") from error
    if isinstance(content, list):
        return content
    return [content["product"]] if "product" in content else content["products"]


def _rows(product: dict[str, Any], where: str) -> Iterator[Row]:
    def row(**cells: object) -> Row:
        named = cells | {"handle": product["handle"]}
        return Row(
            ((name, "" if x is None else str(x).strip()) for name, x in named.items()), where
        )

    tags = product.get("tags") or ""
    options = enumerate(product.get("options") or (), 1)
    images = product.get("images") or ()
    yield row(
        title=product["title"],
        type=product.get("product_type"),
        vendor=product.get("vendor"),
        tags=tags if isinstance(tags, str) else ",".join(tags),
        body_html=product.get("body_html"),
        status=product.get("status"),
        published=product.get("published_at", True) is not None,
        **{f"option{n}_name": x if isinstance(x, str) else x["name"] for n, x in options},
    )
    for number, image in enumerate(images, 1):
        yield row(image_src=image["src"], image_position=number, image_alt_text=image.get("alt"))
    by_id = {image["id"]: image["src"] for image in images if "id" in image}
    by_variant = {name: image["src"] for image in images for name in image.get("variant_ids") or ()}
    for variant in product["variants"]:
        own = (variant.get("featured_image") or {}).get("src") or by_id.get(variant.get("image_id"))
        is_told = "available" in variant  # The storefront has weighed the quantity and the policy.
        yield row(
            variant_id=variant.get("id"),
            variant_sku=variant.get("sku"),
            variant_price=variant.get("price"),
            variant_compare_at_price=variant.get("compare_at_price"),
            variant_barcode=variant.get("barcode"),
            variant_image=own or by_variant.get(variant.get("id")),
            availability=variant.get("available"),
            variant_inventory_qty=None if is_told else variant.get("inventory_quantity"),
            variant_inventory_tracker=variant.get("inventory_management", "shopify"),
            variant_inventory_policy=variant.get("inventory_policy"),
            **{f"option{n}_value": variant.get(f"option{n}") for n in (1, 2, 3)},
        )
