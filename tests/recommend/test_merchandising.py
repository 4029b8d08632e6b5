"""The merchandiser's rules, against a plain reading of them."""

import itertools
import json
import random
import shutil

import pytest

import jaxnor
from jaxnor.data_pipeline.errors import InputError
from jaxnor.storage import rulebook
from jaxnor.storage.run_folder import RunFolder
from tests import support


@pytest.fixture(scope="module")
def loaded(outfits_run, tmp_path_factory):
    return jaxnor.Recommender(shutil.copytree(outfits_run, tmp_path_factory.mktemp("a") / "b/run"))


@pytest.fixture(scope="module")
def cells(looks_wardrobe):
    return {row["id"]: row for row in support.rows_of(looks_wardrobe / "items.csv")}


@pytest.fixture
def under(loaded):
    """The shop under rules, each a sort and its fields."""

    def heeding(*rules):
        lines = []
        for sort, fields in rules:
            lines += [f"[[{sort}]]", *(f"{key} = {json.dumps(x)}" for key, x in fields.items())]
        loaded.rulebook.path.write_text("\n".join(lines))
        return loaded.with_rules()

    yield heeding
    loaded.rulebook.path.unlink(missing_ok=True)


def ids(found):
    return [each.id for each in found]


def exported(shop, folder, **options):
    shop.export(folder / "all.csv", **options)
    rows = support.rows_of(folder / "all.csv")
    by_query = itertools.groupby(rows, lambda row: row["query"])
    return {query: [row["id"] for row in its] for query, its in by_query}


@pytest.mark.parametrize("seed", range(4))
def test_no_answer_breaks_a_rule(loaded, under, cells, seed, tmp_path):
    rng = random.Random(seed)

    def condition():
        name = rng.choice(["colour", "type", "product", "id"])
        return name, cells[rng.choice(list(cells))][name]

    def meets(name, *conditions):
        return all(cells[name][column] == value for column, value in conditions)

    # Rules on what would otherwise be shown, so that each has something to prevent.
    anchors = rng.sample(sorted(cells), 4)
    free = {name: [ids(x.items) for x in loaded.complete(name, k=3)] for name in anchors}
    shown = [look for looks in free.values() for look in looks]
    added = [name for look in shown for name in look if name not in anchors]
    blocked = [condition(), ("id", rng.choice(added))]
    pairs = [rng.sample(look, 2) for look in rng.sample(shown, 3)]
    apart = [
        [(x, cells[name][x]) for name in pair]
        for pair, x in zip(pairs, ["colour", "type", "id"], strict=True)
    ]
    rejected = [set(looks[0]) for looks in free.values()]
    rejected.append({anchors[0], rng.choice(added)})
    rules = [
        *(("block", {"where": "=".join(x)}) for x in blocked),
        *(("never_together", {"one": "=".join(a), "other": "=".join(b)}) for a, b in apart),
        *(("look", {"items": look, "verdict": "approved"}) for look in shown),
        *(("look", {"items": sorted(look), "verdict": "rejected"}) for look in rejected),
        *(("pin", {"anchor": name, "piece": rng.choice(added)}) for name in anchors),
        ("boost", {"where": "=".join(blocked[0]), "by": 10}),
        ("boost", {"where": "=".join(apart[0][0]), "by": 5}),
        ("bury", {"where": "=".join(condition())}),
    ]
    shop = under(*rules)
    checked = []

    def check(given, new):
        checked.append(new)
        for name in new:
            assert cells[name]["stock"] != "0" and not any(meets(name, x) for x in blocked)
            for other in {*given, *new} - {name}:
                for a, b in [*apart, *map(reversed, apart)]:
                    assert not (meets(name, a) and meets(other, b))
        assert not any(look <= {*given, *new} and not look <= {*given} for look in rejected)

    for name in anchors:
        for options in ({}, {"draw": 1}, {"budget": 300}, {"kinds": "shoes,bag"}):
            for look in shop.complete(name, k=3, **options):
                check([name], set(ids(look.items)) - {name})
        for look in shop.showcase(name).looks:
            check([name], set(ids(look.items)) - {name})
        for found in shop.similar(name):
            check([], [found.id])
        history = rng.sample(added, 3)
        for look in shop.complete(name, k=2, history=history):
            check([name], set(ids(look.items)) - {name})
            assert not set(ids(look.items)) & set(history)
        scores = dict(zip(cells, shop.rank(list(cells), items=name), strict=True))
        for other in (x for x in cells if scores[x] > -1000 and x != name):
            check([name], [other])
    own = {*anchors, *shown[0], *pairs[0], *pairs[2]}
    found = shop.wardrobe(sorted(own), k=6, history=rng.sample(added, 3))
    for look in [*found.looks, *(found.to_buy.looks if found.to_buy else ())]:
        worn = set(ids(look.items))
        check(worn & own, worn - own)
        assert not any(x <= worn for x in rejected)
        for one, other in itertools.permutations(worn, 2):
            assert not any(meets(one, a) and meets(other, b) for a, b in apart)
    for look in shown[::3]:
        last, *rest = look
        for found in shop.complete(rest, kind=cells[last]["kind"], k=30):
            check(rest, [found.id])
        if swap := shop.swap_outfit(look, change=1):
            check(set(look) - {swap.replaced}, [swap.id])
        reasons = shop.explain_outfit(look)
        if reasons.replacement:
            check(set(look) - {reasons.weakest}, [reasons.replacement.id])
        for precedent in reasons.precedents:
            check([], ids(precedent.items))
    for query, partners in exported(shop, tmp_path, k=30).items():
        for partner in partners:
            check([query], [partner])
    assert sum(len(new) > 1 for new in checked) > 20


