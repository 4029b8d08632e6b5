import collections
import csv
import io
import json
import shutil
import types

import numpy as np
import pytest

import jaxnor
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.questions import packed
from jaxnor.recommend.looks.templates import Template, Templates
from jaxnor.recommend.stylist import matching
from tests.support import cli


@pytest.fixture(scope="module")
def shop(outfits_run):
    return jaxnor.Recommender(outfits_run)


@pytest.fixture(scope="module")
def rows(looks_wardrobe):
    with (looks_wardrobe / "items.csv").open() as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def obeys_the_rules(given, added, rows):
    every = [rows[name] for name in (*given, *added)]
    return (
        len({row["gender"] for row in every} - {""}) <= 1
        and len({row["product"] for row in every}) == len(every)
        and all(rows[name]["stock"] != "0" for name in added)
    )


def templates(outfits, kinds):
    return Templates(types.SimpleNamespace(outfits=packed(outfits)), kinds)


KINDS = Kinds.of(["top", "bottom", "dress", "shoes", "bag", "shoes", "jewellery", "jewellery"])


def test_orders_do_not_say_what_an_outfit_is():
    around = templates([(0, 1)] * 300 + [(0, 1, 3, 6, 7)] * 100, KINDS).around
    assert around(["top"], KINDS.names) == [
        Template(("bottom", "shoes"), ("bag", "jewellery")),
        Template(("bottom", "shoes"), ("bag",)),
    ]
    assert around(["shoes"], []) == [Template(("top", "bottom")), Template(("dress",))]
    assert around(["dress"], []) == [Template(("shoes",))]
    assert around(["dress", "shoes"], ["bag"]) == [Template((), ("bag",))]


def test_stylists_outfits_add_templates():
    around = templates([(0, 1)] * 10 + [(0, 1, 3, 6, 7)] * 100, KINDS).around
    assert Template(("bottom", "shoes"), ("jewellery",) * 2) in around(["top"], KINDS.names)


def test_templates_for_a_shop_with_other_kinds():
    separates = templates([], Kinds.of(["top", "bottom"])).around
    assert separates(["shoes"], []) == [Template(("top", "bottom"))]
    assert separates(["dress"], []) == [Template(())]
    no_bottoms = templates([], Kinds.of(["top", "dress"])).around
    assert no_bottoms(["top"], []) == [Template(("bottom",))]
    own = Kinds.of(["kurta", "dupatta", "top", "bottom"])
    assert templates([(0, 1)] * 9, own).around(["kurta"], own.names) == [Template(("dupatta",))]
    assert Template(("top", "bottom"), ("dupatta",)) in templates([], own).around(
        ["kurta"], own.names
    )


def ids_of(look):
    return [item.id for item in look.items]


def kinds_of(look):
    return [item.kind for item in look.items]


def test_every_look_is_whole_and_has_no_clash(shop, rows):
    for anchor in list(rows)[::6]:
        looks = shop.complete(anchor, k=3)
        assert looks or looks.lacking
        for look in looks:
            kinds = set(kinds_of(look)) - {"outerwear", "bag", "shoes"}
            assert kinds in ({"top", "bottom"}, {"dress"})
            traits = shop.run.traits.of_pieces(shop.lookup.pieces(ids_of(look))[0])
            may_join = matching.may_join(traits[:, None], traits)
            assert may_join[np.triu_indices(len(traits), 1)].all()
        assert all(look.probability >= shop.run.config.decode.poor_below for look in looks[1:])


def test_no_bag_is_in_the_first_look_of_most_tops(shop, rows, monkeypatch):
    """Even one that the model likes far better than any other."""
    ranker = shop.search.ranker("bag")
    favourite = shop.search.index.numbers["bag-0002"]

    def fits(_, outfits, numbers):
        return np.tile(9.0 * (numbers == favourite), (len(outfits), 1))

    monkeypatch.setattr(ranker, "fits", fits)
    firsts = [look for x in rows if x.startswith("top") for look in shop.complete(x, k=1)]
    assert 0 < np.mean(["bag-0002" in ids_of(look) for look in firsts]) < 0.5


