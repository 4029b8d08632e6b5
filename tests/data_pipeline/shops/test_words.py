import itertools

import pytest

from jaxnor.data_pipeline.files.spelling import bare
from jaxnor.data_pipeline.shops import availability, words
from jaxnor.data_pipeline.shops.genders import GENDERS, audience


@pytest.mark.parametrize(
    "meanings",
    [
        (*GENDERS, "kids", "adult"),
        ("in", "to_order", "out", "yes", "no"),
        ("yes", "no", "live", "hidden"),
        ("bought", "undone"),
    ],
)
def test_no_phrase_means_two_things_in_one_column(meanings):
    spelled = [{bare(phrase) for phrase, *_ in words.listed(meaning)} for meaning in meanings]
    assert all(its and "" not in its for its in spelled)
    assert not any(one & other for one, other in itertools.combinations(spelled, 2))


@pytest.mark.parametrize(
    ("stated", "age", "labels", "title", "expected"),
    [
        ("", "", ["Women's Tops"], "Tee", "women,"),
        ("", "", ["Men", "Women"], "Tee", "unisex,"),
        ("male", "adult", ["Women Sale"], "Tee", "men,adult"),
        ("female", "toddler", [], "Tee", "girls,toddler"),
        ("", "", ["size M"], "Donna Boy Shorts", ","),
        ("", "", [], "Men\u2019s Tee", "men,"),
        ("", "", ["Women", "Baby tees", "Barn jackets", "Comme des Garçons"], "Tee", "women,"),
        *[(x, "", [], "", "women,") for x in "femenino FÉMININ feminin weiblich damska".split()],
        *[(x, "", [], "", "men,") for x in "masculino männlich mannlich Uomo miehet".split()],
        ("", "", ["Herren"], "Hemd", "men,"),
        ("", "", [], "Herrenhemd Fels", "men,"),
        ("", "", [], "Camiseta Duna mujer", "women,"),
        ("", "", [], "Kleid Nina", ","),
        ("", "", [], "Vestido niña", "girls,"),
        ("", "", ["Kinder"], "Hose", ",kids"),
        ("weiblich", "erwachsene", ["Dam"], "", "women,adult"),
        ("mixte", "enfant", [], "", "unisex,kids"),
    ],
)
def test_whom_it_is_for(stated, age, labels, title, expected):
    assert ",".join(audience(stated, age, labels, title)) == expected


def test_a_name_is_a_gender_in_its_own_language():
    assert audience("", "", [], "Giacca donna", is_english=False) == ("women", "")


def test_a_column_of_genders_is_read_as_a_whole_and_an_unknown_one_is_named(shop):
    rows = "".join(f"{x},Tee,red.png,{x}\n" for x in ("H", "M", "konur"))
    summary = shop.convert(shop.file("feed.csv", f"id,title,image_link,gender\n{rows}"))
    assert shop.column("gender") == {"H": "men", "M": "women", "konur": ""}
    assert "Genders that are not understood: 'konur'." in summary


STOCKS = {
    "out": "sold out;discontinued;nicht auf Lager;agotado;EPUISE;slutsåld;niedostępny;No;"
    "https://schema.org/OutOfStock;uppselt;back in 5 days;lieferbar ab 2031",
    "in": "in_stock;InStock;Auf Lager;disponível;pre-order;Unlimited;i lager;Sí",
    "5": "5;5,00;5 in stock;5 Stück;5+;>5",
    "0": "0;-2;0 pcs",
}


@pytest.mark.parametrize("expected", STOCKS)
def test_stock_in_words(expected):
    assert set(map(availability.plain, STOCKS[expected].split(";"))) == {expected}


@pytest.mark.parametrize(
    "text",
    [
        "id,title,image_link,availability\na,Tee,red.png,{}",
        "Handle,Title,Image Src,Variant Inventory Qty\na,Tee,red.png,{}",
        "SKU,Name,Images,Regular price,In stock?\na,Tee,red.png,5,{}",
        "sku,name,base_image,qty\na,Tee,red.png,{}",
        "Ref,Nom,Photo,Quantité\na,Tee,red.png,{}",
    ],
)
def test_in_every_export_a_stock_that_is_not_understood_is_out_and_named(shop, text):
    summary = shop.convert(shop.file("a.csv", text.format("uppselt")))
    assert "counts as sold out: 'uppselt'." in summary
    assert shop.column("stock") == {"a": "out"}
    assert "not understood" not in shop.convert(shop.file("a.csv", text.format("agotado")))
    assert shop.column("stock") == {"a": "out"}
