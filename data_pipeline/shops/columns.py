"""The usual names of a product table's columns, and the role that each plays."""
# ruff: noqa: RUF001

import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from ..errors import InputError, listing
from ..files.spelling import bare
from .rows import key

# The likelier names come first. They are compared as `bare` spells them.
_NAMES = {
    "title": """title, product title, product name, item name, item title, name, post title, titel,
        artikelname, produktname, artikelbezeichnung, bezeichnung, titre, nom du produit, nom,
        désignation, libellé, título, nombre del producto, nombre, titolo, nome prodotto,
        nome do produto, nome, productnaam, naam, produktnamn, namn, produktnavn, navn, nimi,
        tuotenimi, nazwa produktu, nazwa, tytuł, název, názov, név, nume, όνομα, название, имя,
        назва, ürün adı, isim, item, artikel, produkt, produit, producto, prodotto, produto""",
    "image": """image, images, image link, image url, image urls, image src, main image,
        product image, product image url, hosted image urls, featured image, image 1, image url 1,
        picture, pictures, picture url, photo, photos, photo url, photo 1, img, media, thumbnail,
        bild, bilder, bild url, bildlink, bild 1, artikelbild, produktbild, foto, fotos, foto 1,
        imagen, imágenes, url imagen, immagine, immagini, imagem, imagens, afbeelding,
        afbeeldingen, billede, billeder, bilde, kuva, kuvat, zdjęcie, zdjęcia, obrazki, obrázek,
        lien image, enlace imagen, link immagine, obrázky, kép,
        képek, imagine, imagini, εικόνες, изображения, изображение, фото,
        зображення, görsel, görseller""",
    "sku": """sku, variant sku, product sku, item sku, sku code, seller sku, article number,
        item number, item no, product code, item code, reference, ref, code, artikelnummer,
        artikelnr, art nr, bestellnummer, ugs, référence produit, referencia, código, codice,
        codice articolo, cod, referência, varenummer, tuotetunnus, kod, katalogové číslo, kód,
        cikkszám, κωδικός, артикул, stok kodu""",
    "id": "id, item id, listing id, variant id, identyfikator, azonosító, kimlik",
    "product": """product, handle, handle id, url handle, product id, item group id, group id,
        parent code, style code, style number, style id, model number, modellnummer,
        hauptartikelnummer, artikelgruppen id, identifiant groupe""",
    "parent": """parent, parent sku, parent id, übergeordnetes produkt, übergeordnet, vaterartikel,
        superior, padre, genitore, ascendente, pai, hoofd, hoofdproduct, överordnad, forælder,
        forelder, nadrzędny, nadřazené, szülő, părinte, родительский, ebeveyn""",
    "type": """field type, row type, type, product type, typ, tipo, tyyppi, rodzaj, típus, tip,
        τύπος, тип, tür, produkttyp, type de produit, tipo de producto""",
    "category": """category, categories, product category, collection, collections, section,
        kategorie, kategorien, warengruppe, catégorie, catégories, categoría, categorías,
        categorie, categorieën, kategori, kategorier, kategoria, osastot, kategóriák, categorii,
        κατηγορίες, категория, категории, категорії, kategoriler""",
    "subcategory": """subcategory, unterkategorie, sous-catégorie, subcategoría, sottocategoria,
        subcategorie, podkategoria""",
    "tags": """tags, tag, keywords, schlagwörter, schlagworte, étiquettes, etiquetas, etiketter,
        tagi, štítky, címkék, метки""",
    "price": """price, regular price, retail price, selling price, unit price, variant price,
        preis, regulärer preis, verkaufspreis, vk, vk preis, bruttopreis, prix, tarif régulier,
        prix ttc, prix de vente, tarif, precio, precio normal, pvp, prezzo, prezzo di listino,
        preço, preço normal, prijs, reguliere prijs, normale prijs, verkoopprijs, pris,
        ordinarie pris, normalpris, hinta, normaali hinta, cena, běžná cena, ár, normál ár, preț,
        preț obișnuit, τιμή, κανονική τιμή, цена, базовая цена, ціна, fiyat, normal fiyat""",
    "sale_price": """sale price, special price, discounted price, offer price, angebotspreis,
        sonderpreis, aktionspreis, tarif promo, prix promo, prix soldé, precio rebajado,
        precio de oferta, prezzo in offerta, prezzo scontato, preço promocional, actieprijs,
        aanbiedingsprijs, reapris, tilbudspris, alennushinta, cena promocyjna, cena po slevě,
        akciós ár, preț promoțional, акционная цена, indirimli fiyat""",
    "sale_start": """sale start, date sale price starts, datum an dem angebotspreis beginnt,
        date de début de promo, día en que empieza el precio rebajado,
        data di partenza del prezzo in saldo, data de preço promocional começa em,
        startdatum actieprijs""",
    "sale_end": """sale end, date sale price ends, datum an dem angebotspreis endet,
        date de fin de promo, día en que termina el precio rebajado,
        data in cui termina l'offerta, data de preço promocional termina em,
        einddatum actieprijs""",
    "sale_period": "sale price effective date",
    "on_sale": "on sale",
    "surcharge": "surcharge",
    "discount": "discount value",
    "discount_mode": "discount mode",
    "currency": "currency, currency code, währung, devise, moneda, valuta, moeda, waluta, měna",
    "stock": """stock, qty, quantity, stock quantity, stock qty, stock level, inventory,
        inventory quantity, variant inventory qty, quantity to sell on facebook, on hand,
        bestand, lagerbestand, lagermenge, lager, stock disponible, quantité en stock,
        menge, anzahl, quantité, inventario, existencias, cantidad, unidades, magazzino, giacenza,
        quantità, estoque, quantidade, voorraad, aantal, lagersaldo, antal, antall, varasto,
        stan magazynowy, stan, ilość, sklad, množství, készlet, stoc, απόθεμα, запасы, остаток,
        количество, stok""",
    "availability": """availability, in stock, is in stock, stock status, available, vorrätig,
        verfügbarkeit, verfügbar, lieferbar, auf lager, lagerstatus, en stock, disponibilité,
        disponible, en inventario, disponibilidad, disponibilità, disponibile, em estoque,
        em stock, disponibilidade, op voorraad, beschikbaarheid, i lager, på lager, varastossa,
        w magazynie, dostępność, skladem, dostupnost, raktáron, în stoc, в наличии, наличие,
        stokta""",
    "backorders": """backorders, backorders allowed, lieferrückstande erlaubt,
        autoriser les commandes de produits en rupture, permitir reservas de productos agotados,
        nabestellingen toestaan""",
    "published": """published, visible, active, enabled, online, status, veröffentlicht, aktiv,
        sichtbar, publié, actif, statut, publicado, activo, pubblicato, attivo, ativo,
        gepubliceerd, actief, publicerad, udgivet, publisert, julkaistu, opublikowany,
        opublikowano, publikováno, közzétéve, publicat, опубликован, yayımlanmış""",
    "visibility": """visibility, visibility in catalog, sichtbarkeit im katalog,
        katalogsichtbarkeit, visibilité dans le catalogue, visibilidad en el catálogo,
        visibilità nel catalogo, visibilidade no catálogo, zichtbaarheid in catalogus""",
    "link": """link, url, product url, product link, page url, permalink, produktlink, lien, enlace,
        externe url, url externe, url externa""",
    "page": "product page",
    "related": """related, related skus, cross-sells, querverkäufe, ventes croisées,
        ventas cruzadas, cross-sell, venda cruzada, vendas cruzadas""",
    "language": "language, lang, sprache, langue, idioma, lingua, taal, språk, język",
    "description": """description, body, beschreibung, descripción, descrizione, descrição,
        beschrijving, omschrijving, beskrivning, beskrivelse, kuvaus, opis, popis, leírás,
        descriere, описание, açıklama""",
    "size": """size, sizes, größe, groesse, taille, pointure, talla, taglia, tamanho, maat, storlek,
        størrelse, koko, rozmiar, velikost, veľkosť, méret, mărime, μέγεθος, размер, розмір,
        beden""",
    "colour": """colour, color, colours, colors, color pattern, farbe, couleur, coloris, colore,
        colori, cor, kleur, färg, farve, farge, väri, kolor, barva, farba, szín, culoare, χρώμα,
        цвет, колір, renk, カラー, 色, 颜色, 색상""",
    "gender": """gender, target gender, sex, department, geschlecht, zielgruppe, genre, sexe,
        género, sexo, genere, sesso, geslacht, kön, køn, kjønn, sukupuoli, płeć, pohlaví, пол,
        cinsiyet""",
    "age": "age, age group, altersgruppe, tranche d'âge, edad, età, leeftijdsgroep",
    "pattern": "pattern, print, muster, motif, estampado, fantasia, patroon",
    "material": """material, materials, fabric, matière, tissu, materiale, tessuto, tejido,
        materiaal, materiał""",
    "brand": """brand, brands, vendor, manufacturer, marke, marken, hersteller, marque, marques,
        marca, marcas, merk, varumärke, marka, značka""",
    "style": "style, style general, style bottom, style bags",
    "fit": "fit",
    "occasion": "occasion, dress occasion, activity",
    "season": "season, climate, saison, temporada, stagione",
}
ROLES = tuple(_NAMES)
ATTRIBUTES = ROLES[ROLES.index("colour") :]  # Those that describe the garment.
OF_ORDERS = "orders."  # How the role of an order file's column begins.
# How `renamed` begins the name of a column that the owner asked for, of one whose place another
# took, and of one that its platform keeps to itself.
ASKED_FOR = "asked_for_"
DISPLACED = "shop_"
INTERNAL = "internal_"