def test_a_redraw_gives_the_next_looks(shop):
    looks = shop.complete("bag-0002", k=6)
    assert len({frozenset(ids_of(look)) for look in looks}) == 6
    assert [*shop.complete("bag-0002", k=3), *shop.complete("bag-0002", k=3, draw=1)] == looks


def test_a_look_has_the_kinds_that_are_named(shop):
    for kinds in ("Top, bottom,shoes", ["bottom", "shoes"]):
        looks = shop.complete("top-0002", kinds=kinds, k=2)
        assert [kinds_of(look) for look in looks] == [["top", "bottom", "shoes"]] * 2


def test_the_cheapest_whole_look_is_found_and_none_below_it(shop, rows):
    def traits(names):
        return shop.run.traits.of_pieces(shop.lookup.pieces(names)[0])

    def cost(names):
        return sum(float(rows[name]["price"]) for name in names)

    dress = "dress-0003"
    shoes = [x for x in rows if rows[x]["kind"] == "shoes" and obeys_the_rules([dress], [x], rows)]
    least = min(cost([dress, x]) for x in shoes if matching.may_join(*traits([dress, x])))
    assert [cost(ids_of(x)) for x in shop.complete(dress, budget=least, k=1)] == [least]
    too_little = shop.complete(dress, budget=least - 0.5)
    assert (too_little, too_little.lacking) == ([], "shoes")
    costs = [cost(ids_of(look)) for look in shop.complete("bag-0002", budget=220)]
    assert 0 < max(costs) <= 220


def test_filters_that_leave_no_shoes_give_no_look_and_say_so(shop, outfits_run, capsys):
    where = ["type!=sandals", "type!=sneakers", "type!=heels", "type!=loafers", "type!=boots"]
    found = shop.complete("top-0002", where=where)
    assert (found, found.lacking) == ([], "shoes")
    flags = [x for condition in where for x in ("--where", condition)]
    status, out, err = cli(
        capsys, "complete", "--workdir", outfits_run, "--item", "top-0002", *flags
    )
    assert (status, out) == (0, "")
    assert "no whole look: it lacks shoes" in err


def test_a_shop_whose_shoes_are_sold_out_still_dresses_the_body(outfits_run, rows, tmp_path):
    shop = jaxnor.Recommender(shutil.copytree(outfits_run, tmp_path / "run"))
    shop.update({name: {"stock": 0} for name in rows if name.startswith("shoes")})
    [look] = shop.complete("top-0002", k=1)
    assert set(kinds_of(look)) - {"outerwear", "bag"} == {"top", "bottom"}
    shop.update({name: {"stock": 0} for name in rows if name.startswith("bottom")})
    assert shop.complete("top-0002").lacking == "bottom"


def test_a_shop_that_sells_only_prints_still_has_whole_looks(outfits_run, rows, tmp_path):
    shop = jaxnor.Recommender(shutil.copytree(outfits_run, tmp_path / "run"))
    shop.update({"top-0002": {"pattern": "striped"}})
    assert shop.complete("top-0002", where="pattern!=plain").lacking == "bottom"
    shop.update({name: {"pattern": "floral"} for name in rows})
    [look] = shop.complete("top-0002", k=1)
    assert kinds_of(look) == ["top", "bottom", "shoes"]  # No extra adds a further print.


def test_a_photo_of_a_kind_that_the_shop_does_not_sell_is_built_on(shop, looks_wardrobe):
    photo = ("jewellery", looks_wardrobe / "images" / "bag-0002.jpg")
    [look] = shop.complete([photo], k=1)
    assert kinds_of(look)[-1] == "jewellery"
    assert "shoes" in kinds_of(look)
    added = ids_of(look)[:-1]
    reasons = shop.explain_outfit(added, keep=[photo])
    [rated] = shop.score_outfits([added], keep=[photo])
    assert [reasons.score, rated.score] == pytest.approx([look.score] * 2, abs=1e-3)
    assert reasons.weakest in added


