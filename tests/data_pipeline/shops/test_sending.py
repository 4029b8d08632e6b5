"""Each platform's file is loaded into a model of its importer, which follows the cited source."""

import json

import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.shops import related, sending
from jaxnor.data_pipeline.shops.sending import Partner
from tests import support

TITLES = {"tee": "Tee", "coat": "Coat", "hat": "Hat", "skirt": "Skirt"}


def sent(shop, platform, **partners):
    path = shop.root / "ours.csv"
    named = {
        x: [Partner(y) if isinstance(y, str) else y for y in its] for x, its in partners.items()
    }
    sending.write(platform, path, shop.out, named)
    return support.rows_of(path)


def imported(shop, rows, **options):
    tables.write(shop.root / "a.csv", list(rows[0]), [list(x.values()) for x in rows], guard=False)
    return shop.convert(shop.root / "a.csv", **options)


def learned(shop):
    return sorted(" ".join(sorted(items)) for items in shop.outfits().values())


class WooCommerce:
    """woocommerce/woocommerce, plugins/woocommerce/includes/import.

    class-wc-product-csv-importer.php: when updating, `import` skips a row that matches no product,
    and `parse_relative_field` makes a placeholder product for a link to an unknown SKU, but not
    for `id:12`. abstract-wc-product-importer.php: `process_item` sets every cell, blank or not.
    """

    name = "woocommerce"

    def __init__(self):
        self.products = {
            str(n): {"SKU": sku, "Name": title, "Cross-sells": ""}
            for n, (sku, title) in enumerate(TITLES.items(), 1)
        }
        self.products["1"]["Cross-sells"] = "coat"

    def export(self):
        return [{"ID": n, **x, "Images": "red.png"} for n, x in self.products.items()]

    def load(self, rows):
        for row in (row for row in rows if row["ID"] in self.products):
            links = [self._linked(name) for name in row["Cross-sells"].split(", ") if name]
            self.products[row.pop("ID")] |= row | {"Cross-sells": ", ".join(filter(None, links))}

    def _linked(self, name):
        if name.startswith("id:"):
            return self.products.get(name[3:], {}).get("SKU")
        assert any(product["SKU"] == name for product in self.products.values())
        return name

    def links(self):
        assert [(x["SKU"], x["Name"]) for x in self.products.values()] == list(TITLES.items())
        return self.products["1"]["Cross-sells"].split(", ")


class Magento:
    """magento/magento2, CatalogImportExport/Model/Import/Product/LinkProcessor.php.

    With Add/Update, `processLinkBunches` only adds links, except that `__EMPTY__VALUE__` clears a
    list, which is done before any is added. In 2.4.2 that cleared all three (magento2#33523).
    """

    name = "magento"
    LISTS = "related_skus", "crosssell_skus", "upsell_skus"

    def __init__(self):
        self.products = {sku: {column: [] for column in self.LISTS} for sku in TITLES}
        self.products["tee"] |= {"related_skus": ["coat"], "upsell_skus": ["gone"]}

    def export(self):
        cells = {sku: {x: ",".join(its[x]) for x in its} for sku, its in self.products.items()}
        return [{"sku": x, "name": TITLES[x], "base_image": "red.png", **cells[x]} for x in TITLES]

    def load(self, rows):
        assert all(row.keys() == {"sku", "related_position", *self.LISTS} for row in rows)
        for row in rows:
            if "__EMPTY__VALUE__" in row.values():
                self.products[row["sku"]] = {column: [] for column in self.LISTS}
        for row in (row for row in rows if "__EMPTY__VALUE__" not in row.values()):
            for column, links in self.products[row["sku"]].items():
                links += [name for name in row[column].split(",") if name and name not in links]

    def links(self):
        assert self.products["tee"]["upsell_skus"] == ["gone"]
        return self.products["tee"]["related_skus"]


@pytest.mark.parametrize("imports_between", [True, False])
@pytest.mark.parametrize("make", [WooCommerce, Magento])
def test_ours_replace_only_ours_and_are_not_learned(shop, make, imports_between):
    platform = make()
    imported(shop, platform.export())
    for ours in (["hat", "coat"], ["skirt"], ["skirt", "hat"], []):
        platform.load(sent(shop, platform.name, tee=ours))
        assert platform.links() == ["coat", *(name for name in ours if name != "coat")]
        if imports_between:
            summary = imported(shop, platform.export())
            assert (learned(shop), "our own answers" in summary) == (["coat tee"], bool(ours))