_RANKED = {role: [bare(name) for name in names.split(",")] for role, names in _NAMES.items()}
_ROLE_OF = {name: role for role, names in _RANKED.items() for name in names}
_ROLE_OF["¿existencias?"] = "availability"  # WooCommerce's. Without the marks it is a quantity.
_TAX = "(tax|vat|mwst|ust|iva|btw|moms|mva|dph|tva)"
_GROSS = rf" (brutto|gross|ttc|(in[ck]l?\.?|including|with|con|com|z|s) {_TAX}|{_TAX} incl\w*)\.?$"
_NET = rf" (netto|net|ht|(ex[ck]?l?\.?|excluding|zzgl\.?|sin|sem|bez) {_TAX}|{_TAX} e[sx]cl\w*)\.?$"
_OPTION = re.compile(r"att?r[iy]but|option|opcion|opzione|variation|eigenschap|vlastnost|атрибут")
_OPTION_PARTS = {
    "value_s": "val|wert|waarde|varde|værdi|verdi|wartosc|hodnot|description|значен",
    "name": "nam|nom|naam|navn|nazwa|nazev|имя|назван",
}

Chosen = Mapping[str, str]  # A column's name by its role, from `--column`.
Renamed = dict[str, str]  # A reader's name for a column, by the table's own in lower case.