def test_a_boost_lifts_and_a_buried_item_comes_last(loaded, under, cells, tmp_path):
    def order(shop):
        return ids(shop.complete("top-0002", kind="bag", k=15))

    def in_looks(shop):
        return [x.id for look in shop.complete("top-0002", k=2) for x in look.items]

    plain = order(loaded)
    boosted = under(("boost", {"where": f"id={plain[4]}", "by": 10}))
    assert order(boosted) == [plain[4], *plain[:4], *plain[5:]]
    assert next(x for x in exported(boosted, tmp_path)["top-0002"] if "bag" in x) == plain[4]
    product = cells[plain[0]]["product"]
    both = {"where": f"product={product}"}
    buried = order(under(("bury", both), ("boost", both)))
    assert buried[:-1] == plain[1:] and cells[buried[-1]]["product"] == product

    [shoes, other] = [name for name in in_looks(loaded) if "shoes" in name]
    assert shoes not in in_looks(under(("bury", {"where": f"id={shoes}"})))
    lifted = in_looks(under(("boost", {"where": f"id={other}", "by": 6})))
    assert next(name for name in lifted if "shoes" in name) == other


def test_a_pinned_piece_is_in_every_look_while_it_may_be(loaded, under, cells, tmp_path):
    worst = loaded.complete("top-0002", kind="shoes", k=30)[-1]
    shop = under(
        ("pin", {"anchor": "top-1", "piece": "shoes-0017"}),  # It is sold out.
        ("pin", {"anchor": "top-1", "piece": f"{worst.id}-M"}),
    )
    for anchor in ("top-0002", "top-0003"):  # The product's two colourways.
        looks = shop.complete(anchor, k=3)
        assert {(x.id, y.rule) for y in looks for x in y.items if x.kind == "shoes"} == {
            (worst.id, "pinned")
        }
    [first] = shop.complete("top-0002", kind="shoes", k=1)
    assert (first.id, first.score) == (worst.id, pytest.approx(worst.score, abs=1e-4))
    assert next(x for x in exported(shop, tmp_path)["top-0002"] if "shoes" in x) == worst.id
    for options in ({"where": f"id!={worst.id}"}, {"kinds": "bottom"}):
        looks = shop.complete("top-0002", **options)
        assert looks and not any(worst.id in ids(look.items) for look in looks)
    assert all(x.rule is None for x in shop.complete(["top-0002", "shoes-0002"]))


def test_an_approved_look_comes_first_once_for_each_of_its_items(loaded, under):
    chosen = ["top-0002", "bottom-0004", "shoes-0008"]
    shop = under(
        ("look", {"items": ["top-0002", "bottom-0017"], "verdict": "approved"}),  # Sold out.
        ("look", {"items": chosen, "verdict": "rejected"}),
        ("look", {"items": chosen[::-1], "verdict": "Approved"}),
    )
    for given in (chosen[:1], chosen[1:]):
        first, *others = shop.complete(given, k=2) + shop.complete(given, k=2, draw=1)
        assert (ids(first.items), first.rule) == (chosen, "approved")
        assert first.score == pytest.approx(loaded.score_outfits([chosen])[0].score, abs=1e-4)
        assert ids(others) == [x for x in ids(loaded.complete(given, k=4)) if x != first.id][:3]
    assert not any(x.rule for x in shop.complete(chosen[0], where="id!=shoes-0008"))
    assert not any(x.rule for x in shop.complete(chosen[0], budget=20))


