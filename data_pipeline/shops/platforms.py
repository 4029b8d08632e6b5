"""The platforms whose exports are read, and telling them apart."""

import logging
from pathlib import Path

from ..errors import InputError, listing
from . import google, magento, rows, shopify, woocommerce
from .products import Product

MAGENTO_1 = "magento1"  # Read as "magento" is, but it imports another related-products file.
_READERS = {"shopify": shopify, "google": google, "woocommerce": woocommerce, "magento": magento}
NAMES = tuple(sorted(_READERS))

log = logging.getLogger("jaxnor")


def read(platform: str | None, source: Path) -> tuple[str, list[Product]]:
    """The platform, which the file's header gives if the caller does not, and its products."""
    if platform not in (None, *NAMES):
        raise InputError(f"the platform {platform!r} is not one of {', '.join(NAMES)}")
    found = next((name for name in _READERS if _fits(name, source)), None)
    if platform and found and platform != found and not _fits(platform, source):
        raise InputError(f"{source} is an export from {found}, not from {platform}")
    if not (name := platform or found):
        raise InputError(
            f"{source} is not a product export of {', '.join(NAMES)} with its pictures and with "
            f"English column names; {rows.described(source)}"
        )
    products = sorted(_READERS[name].read(source), key=lambda product: product.name)
    if strays := {x.name: x.variants[0].where for x in products if _is_stray(x)}:
        listed = listing([f"{where}: {name[:50]!r}" for name, where in strays.items()])
        log.warning("These rows have neither a title nor a picture, and are not read:%s", listed)
    products = [product for product in products if product.name not in strays]
    if not products:
        raise InputError(f"{source} lists no products")
    is_old = name == "magento" and rows.header(source, magento.OF_VERSION_1)
    return MAGENTO_1 if is_old else name, products


def _is_stray(product: Product) -> bool:
    """Such as a row of totals."""
    has_picture = product.pictures or any(variant.picture for variant in product.variants)
    return not product.attributes["title"] and not has_picture


def _fits(platform: str, source: Path) -> bool:
    if google.is_xml(source):
        return platform == "google"
    return bool(rows.header(source, _READERS[platform].SIGNATURE))
