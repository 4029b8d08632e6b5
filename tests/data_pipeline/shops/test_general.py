"""Tables that no platform's reader knows by their columns."""

import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.shops.folder import platform_of
from tests import support

SHOWN = "title", "colour", "price", "stock", "size", "skus"
WIX = """handleId,fieldType,name,productImageUrl,collection,sku,price,surcharge,visible,\
discountMode,discountValue,inventory,cost,productOptionName1,productOptionDescription1,\
productOptionName2,productOptionDescription2
p1,Product,Tee,red.png;blue.png,Shirts;Women,,20,,true,PERCENT,10,,4,Color,#f00:Red;#00f:Blue,Size,S;M
p1,Variant,,,,R-S,,,true,,,3,,,#f00:Red,,S
p1,Variant,,,,R-M,,5,true,,,0,,,#f00:Red,,M
p1,Variant,,,,B-M,,5,true,,,InStock,,,#00f:Blue,,M
p1,Variant,,,,B-S,,,false,,,InStock,,,#00f:Blue,,S
p2,Product,Coat,coat.png,,C,99,,true,AMOUNT,9,OutOfStock,,,,,
p3,Product,Skirt,mug.png,,K,9,,false,,,InStock,,,,,
"""
SQUARESPACE = """Product ID [Non Editable],Variant ID [Non Editable],Product Type [Non Editable],\
Product Page,Product URL,Title,SKU,Option Name 1,Option Value 1,Price,Sale Price,On Sale,Stock,\
Categories,Visible,Hosted Image URLs
a1,v1,PHYSICAL,shop,tee,Tee,T-S,Size,S,20.00,0.00,No,2,/women/tops,Yes,red.png blue.png
,v2,,,,,T-M,Size,M,20.00,15.00,No,3,,,
a2,v3,PHYSICAL,shop,coat,Coat,C,,,99.00,80.00,Yes,Unlimited,,Yes,coat.png
a3,v4,PHYSICAL,shop,skirt,Skirt,K-S,Size,S,9,,No,1,,No,mug.png
,v5,,,,,K-M,Size,M,9,,No,1,,,
"""
ETSY = """TITLE,PRICE,CURRENCY_CODE,QUANTITY,IMAGE1,IMAGE2,VARIATION 1 TYPE,VARIATION 1 NAME,\
VARIATION 1 VALUES,SKU
Tee,20,EUR,4,red.png,mug.png,Size,Size,"S,M","T-S,T-M"
Vintage Coat,99,EUR,1,coat.png,,Size,Size,M,
Vintage Coat,80,EUR,1,blue.png,,Size,Size,L,
"""
OWN = """Unser Lager
Art.-Nr.;Bezeichnung;Farbe;Größe;Preis (€);Bestand;Bild;Geschlecht
1;Tee;Rot;S;1.019,90;2;red.png;Damen
2;Tee;Rot;M;19,90;0;red.png;Damen
3;Tee;Blau;M;19,90;1;blue.png;Damen
Summe;;;;;3;;
"""
TABLES = {
    "wix": (
        WIX,
        {
            "p1--blue": "Tee,blue,22.50,in,M,B-M",
            "p1--red": "Tee,red,18.00,3,S,R-M|R-S",
            "p2": "Coat,,90.00,out,,C",
        },
    ),
    "squarespace": (SQUARESPACE, {"a1": "Tee,,20.00,5,M|S,T-M|T-S", "a2": "Coat,,80.00,in,,C"}),
    "etsy": (
        ETSY,
        {
            "T-S": "Tee,,20.00,in,S|M,T-M|T-S",
            "vintage-coat": "Vintage Coat,,80.00,1,L,",
            "vintage-coat~coat-png": "Vintage Coat,,99.00,1,M,",
        },
    ),
    "own": (OWN, {"tee--blau": "Tee,blau,19.90,1,M,3", "tee--rot": "Tee,rot,1019.90,2,S,1|2"}),
    "like Magento's": (
        "sku,name,image,price,stock,status\na,Tee,red.png,5,0,\nb,Coat,coat.png,6,,Sold\n",
        {"a": "Tee,,5.00,out,,a", "b": "Coat,,6.00,out,,b"},
    ),
    "a feed": (
        "id,titel,bildlink,preis,sonderpreis,sale price effective date\n"
        "a,Tee,red.png,9,5,2001-01-01/2001-02-01\n",
        {"a": "Tee,,9.00,,,a"},
    ),
    "with parents": (
        "SKU,Parent SKU,Name,Size,Photo,Price,Qty\nT,,Tee,,red.png,5,\n1,T,,S,,,2\n2,T,,M,,6,1\n",
        {"T": "Tee,,5.00,3,M|S,1|2"},
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_any_product_table_is_read(shop, name):
    text, expected = TABLES[name]
    shop.convert(shop.file("a.csv", text))
    assert (shop.rows(*SHOWN), platform_of(shop.out)) == (expected, "products")


@pytest.mark.parametrize(
    ("text", "column", "cell"),
    [
        (SQUARESPACE, "link", "/shop/p/tee"),
        (SQUARESPACE, "gender", "women"),
        (ETSY, "currency", "EUR"),
        (OWN, "currency", "EUR"),
        (OWN, "gender", "women"),
    ],
)
def test_what_else_it_says(shop, text, column, cell):
    shop.convert(shop.file("a.csv", text))
    assert next(iter(shop.column(column).values())) == cell


WOOCOMMERCE = {
    "de": "ID,Typ,Artikelnummer,Name,Veröffentlicht,Sichtbarkeit im Katalog,"
    '"Datum, an dem Angebotspreis beginnt","Datum, an dem Angebotspreis endet",Vorrätig?,Lager,'
    "Lieferrückstande erlaubt?,Angebotspreis,Regulärer Preis,Kategorien,Bilder,"
    "Übergeordnetes Produkt,Upsells,Cross-Sells (Querverkäufe),Attribut 1 Name,Attribut 1 Wert(e),"
    "Attribut 2 Name,Attribut 2 Wert(e)",
    "es": "ID,Tipo,SKU,Nombre,Publicado,Visibilidad en el catálogo,"
    "Día en que empieza el precio rebajado,Día en que termina el precio rebajado,¿Existencias?,"
    "Inventario,¿Permitir reservas de productos agotados?,Precio rebajado,Precio normal,Categorías,"
    "Imágenes,Superior,Upsells,Ventas cruzadas,Nombre del atributo 1,Valor(es) del atributo 1,"
    "Nombre del atributo 2,Valor(es) del atributo 2",
    "fr": "ID,Type,UGS,Nom,Publié,Visibilité dans le catalogue,Date de début de promo,"
    "Date de fin de promo,En stock ?,Stock,Autoriser les commandes de produits en rupture ?,"
    "Tarif promo,Tarif régulier,Catégories,Images,Parent,Upsells,Ventes croisées,"
    "Nom de l\u2019attribut 1,Valeur(s) de l\u2019attribut 1,Nom de l\u2019attribut 2,"
    "Valeur(s) de l\u2019attribut 2",
}


@pytest.mark.parametrize("language", WOOCOMMERCE)
def test_woocommerce_in_another_language_gives_the_same_shop(shop, language):
    english = shop.export("woocommerce.csv")
    shop.convert(english)
    before = shop.table(), shop.outfits()
    header = english.read_text(encoding="utf-8").partition("\n")[0]
    shop.out = shop.root / "again"
    shop.convert(shop.export("woocommerce.csv", (header, WOOCOMMERCE[language])))
    assert (shop.table(), shop.outfits(), platform_of(shop.out)) == (*before, "woocommerce")


@pytest.mark.parametrize("language", ["Language", "Note"])
def test_translations_are_one_item(shop, language):
    export = shop.file(
        "a.csv",
        "ID,Type,SKU,Name,Regular price,Images,Parent,Attribute 1 name,Attribute 1 value(s),"
        f"{language}\n"
        "20,variable,T,Chemise,,red.png,,,,fr\n21,variation,T-R,Chemise,5,,id:20,Couleur,Rouge,fr\n"
        "10,variable,T,Shirt,,red.png,,,,en\n11,variation,T-R,Shirt,5,,id:10,Color,Red,en\n"
        "22,variation,,Chemise,5,,id:20,Couleur,Bleu,fr\n"
        "12,simple,C,Coat,9,coat.png,,,,en\n",
    )
    shop.convert(export, orders=shop.file("o.csv", "order,item name\n1,Chemise\n1,Coat\n"))
    assert shop.rows("title", "skus") == {"C": "Coat,C", "T--red": "Shirt,T-R"}
    assert list(shop.outfits().values()) == [{"C", "T--red"}]


def test_columns_that_it_cannot_tell_are_shown_and_once_named_are_remembered(shop, capsys):
    table = shop.file("a.csv", "Vörunúmer,Heiti,Mynd,Birgðir\na,Tee,red.png,0\nb,Coat,coat.png,2\n")
    status, _, said = support.cli(capsys, "import", "products", table, "--out", shop.out)
    assert (status, shop.out.exists()) == (2, False)
    assert "'heiti': 'Tee'\n  'mynd': 'red.png'" in said
    assert "Add --column title=NAME." in said
    shop.convert(table, columns={"Title": "HEITI", "sku": "Vörunúmer", "stock": "Birgðir"})
    assert "title='heiti'" in shop.convert(table)
    assert shop.rows("title", "stock") == {"a": "Tee,out", "b": "Coat,2"}
    table = shop.file("a.csv", "Vörunúmer,Heiti,Mynd\na,Tee,red.png\nb,Coat,coat.png\n")
    with pytest.raises(InputError, match=r"no column 'Birgðir' for stock.*--column stock="):
        shop.convert(table)
    assert "No column gives the stock" in shop.convert(table, columns={"stock": ""})


def test_a_named_column_takes_the_place_of_a_platforms_own(shop):
    export = shop.file("a.csv", "Handle,Title,Image Src,Short,For\na,Ava,red.png,Tee,Damen\n")
    shop.convert(export, columns={"title": "Short", "gender": "For"})
    assert shop.rows("title", "shop_title", "gender") == {"a": "Tee,Ava,women"}


def test_a_table_of_orders_is_not_shown_as_one_of_products(shop):
    with pytest.raises(InputError, match="orders go with --orders") as refusal:
        shop.convert(shop.file("a.csv", "Name,Email,SKU\nZoe,zoe@example.org,a\n"))
    assert "zoe" not in str(refusal.value).lower()


def test_a_status_that_is_not_understood_is_refused_until_it_is_named(shop):
    table = shop.file("a.csv", "sku,name,photo,status\na,Tee,red.png,Bestseller\n")
    with pytest.raises(InputError, match=r"line 2: 'Bestseller'.*--column label=NAME"):
        shop.convert(table)
    shop.convert(table, columns={"label": "Status"})
    assert shop.column("label") == {"a": "Bestseller"}


def test_rows_that_nothing_tells_apart_must_agree(shop):
    with pytest.raises(InputError, match="line 3: 'a' is on an earlier row with another stock"):
        shop.convert(shop.file("a.csv", "sku,name,photo,qty\na,Tee,red.png,0\na,Tee,red.png,4\n"))


def test_a_summary_is_printed_where_only_ascii_can_be(shop, monkeypatch):
    from jaxnor import main
    from jaxnor.cli import stocking

    monkeypatch.setattr(stocking, "_sights", None)
    table = shop.file("a.csv", "Größe,Name,Bild\nS,Tee,red.png\n")
    with (shop.root / "said").open("w", encoding="ascii") as file, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", file)
        assert main.main(["import", "products", str(table), "--out", str(shop.out)]) == 0
    assert r"size='gr\xf6\xdfe'" in (shop.root / "said").read_text()


@pytest.mark.parametrize(
    "names",
    ["Cena netto,Cena brutto", "Price tax excluded,Price tax included", "Prix HT,Prijs incl. BTW"],
)
def test_the_price_is_the_one_with_tax(shop, names):
    summary = shop.convert(shop.file("a.csv", f"Name,Image,{names}\nTee,red.png,10,12"))
    assert list(shop.column("price").values()) == ["12.00"] and "No price" not in summary


def test_a_price_or_a_stock_that_is_not_found_is_asked_for(shop):
    summary = shop.convert(shop.file("a.csv", "Name,Image,Verð,Birgðir\nTee,red.png,10,0"))
    assert "--column price=NAME" in summary and "so all is on sale" in summary
