"""The small set model again, with synthetic shoppers who each keep to one colour."""

import datetime
import shutil

import numpy as np
import pytest

import jaxnor
from jaxnor.data_pipeline.files import tables
from tests import support

COLUMNS = ("shopper", "order", "date", "item")


def customer(number):
    return f"zq{number:03}@buyer.example"


def purchases(rows, shoppers=90, orders=5):
    """Four items in five are of the shopper's colour."""
    rng = np.random.default_rng(0)
    colours = sorted({row["colour"] for row in rows})
    lines = []
    for shopper in range(shoppers):
        is_liked = np.array([row["colour"] == colours[shopper % len(colours)] for row in rows])
        chances = 0.8 * is_liked / is_liked.sum() + 0.2 / len(rows)
        for order, day in enumerate(rng.integers(100, size=orders).tolist()):
            date = datetime.date(2026, 1, 1) + datetime.timedelta(day)
            bought = rng.choice(len(rows), rng.integers(1, 3), p=chances)
            lines += [
                (customer(shopper), f"{shopper}-{order}", date, rows[x]["id"]) for x in bought
            ]
    return lines


def train(root, backbone, **more):
    settings = support.small_outfits(backbone) | more
    return jaxnor.train("outfits", data=root / "data", workdir=root / "run", overrides=settings)


@pytest.fixture(scope="session")
def rows(looks_wardrobe):
    return {row["id"]: row for row in support.rows_of(looks_wardrobe / "items.csv")}


@pytest.fixture(scope="session")
def personal(once, outfits_run, looks_wardrobe, backbone, rows):
    """A folder with the catalogue in `data`, and the `run`."""

    def build(root):
        shutil.copytree(outfits_run, root / "run")
        support.copy_catalogue(looks_wardrobe, root / "data")
        tables.write(root / "data" / "purchases.csv", COLUMNS, purchases(list(rows.values())))
        train(root, backbone)

    return once("personal", build)


@pytest.fixture(scope="module")
def shop(personal):
    return jaxnor.Recommender(personal / "run")
