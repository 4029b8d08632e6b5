"""Kinds from words and pictures. What each picture shows is given, by its file's name."""

import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.shops.language import is_english
from jaxnor.data_pipeline.shops.sights import Sight
from tests import support


def sure(kind):
    return Sight({kind: 0.99})


def imported(shop, *products, asked=None, **options):
    """Each product is a title, a category, a sight and perhaps a group."""
    lines = ["id,title,product_type,image_link,item_group_id"]
    for number, (title, category, _, *group) in enumerate(products):
        (shop.images / f"{number}.png").write_bytes(support.picture_bytes((number, 0, 0)))
        lines.append(f"{number},{title},{category},{number}.png,{''.join(group)}")

    def see(paths):
        if asked is not None:
            asked.extend(int(path.stem) for path in paths)
        return [products[int(path.stem)][2] for path in paths]

    return shop.convert(shop.file("feed.csv", "\n".join(lines)), **{"see": see} | options)


def test_english_words_decide_nothing_in_another_language(shop):
    unsure = {"top": 0.2, "bottom": 0.2}
    kinds = ["top", "outerwear", "shoes", "dress", "shoes"]
    titles = ["Chemise en jean", "Jeans Jacke", "Sandale bleu jeans", "Robe t-shirt", "Bleu jeans"]
    products = [(x, "", Sight(unsure | {k: 0.6})) for x, k in zip(titles, kinds, strict=True)]
    assert "titles are not in English" in imported(shop, *products)
    assert list(shop.rows("kind", "kind_from").values()) == [f"{x},picture" for x in kinds]


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        ("Linen shirt; Pleated skirt; Ava", True),
        ("Bellissima Dress; Lucia Top; Capri Sole Mio Shorts; Fleur de Lis Scarf", True),
        ("Ava; Bo; Wool Coat", True),
        ("Robe t-shirt", False),
        ("Jeansjacke Nord; Hoodie; Basic Top", False),
        ("Pamučna haljina s kratkim rukavima; Ženska jakna od trapera; Plave jeans", False),
        ("Moteriški marškinėliai trumpomis rankovėmis; Ilga vasarinė suknelė; Top", False),
        ("Джинсовая куртка; Летнее платье; Oversize hoodie", False),
    ],
)
def test_whether_a_shop_writes_english(titles, expected):
    assert is_english(titles.split("; ")) == expected


def test_googles_own_categories_count_in_any_language(shop):
    feed = "id,title,image_link,google_product_category\na,Veste en jean,red.png,5598\n"
    shop.convert(shop.file("feed.csv", feed))
    assert shop.rows("kind", "kind_from") == {"a": "outerwear,words"}


def test_an_item_is_left_out_and_named_where_its_picture_surely_disagrees(shop):
    summary = imported(
        shop,
        ("Ava", "Shoes", sure("other")),
        ("Bo", "Leggings", sure("other")),
        ("Wide jeans", "Trousers", sure("outerwear")),
        ("Canvas tote", "Bags", Sight({"dress": 0.99}, is_worn=True)),
        ("Long shirt", "Shirts", Sight({"dress": 0.98, "top": 0.01})),
        ("Hair clip", "", sure("jewellery")),
        ("Wide jeans", "Trousers", Sight({"dress": 0.7, "top": 0.3})),
    )
    kept = ["bag,words,0.00", "top,words,0.01", "accessory,words,0.00", "bottom,words,0.00"]
    assert list(shop.rows("kind", "kind_from", "kind_confidence").values()) == kept
    reasons = shop.column("reason", "left-out.csv")
    assert reasons["2"] == "unlike its picture: its words say a bottom, and it shows outerwear"
    assert "contradict their words: '0', '1', '2'." in summary
    assert "Doubtful kinds, which a run's report shows: 4." in summary


def test_a_sure_picture_and_the_title_together_overrule_a_category(shop):
    imported(shop, ("Carla parka", "Hoodies", sure("outerwear")))
    assert shop.rows("kind", "type", "kind_from") == {"0": "outerwear,parka,picture"}


def test_the_owners_kind_stands_against_the_picture(shop):
    products = [("Ava", "Shoes", sure("top")), ("Tee", "", sure("top"))]
    imported(shop, *products)
    with (shop.out / "items.csv").open("a") as file:
        file.write("0,shoes\n")
    for _ in range(2):
        imported(shop, *products)
        assert shop.rows("kind", "kind_from") == {"0": "shoes,owner", "1": "top,words"}


def test_a_picture_chooses_among_what_the_words_allow_and_is_seen_once(shop):
    asked = []
    for _ in range(2):
        summary = imported(
            shop,
            ("Ava", "", sure("top")),
            ("Bo", "", sure("other")),
            ("Cleo", "Dresses & Skirts", Sight({"top": 0.6, "bottom": 0.3, "dress": 0.1})),
            ("Wool Coat", "", sure("outerwear")),
            ("Logo Mug", "", sure("top")),
            asked=asked,
        )
    assert asked == [0, 1, 2, 3]
    kinds = {"0": "top,picture,1.00", "2": "bottom,picture,0.75", "3": "outerwear,words,0.99"}
    assert shop.rows("kind", "kind_from", "kind_confidence") == kinds
    assert shop.column("reason", "left-out.csv")["1"] == "not part of an outfit: by its picture"
    assert "chosen by the picture: 2." in summary


def test_a_doubtful_picture_follows_its_product_and_its_category(shop):
    doubtful = Sight({"top": 0.6, "bottom": 0.4})
    skirts = [("Falda", "Faldas", sure("bottom"))] * 8
    one_product = [("Falda", "", sure("bottom"), "g"), ("Falda", "", doubtful, "g")]
    imported(shop, ("Falda", "", doubtful), ("Falda", "Faldas", doubtful), *skirts, *one_product)
    assert [name for name, kind in shop.column("kind").items() if kind != "bottom"] == ["0"]


def test_a_placeholder_for_every_picture_does_not_empty_the_shop(shop):
    imported(shop, *[("Tee", "", sure("top"))] * 12)
    for path in shop.images.iterdir():
        path.write_bytes(support.picture_bytes("white"))
    with support.warnings_logged() as said:
        shop.convert(shop.root / "feed.csv", see=lambda paths: [sure("other")] * len(paths))
    assert list(shop.column("kind").values()) == ["top"] * 12
    assert "no longer show their items" in said.getvalue()


def test_without_a_backbone_words_serve_if_they_settle_every_kind(shop):
    def fails(_):
        raise InputError("no network")

    with support.warnings_logged() as said:
        imported(shop, ("Tee", "", None), see=fails)
    assert (shop.column("kind"), "not checked" in said.getvalue()) == ({"0": "top"}, True)
    with pytest.raises(InputError, match="no network"):
        imported(shop, ("Tee", "", None), ("Ava", "", None), see=fails)
    imported(shop, ("Tee", "", None), ("Ava", "", None), see=None)
    assert shop.column("reason", "left-out.csv") == {"1": "of unknown kind"}