def test_a_photo_is_kept_apart_too_and_lookalikes_are_not(under, looks_wardrobe, cells):
    shop = under(("never_together", {"one": "kind=Tops", "other": ["kind=top|bag", "price>0"]}))
    photo = ("top", (looks_wardrobe / "images/top-0003.jpg").read_bytes())
    assert shop.complete([photo], kind="bag") == [] != shop.complete([photo], kind="shoes")
    assert len(shop.similar("top-0002", k=3)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[block]]\nwhere = colour=red", r"not TOML.*line 2"),
        ('[[blok]]\nwhere = "a=b"', "'blok' is not one of shop, block"),
        ('[[bury]]\nwhere = "id=a"\n[[bury]]\nwhere = []', r"\[\[bury\]\] number 2: where must be"),
        ('[[block]]\nwhere = "color=red"', "number 1: the items have no attribute 'color'"),
        ('[[block]]\nwhere = "price<cheap"', "needs a plain number"),
        ('[[block]]\nwhere = "red"', "a filter needs"),
        ('[[boost]]\nwhere = "id=a"\nby = nan', "by must be a number above 0"),
        ('[[pin]]\nanchor = "a"', "it lacks piece"),
        ('[[look]]\nitems = ["a", "a"]\nverdict = "approved"', "from 2 to 32 items"),
        ('[[look]]\nitems = ["a", "b"]\nverdict = "yes"', '"approved" or "rejected"'),
        ('block = "colour=red"', "it needs a table with where"),
        ('[shop]\naddress = "javascript:1"', r"\[shop\]: the address must be"),
        ('[shop]\ncurrency = "€"', "three letters"),
    ],
)
def test_a_mistake_is_refused_with_its_place(loaded, under, text, message):
    loaded.rulebook.path.write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"rules\.toml: .*{message}"):
        loaded.with_rules()


def test_rules_are_read_as_people_type_them_and_a_verdict_keeps_their_text(loaded, under, capsys):
    typed = '\ufeff# Ours.\r\n[Block]\r\nWhere = " Colour = RED "\r\n[[never-together]]\r\n'
    typed += "one = 'id=TOP-1'\r\nother = 'id=socks'"
    path = loaded.rulebook.path
    path.write_bytes(typed.encode())
    assert rulebook.add_verdict(loaded.run.shop, ['a "b"\n', "é😀"], "rejected")
    assert not rulebook.add_verdict(loaded.run.shop, ["é😀", 'a "b"\n'], "rejected")
    assert path.read_bytes().startswith(typed.encode())
    status, out, err = support.cli(capsys, "rules", "--workdir", path.parent)
    red = sum(row.get("colour") == "red" for row in loaded.search.index.attribute_rows())
    assert (status, out.splitlines()[1:3]) == (
        0,
        [
            f"  block: Colour = RED ({red} items)",
            "  never_together: id=TOP-1 (2 items), id=socks (0 items)",
        ],
    )
    assert "match no item:\n  [[never_together]] number 1" in err


def test_rules_lie_with_the_catalogue_and_follow_a_run_that_is_moved(outfits_run, tmp_path):
    run = RunFolder(tmp_path / "here/shop")
    run.path.mkdir(parents=True)
    shutil.copy(outfits_run / "run.json", run.path)
    (tmp_path / "data").mkdir()
    run.update(catalogue=run.relative(tmp_path / "data"))
    assert rulebook.path_of(run) == tmp_path / "data/rules.toml"
    (beside := tmp_path / "here/shop-catalogue").mkdir()
    (beside / "rules.toml").write_text('[[block]]\nwhere = "id=a"')
    [rule] = rulebook.read(run).rules
    moved = RunFolder(shutil.copytree(run.path, tmp_path / "far/away/shop"))
    assert rulebook.read(moved).rules == (rule,)
    rulebook.add_verdict(moved, ["a", "b"], "rejected")
    assert len(rulebook.parsed((moved.path / "rules.toml").read_bytes(), moved.path).rules) == 2
    (run.path / "rules.toml").touch()
    with pytest.raises(InputError, match="keep one file"):
        rulebook.read(run)