@pytest.mark.parametrize("given", [["shoes-0002"], ["bag-0002"], ["bag-0002", "shoes-0002"]])
def test_looks_hold_the_given_items_differ_and_score_as_outfits_do(shop, rows, given):
    looks = shop.complete(given, k=4)
    outfits = [[item.id for item in look.items] for look in looks]
    added = [[name for name in outfit if name not in given] for outfit in outfits]
    assert (len(looks), all(added), all(set(given) <= set(x) for x in outfits)) == (4, True, True)
    assert len({frozenset(x) for x in added}) == 4
    assert not set(added[0]) & set(added[1])
    assert all(obeys_the_rules(given, x, rows) for x in added)
    rated = shop.score_outfits([outfit[::-1] for outfit in outfits])
    assert [vars(x) for x in rated] == [
        pytest.approx({"score": x.score, "probability": x.probability}, abs=1e-4) for x in looks
    ]


def test_completing_a_kind_ranks_by_the_models_query_under_the_rules(shop, rows):
    given = ["top-0002", "bottom-0003"]
    own = shop.run.items
    shoes = np.flatnonzero(own.kinds.are("shoes"))
    every = own.items(np.arange(len(own)))
    outfits = packed([[own.numbers[x] for x in given]])
    [query] = shop.run.scorer.queries(
        every, outfits, shop.kinds.index("shoes"), shop.run.model.prior
    )
    scores = every.vector[shoes] @ query
    expected = {}
    for at in np.argsort(-scores):
        name = own.ids[shoes[at]]
        if obeys_the_rules(given, [*expected, name], rows) and float(rows[name]["price"]) < 70:
            expected[name] = scores[at]
    found = shop.complete([*given, "top-0002-M"], kind="Shoes", k=99, where="price<70")
    assert [(x.id, x.kind) for x in found] == [(name, "shoes") for name in expected] != []
    assert [x.score for x in found] == pytest.approx(list(expected.values()), abs=1e-4)


def test_a_top_gets_its_best_bottoms_by_the_score_of_the_pair(shop, rows):
    found = shop.recommend(top="top-0002", k=3)
    allowed = [
        x
        for x, row in rows.items()
        if row["kind"] == "bottom" and obeys_the_rules(["top-0002"], [x], rows)
    ]
    scores = dict(zip(allowed, shop.score([("top-0002", x) for x in allowed]), strict=True))
    assert found[0].id == max(scores, key=scores.get)
    assert [x.score for x in found] == pytest.approx([scores[x.id] for x in found], abs=1e-4)
    assert shop.explain("top-0002", found[0].id).score == pytest.approx(found[0].score, abs=1e-4)


def test_a_photo_is_taken_for_its_kind_and_scores_as_its_item(shop, looks_wardrobe):
    photo = looks_wardrobe / "images" / "bag-0002.jpg"
    by_id = shop.explain_outfit(["top-0002", "bag-0002"])
    for given in (photo, photo.read_bytes(), f"bag={photo}", ("bags", photo)):
        found = shop.explain_outfit(["top-0002", given])
        assert (found.items[1].kind, found.score) == ("bag", pytest.approx(by_id.score, abs=0.02))


def test_a_swap_improves_the_outfit_and_spares_what_is_kept(shop, rows):
    outfit = ["top-0002", "bottom-0009", "shoes-0015"]
    found = shop.swap_outfit(outfit[:1], keep=outfit[1:], change=1)
    tops = [
        x
        for x, row in rows.items()
        if row["kind"] == "top" and obeys_the_rules(outfit[1:], [x], rows)
    ]
    best = max(
        x.score
        for x in shop.score_outfits([[top, *outfit[1:]] for top in tops if top != outfit[0]])
    )
    assert (found.replaced, found.score_after) == (outfit[0], pytest.approx(best, abs=1e-4))
    assert found.probability_after > found.probability_before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda shop: shop.complete("top-0001", kind="hat"), "no kind 'hat'; its kinds are bag, "),
        (lambda shop: shop.complete([]), "at least one item"),
        (lambda shop: shop.complete([f"x{n}" for n in range(33)]), "at most 32 items"),
        (lambda shop: shop.complete("top-0001", k=101), "from 1 to 100"),
        (lambda shop: shop.complete("top-0001", draw=20), "draw must be from 0 to 19"),
        (lambda shop: shop.complete("top-0001", budget=float("nan")), "a number above 0"),
        (lambda shop: shop.complete("top-0001", kinds="top,hat"), "no kind 'hat'"),
        (lambda shop: shop.complete("top-0001", kinds="top"), "at least two"),
        (lambda shop: shop.complete("top-0001", kind="bag", budget=9), "for whole looks"),
        (lambda shop: shop.complete("top-0001", text="red"), "cannot read words"),
        (lambda shop: shop.score_outfits([["top-0001", "top-0001"]]), "two different items"),
        (lambda shop: shop.recommend(top="shoes-0001"), "is shoes, not a top"),
    ],
)
def test_a_request_that_cannot_be_answered_says_why(shop, call, message):
    with pytest.raises(jaxnor.InputError, match=message):
        call(shop)