@functools.lru_cache(4096)
def role_of(name: str) -> str:
    """The role that a column of this name usually has, or a blank."""
    return _ROLE_OF.get(name) or _ROLE_OF.get(bare(name)) or _ROLE_OF.get(_unbracketed(name), "")


def _unbracketed(name: str) -> str:
    """As in "Price (EUR)", "Product ID [Non Editable]" and "Cena brutto"."""
    return bare(re.sub(rf"[(\[].*[)\]]| (eur|usd|gbp|chf)$|{_GROSS}|{_NET}", "", name))


def parsed(flags: Iterable[str]) -> dict[str, str]:
    """From texts such as "title=Artikelname"."""
    found = {}
    for role, has_name, name in (flag.partition("=") for flag in flags):
        if not (has_name and key(role)):
            raise InputError(
                f"write --column as ROLE=NAME, such as title=Artikelname, not {role!r}"
            )
        found[role] = name
    return found


def tidied(chosen: Chosen) -> dict[str, str]:
    """Each role in its one spelling, so "Picture" is "image". Any other is an attribute's name."""

    def spelled(role: str) -> str:
        if role.strip().lower().startswith(OF_ORDERS):
            return OF_ORDERS + key(role.partition(".")[2])
        return key(role) if key(role) in ROLES else role_of(role) or key(role)

    return {spelled(role): name.strip() for role, name in chosen.items()}


def named(names: Sequence[str], wanted: str) -> str | None:
    """The column that the owner means, however they typed it."""
    for spelled in (str.lower, key, bare):
        if found := [name for name in names if name and spelled(name) == spelled(wanted)]:
            return found[0]
    return None


def renamed(
    names: Sequence[str], own: Mapping[str, str], read: re.Pattern[str], chosen: Chosen
) -> Renamed:
    """What a reader must call a table's columns.

    `own` has the reader's names for each role, between bars, and `read` matches all that it knows.
    A role that the table lacks under those names goes to the likeliest of the other columns.
    """
    found = {name: INTERNAL + key(name) for name in names if re.match(r"meta: ?_", name)}
    for role, wanted in chosen.items():
        targets = own.get(role, role if role in ATTRIBUTES else ASKED_FOR + role).split("|")
        rivals = (x for x in names if key(x) in targets or role_of(x) == role in ATTRIBUTES)
        found = {name: DISPLACED + key(name) for name in rivals} | found
        if name := named(names, wanted):
            found[name] = targets[0]
    present = {key(name) for name in names if name not in found}
    free = [name for name in names if name and name not in found and not read.fullmatch(key(name))]
    for role, targets in ((role, its.split("|")) for role, its in own.items()):
        fitting = [name for name in free if role_of(name) == role]
        if fitting and role not in chosen and present.isdisjoint(targets):
            found[min(fitting, key=functools.partial(_rank, role))] = targets[0]
    if read.fullmatch("attribute_1_name"):
        found |= {name: option for name in free if (option := _option(name))}
    return found


def _rank(role: str, name: str) -> tuple[int, bool, str]:
    """Shoppers see the price with its tax."""
    ranked = _RANKED[role]
    place = ranked.index(bare(name)) if bare(name) in ranked else len(ranked)
    return place, bool(re.search(_NET, name)), name


def _option(name: str) -> str:
    """WooCommerce's English name for "Nombre del atributo 1" or "Option Value 2", or a blank."""
    numbers = re.findall(r"\d+", name)
    if len(numbers) != 1 or not _OPTION.search(bare(name)) or re.search("defa|defe", bare(name)):
        return ""
    parts = (part for part, said in _OPTION_PARTS.items() if re.search(said, bare(name)))
    return next((f"attribute_{numbers[0]}_{part}" for part in parts), "")


def samples(rows: Sequence[Mapping[str, str]], names: Sequence[str]) -> str:
    """For a message: each column with the first thing in it."""
    firsts = {x: next((row[x] for row in rows if row.get(x)), "") for x in names if x}
    lines = [f"{name[:40]!r}: {cell[:60]!r}" for name, cell in firsts.items() if cell]
    return "".join(listing([line]) for line in lines[:100])
