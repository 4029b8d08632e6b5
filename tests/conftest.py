"""Two simulated devices, checked axis names, and small runs that many tests share."""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ["HF_HUB_OFFLINE"] = "1"

import jaxtyping
import pytest

jaxtyping.install_import_hook("jaxnor.model", "beartype.beartype")

import jaxnor  # noqa: E402
from tests import support  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    os.environ["JAXNOR_CACHE"] = str(folder)
    return folder


@pytest.fixture(scope="session")
def wardrobe(tmp_path_factory):
    from jaxnor.data_pipeline.wardrobe import writing

    folder = tmp_path_factory.mktemp("data") / "wardrobe"
    writing.write(folder, items=240, pairs=700)
    return folder


@pytest.fixture(scope="session")
def run(wardrobe, tmp_path_factory):
    """A small NOR, trained until it has learned something."""
    folder = tmp_path_factory.mktemp("runs") / "my rün"
    settings = support.SMALL | {"train.epochs": 25, "train.patience": 25}
    jaxnor.train("nor", data=wardrobe, workdir=folder, overrides=settings)
    return folder


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return support.write_backbone(tmp_path_factory.mktemp("siglip"), "siglip")


@pytest.fixture(scope="session")
def plus_run(wardrobe, backbone, tmp_path_factory):
    """A small NOR+ on a catalogue without comments, so it learns from templates."""
    root = tmp_path_factory.mktemp("plus")
    data = support.copy_catalogue(wardrobe, root / "data", without="comments.csv")
    jaxnor.train(
        "nor_plus", data=data, workdir=root / "run", overrides=support.small_plus(backbone)
    )
    return root / "run"