def test_a_link_that_was_never_loaded_is_the_owners_if_they_make_it_later(shop):
    platform = WooCommerce()
    imported(shop, platform.export())
    platform.load(sent(shop, "woocommerce", tee=["hat"]))
    sent(shop, "woocommerce", tee=["skirt"])
    imported(shop, platform.export())
    related.record(shop.out, dict.fromkeys(related.sent(shop.out), "2001-01-01"))
    sent(shop, "woocommerce")
    platform.products["1"]["Cross-sells"] = "hat, skirt"
    imported(shop, platform.export())
    assert learned(shop) == ["skirt tee"]


def test_woocommerce_without_ids_is_named_by_sku_and_a_formula_is_left_out(shop):
    rows = [{x: row[x] for x in row if x != "ID"} for row in WooCommerce().export()]
    rows[2]["SKU"] = "=hat"
    rows[3]["SKU"] = "a,b"
    imported(shop, rows)
    with support.warnings_logged() as said:
        found = sent(shop, "woocommerce", tee=["=hat", "a,b"], **{"=hat": ["tee"]})
    assert found == [{"SKU": "tee", "Cross-sells": r"coat, a\,b"}]
    assert "'=hat'" in said.getvalue()


def test_no_file_is_written_that_would_erase_links_which_the_export_does_not_show(shop):
    imported(shop, [{"ID": 1, "Name": "Tee", "Images": "red.png", "Regular price": 5}])
    with pytest.raises(InputError, match="no Cross-sells column"):
        sent(shop, "woocommerce")
    shop.out = shop.root / "other"
    imported(shop, [{"sku": x, "name": x, "base_image": "red.png"} for x in TITLES])
    for _ in range(2):
        assert [row["related_skus"] for row in sent(shop, "magento", tee=["hat"])] == ["hat"]
    with pytest.raises(InputError, match="so the owner's would go too"):
        sent(shop, "magento", tee=["coat"])


def test_googles_file_keeps_the_feeds_links_and_names_any_id_that_it_can(shop):
    """Merchant Center Help, "Related product [related_product]" (answer 17085213).

    There are up to 30, each as type:id:identifier. An identifier should have only letters, digits,
    "_" and "-", and never a comma, a colon, a quotation mark or a backslash.
    """
    own = ",".join(["accessory:id:c.1", *(f"substitute:id:{n}" for n in range(27))])
    ids = {"t1": "tee", "t2": "tee", "c.1": "coat", "h 1": "hat", "s.1": "skirt", "b:1": "belt"}
    feed = [
        {
            "id": x,
            "item_group_id": group,
            "title": group,
            "image_link": "red.png",
            "related_product": "",
        }
        for x, group in ids.items()
    ]
    feed[0]["related_product"] = own
    imported(shop, feed)
    partners = [Partner("belt", ["b:1"]), Partner("hat", ["h 1"]), Partner("skirt", ["s.1", "s2"])]
    with support.warnings_logged() as said:
        rows = sent(shop, "google", tee=[*partners, Partner("coat", ["c.1"])])
    ours = "often_bought_with:id:h 1,often_bought_with:id:s2"
    assert [tuple(row.values()) for row in rows] == [("t1", f"{own},{ours}"), ("t2", ours)]
    assert "'b:1'" in said.getvalue()
    for row, merged in zip(feed, rows, strict=False):
        row |= merged
    imported(shop, feed)
    assert learned(shop) == ["coat tee"]


@pytest.mark.parametrize(
    ("export", "platform", "message"),
    [
        # help.shopify.com/manual/products/import-export/using-csv: an update needs Handle and
        # Title and overwrites with them, and a handle that is not known makes a product.
        ("shopify.csv", "shopify", "no file is written.*metafieldsSet"),
        # Mage_ImportExport_Model_Import_Entity_Product::_saveLinks adds, or else deletes all links.
        ("magento1.csv", "magento1", "no file is written.*catalog_product_link"),
        ("magento1.csv", "magento", "no file is written"),
        ("magento.csv", "woocommerce", "is from magento, so woocommerce would not know"),
        ("magento.csv", "etsy", "is not one of"),
    ],
)
def test_a_file_that_is_unsafe_or_for_another_platform_is_refused(shop, export, platform, message):
    shop.convert(shop.export(export))
    with pytest.raises(InputError, match=message):
        sent(shop, platform, TEE=["007"])
    assert not (shop.root / "ours.csv").exists()


def test_a_catalogue_of_an_earlier_version_does_not_know_the_owners_links(shop):
    shop.convert(shop.export("magento.csv"))
    path = shop.out / ".last-import.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match=r"import the shop's export .* again"):
        sent(shop, "magento", TEE=["007"])