def test_the_commands_print_what_python_returns(
    shop, outfits_run, looks_wardrobe, tmp_path, capsys
):
    def printed(command, *flags):
        status, out, err = cli(capsys, command, "--workdir", outfits_run, *flags)
        assert status == 0, err
        return out

    [look] = json.loads(printed("complete", "--item", "top-0001", "--k", 1, "--json"))
    assert look["items"] == [vars(item) for item in shop.complete("top-0001", k=1)[0].items]
    assert list(look) == ["items", "score", "probability", "sentence", "id", "rule"]
    other = shutil.copytree(looks_wardrobe, tmp_path / "other")
    with (other / "items.csv").open("a") as file:
        file.write("new,bag,images/bag-0002.jpg\n")
    table = tmp_path / "asked.csv"
    table.write_text("Item;Outfit\ntop-0002;b\nnew;a\nbag-0002;b\ntop-0002;a\n")
    scored = list(
        csv.DictReader(io.StringIO(printed("score", "--outfits", table, "--data", other)))
    )
    [expected] = shop.score_outfits([["top-0002", "bag-0002"]])
    assert [row.pop("outfit") for row in scored] == ["b", "a"]
    assert [{k: float(x) for k, x in row.items()} for row in scored] == [
        pytest.approx(vars(expected), abs=0.02)
    ] * 2
    status, _, err = cli(capsys, "score", "--workdir", outfits_run, "--outfits", table)
    assert (status, "the outfit 'a', from line 3: no item has the id 'new'" in err) == (2, True)
    first, _ = json.loads(printed("explain", "--outfits", table, "--data", other, "--json"))
    assert (first["outfit"], first["weakest"]) == (
        "b",
        shop.explain_outfit(["top-0002", "bag-0002"]).weakest,
    )


def test_no_exported_list_breaks_a_rule(shop, rows, tmp_path):
    shop.export(tmp_path / "all.csv", k=6)
    lists = collections.defaultdict(list)
    with (tmp_path / "all.csv").open() as file:
        for row in csv.DictReader(file):
            lists[row["query"]].append(row["id"])
    assert (lists.keys(), set(map(len, lists.values()))) == (rows.keys(), {6})
    assert all(obeys_the_rules([query], found, rows) for query, found in lists.items())
    assert not {rows[name]["kind"] for name in lists["dress-0001"]} & {"top", "bottom", "dress"}


def test_the_live_index_takes_changes_and_keeps_other_attributes(
    outfits_run, looks_wardrobe, tmp_path
):
    run = shutil.copytree(outfits_run, tmp_path / "run")
    shop, given = jaxnor.Recommender(run), "top-0002"
    first, second, third = (x.id for x in shop.complete(given, kind="bag", k=3))
    before = shop.lookup.piece(third)
    shop.remove([first])
    assert "2 with new attributes" in shop.update({second: {"Stock": 0}, third: {"price": 1}})
    (tmp_path / "new" / "Bags").mkdir(parents=True)
    shutil.copy(looks_wardrobe / "images" / f"{first}.jpg", tmp_path / "new" / "Bags" / "twin.jpg")
    assert "1 read" in shop.add(tmp_path / "new")
    again = jaxnor.Recommender(run)
    found = {x.id for x in again.complete(given, kind="bag", k=99)}
    assert ("Bags/twin" in found, found & {first, second}) == (True, set())
    assert [x.id for x in again.complete(given, kind="bag", where="price<2")] == [third]
    assert again.lookup.piece(third).attributes == before.attributes | {"price": "1.00"}
    assert json.loads((run / "live-index" / "index.json").read_text())["format_version"] == 3
    with pytest.raises(jaxnor.InputError, match="differ in margin"):
        shop.update({f"{third}-S": {"margin": 0}, f"{third}-M": {"margin": 4}})
