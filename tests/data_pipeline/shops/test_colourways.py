import random

import pytest

from jaxnor.data_pipeline.shops import rows
from jaxnor.pretrained.item_features import description


def skus(shop, lines):
    """Each line has a SKU, a colour, a size and a picture."""
    cells = (line.split(",") for line in lines)
    table = "".join(f"{x[0]},G,Scarf,{x[1]},{x[2]},{x[3]}.png\n" for x in cells)
    feed = shop.file("feed.csv", f"id,item_group_id,title,color,size,image_link\n{table}")
    shop.convert(feed, confirm=True)
    return shop.column("skus")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("a,,,blue b,,,red c,Tan,,coat", {"G": "a", "G~b": "b", "G--tan": "c"}),
        ("a,Red,,blue b,Red,,red", {"G--red": "a", "G--red~b": "b"}),
        ("a,,S,blue b,,M,red c,,L,red", {"G": "a|b|c"}),
        ("a,,S,blue b,,S,red c,,M,red", {"G": "b|c", "G~a": "a"}),
    ],
)
def test_different_pictures_are_different_colourways_unless_only_sizes_differ(
    shop, lines, expected
):
    assert skus(shop, lines.split()) == expected


def test_an_article_keeps_its_id_whichever_others_come_and_go(shop):
    rng = random.Random(0)
    articles = [
        f"{x},,,{picture}" for x, picture in zip("abc", ("red", "blue", "coat"), strict=True)
    ]
    ids = {sku: name for name, sku in skus(shop, articles).items()}
    for _ in range(12):
        some = rng.sample(articles, rng.randint(1, 3))
        assert skus(shop, some) == {ids[line[0]]: line[0] for line in some}
    assert skus(shop, [articles[0], "d,,,mug"]) == {ids["a"]: "a", "G~d": "d"}


def test_an_item_that_was_two_articles_stays_with_the_one_that_it_showed(shop):
    assert skus(shop, ["a,,,blue", "b,,,blue"]) == {"G": "a|b"}
    assert skus(shop, ["a,,,red", "b,,,blue"]) == {"G": "b", "G~a": "a"}


def test_other_columns_are_kept_but_for_private_ones_and_the_model_reads_none(shop):
    header = "id,item_group_id,title,image_link,size,color,price"
    lines = [f"{x},G,Tee,https://Shop.invalid/A/red.png,{x},black/white,9 CHF" for x in "SM"]
    shop.convert(shop.file("feed.csv", "\n".join([header, *lines])))
    assert description(shop.table()["G--black-white"]) == "Tee, black white, t-shirt"
    header += ",custom_label_0,Shelf No,gtin,group,description,cost_of_goods_sold"
    lines = [
        f"{x},Summer,A1,{n},g,<p>Soft &amp; <b>light</b></p>,3.21" for n, x in enumerate(lines)
    ]
    summary = shop.convert(shop.file("feed.csv", "\n".join([header, *lines])))
    [item] = shop.table().values()
    expected = {
        "size": "M|S",
        "currency": "CHF",
        "custom_label_0": "Summer",
        "shelf_no": "A1",
        "gtin": "0|1",
        "shop_group": "g",
        "description": "Soft & light",
        "image_link": "https://Shop.invalid/A/red.png",
    }
    assert item.items() >= expected.items()
    assert description(item) == "Tee, black white, t-shirt"
    assert "'cost_of_goods_sold'" in summary
    assert not any("3.21" in path.read_text() for path in shop.out.iterdir())
    shop.convert(shop.root / "feed.csv", columns={"cost": "cost_of_goods_sold"})
    assert list(shop.column("cost").values()) == ["3.21"]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("Handle,Title,Image Src,Cost per item,Care (product.metafields.custom.care)", "care"),
        ("SKU,Name,Images,Meta: _wc_secret,Meta: care,Regular price", "meta_care"),
        ("sku,name,base_image,cost,care", "care"),
        ("Ref,Name,Foto,Einkaufspreis,Pflege", "pflege"),
    ],
)
def test_every_reader_keeps_a_column_of_the_shops_own(shop, text, column):
    shop.convert(shop.file("a.csv", f"{text}\na,Tee,red.png,3.21,Hand wash"))
    assert shop.column(column) == {"a": "Hand wash"}
    assert "3.21" not in (shop.out / "items.csv").read_text()


def test_a_password_in_a_pictures_address_is_not_kept_and_the_owners_files_stay(shop):
    feed = shop.file("feed.csv", "id,title,image_link\na,Tee,https://me:pw@shop.invalid/red.png\n")
    shop.convert(feed)
    own = {"rules.toml": "[[block]]\n", "feedback.csv": "outfit,item,verdict\n"}
    for name, text in own.items():
        (shop.out / name).write_text(text)
    shop.convert(feed)
    assert "image_link" not in shop.table()["a"]
    assert {name: (shop.out / name).read_text() for name in own} == own


@pytest.mark.parametrize("between", [",", ", ", ";", "|", " ", "\n"])
@pytest.mark.parametrize(
    "pictures",
    [
        ["a.jpg", "b.PNG"],
        ["https://x.invalid/w_300,h_400/a.jpg?v=1", "//x.invalid/w_300,h_400/b.jpg"],
        ["https://x.invalid/show?id=1&s=2,3", "HTTP://x.invalid/show?id=2"],
        ["https://x.invalid/my été (1).jpg", "https://x.invalid/my photo, back.jpg"],
        ["https://x.invalid/fetch/https://y.invalid/a.jpg", "https://x.invalid/a.jpg.webp"],
    ],
)
def test_a_list_of_pictures_is_parted_only_between_them(pictures, between):
    assert rows.pictures_in(between.join(pictures)) == pictures


@pytest.mark.parametrize(
    "cell", ['["{}", "b.jpg"]', '=IMAGE("{}")', "Front.jpg ({})", "{}", "{} , b.jpg"]
)
def test_an_address_is_found_in_what_a_tool_wraps_it_in(cell):
    address = "https://x.invalid/a.jpg?w=1&h=2"
    assert rows.pictures_in(cell.format(address))[0] == address
