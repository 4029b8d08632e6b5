"""Random days, some of them killed, against a plain model of the shop."""

import contextlib
import copy
import dataclasses
import itertools
import random
from pathlib import Path
from unittest import mock

import pytest

import jaxnor
from jaxnor.jobs.recommender.trial import Trial
from tests.daily.conftest import SIZES


@dataclasses.dataclass
class Plain:
    """What the shop and its owner have said."""

    stock: dict
    prices: dict
    listed: set
    listed_before: set | None = None
    margins: dict = dataclasses.field(default_factory=dict)
    removed: set = dataclasses.field(default_factory=set)

    def shown(self):
        found = {}
        for name in self.listed - self.removed:
            sizes = [size for size in sorted(SIZES) if self.stock[f"{name}-{size}"]]
            price = min(self.prices[f"{name}-{size}"] for size in sizes or SIZES)
            found[name] = "|".join(sizes), f"{price}.00", self.margins.get(name, "")
        return found


@contextlib.contextmanager
def killed_at(step):
    """Nothing is renamed or deleted from that step on, so not even a `finally` tidies up."""
    steps = itertools.count()

    def mortal(call):
        def wrapped(path, *given, **named):
            if "/shop/" in str(path) and next(steps) >= step:
                raise KeyboardInterrupt
            return call(path, *given, **named)

        return wrapped

    with mock.patch.multiple(Path, replace=mortal(Path.replace), unlink=mortal(Path.unlink)):
        yield


class Days:
    """Each method changes the plain model, and returns the command that does the same."""

    def __init__(self, shop, seed):
        self.shop, self.rng = shop, random.Random(seed)
        self.plain = Plain(dict(shop.stock), dict(shop.prices), set(shop.kinds))
        self.asked = jaxnor.Recommender(shop.run)

    def some(self, count):
        return self.rng.sample(sorted(self.plain.listed), count)

    def vary(self, names):
        cells = {}
        for sku in (f"{name}-{size}" for name in names for size in SIZES):
            cells[sku] = {"stock": self.rng.choice([0, 0, 2]), "price": self.rng.randint(5, 99)}
            self.shop.stock[sku], self.shop.prices[sku] = cells[sku].values()
        return cells

    def export(self, **options):
        self.vary(self.some(8))
        without = self.some(self.rng.choice([0, 3]))
        plain, listed = self.plain, self.shop.kinds.keys() - without
        plain.listed_before = plain.listed_before if listed == plain.listed else plain.listed
        plain.listed = listed
        for sku in (f"{name}-{size}" for name in listed for size in SIZES):
            plain.stock[sku], plain.prices[sku] = self.shop.stock[sku], self.shop.prices[sku]
        return lambda: self.shop.night(without, **options)

    def cut_export(self):
        def refused():
            with pytest.raises(jaxnor.InputError, match="--confirm"):
                self.shop.night(list(self.shop.kinds)[::2])

        return refused

    def retraining(self):
        return self.export(orders=self.shop.orders(60))

    def sheet(self):
        cells = dict(self.rng.sample(sorted(self.vary(self.some(6)).items()), 14))
        for sku, row in cells.items():
            self.plain.stock[sku], self.plain.prices[sku] = row.values()
        return lambda: self.asked.update(cells)

    def correction(self):
        margins = {name: f"m{self.rng.random()}" for name in self.some(3)}
        self.plain.margins |= margins
        return lambda: self.asked.update({name: {"margin": x} for name, x in margins.items()})

    def removal(self):
        self.plain.removed |= set(names := self.some(2))
        return lambda: self.asked.remove(names)

    def restoration(self):
        self.plain.removed -= set(names := sorted(self.plain.removed)[:1] or self.some(1))
        return lambda: self.asked.restore(names)

    def index_rollback(self):
        if self.plain.listed_before:
            self.plain.listed, self.plain.listed_before = self.plain.listed_before, None
        return lambda: self.rollback("index")

    def model_rollback(self):
        return lambda: self.rollback("model")

    def rollback(self, what):
        try:
            jaxnor.rollback(self.shop.run, what)
        except jaxnor.InputError as error:
            assert "has no" in str(error)

    def check(self, *plains):
        """The index is as one of these says, and it offers what is on sale and nothing else."""
        asked = jaxnor.Recommender(self.shop.run)
        index = asked.search.index
        columns = "size", "price", "margin"
        rows = zip(index.ids, index.attribute_rows(), strict=True)
        found = {name: tuple(row.get(x, "") for x in columns) for name, row in rows}
        expected = [plain.shown() for plain in plains]
        # An export that was killed may have set the stock, and not yet brought items back.
        partly = {name: x for name, x in expected[-1].items() if name in expected[0]}
        assert found in [*expected, partly]
        for kind in ("bag", "shoes", "bottom"):
            offered = {each.id for each in asked.complete("top-0001", kind=kind, k=99)}
            assert offered == {x for x, (sizes, *_) in found.items() if sizes and kind in x}
        return asked.run.name


@pytest.mark.parametrize("seed", [0, 1])
def test_nothing_sold_out_is_offered_no_price_is_old_and_no_correction_is_lost(
    shop, seed, monkeypatch
):
    monkeypatch.setattr(Trial, "objections", [])  # So that the model does change.
    days = Days(shop, seed)
    usual = [days.sheet, days.correction, days.removal, days.restoration, days.index_rollback]
    steps = [*usual * 3, *[days.export] * 6, days.cut_export, days.model_rollback]
    days.rng.shuffle(steps)
    steps.insert(days.rng.randrange(steps.index(days.model_rollback) + 1), days.retraining)
    kills, models = 0, set()
    for step in steps:
        before = copy.deepcopy(days.plain)
        command = step()
        try:
            with killed_at(days.rng.choice([*range(30), *[999] * 10]) // (1 + (step in usual))):
                command()
        except KeyboardInterrupt:
            kills += 1
            days.check(before, days.plain)
            command()
        models.add(days.check(days.plain))
    assert (kills >= 5, models >= {"", "models/2"}) == (True, True)
    days.sheet()()
    assert not list((shop.run / "live-index").glob(".*.partial"))
