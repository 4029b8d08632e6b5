"""How the default job makes its features, and what it leaves in the cache."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import jaxnor
from jaxnor.data_pipeline.files import pictures
from jaxnor.jobs.recommender.model_fit import batch_size_for
from jaxnor.pretrained import recipe
from jaxnor.pretrained.recipe import Recipe
from jaxnor.storage.run_folder import RunFolder
from tests import support


@pytest.fixture
def train(looks_wardrobe, backbone, tmp_path, monkeypatch, no_evaluation):
    monkeypatch.setenv("JAXNOR_CACHE", str(tmp_path / "cache"))

    def run(name, more=None, data=looks_wardrobe, **options):
        settings = support.small_outfits(backbone) | {"train.epochs": 1} | (more or {})
        jaxnor.train("outfits", data=data, workdir=tmp_path / name, overrides=settings, **options)
        return jaxnor.Recommender(tmp_path / name)

    return run


def test_a_second_run_opens_no_picture_and_the_cache_holds_only_features(
    train, tmp_path, monkeypatch
):
    monkeypatch.setattr("jaxnor.data_pipeline.stores.file_hashes.TICK", 0)
    first = train("first").run.items
    own_files = [x for x in (tmp_path / "cache").rglob("*.*") if not x.is_symlink()]
    assert {x.parent.name.rpartition("-")[2] for x in own_files} == {"files", "summary"}
    assert sum(x.stat().st_size for x in own_files) < 180 * (2 * (16 + 216) + 150)

    with monkeypatch.context() as patch:
        patch.setattr(pictures, "read_bytes", lambda path: pytest.fail(f"{path} was read"))
        second = train("second").run.items
    for name in ("first", "second"):  # The cache's links now lead nowhere.
        shutil.rmtree(tmp_path / name)
    third = train("third").run.items
    assert first.thumbnail(7) == second.thumbnail(7) == third.thumbnail(7) != first.thumbnail(8)


def test_a_run_keeps_the_features_that_it_began_with(train, looks_wardrobe, tmp_path, monkeypatch):
    data = support.copy_catalogue(looks_wardrobe, tmp_path / "data")
    photo = data / "images/top-0001.jpg"  # Large enough to be decoded at a reduced size.
    noise = np.random.default_rng(0).integers(256, size=(50, 50, 3), dtype=np.uint8)
    Image.fromarray(noise).resize((900, 900), Image.Resampling.NEAREST).save(photo)

    def summaries(shop):
        """The item's own, and that of its file as a query."""
        asked = shop.lookup.piece(photo, "top")
        found = (shop.lookup.piece("top-0001"), asked)
        return [shop.run.trained.features.raw(x.features)["summary"] for x in found]

    with monkeypatch.context() as patch:  # As release 40a2a8c left a run.
        patch.setattr(Recipe, "new", lambda *_: Recipe())
        digest = train("old", data=data).run.trained.backbone.digest
    for path in (tmp_path / "old/run.json", *tmp_path.glob("old/model-*/model.json")):
        record = json.loads(path.read_text())
        del record["features"]
        if "format_version" in record:
            record["format_version"] = 1
        path.write_text(json.dumps(record))

    monkeypatch.setattr(recipe, "MEASURED", digest)
    old = train("old", {"train.epochs": 2, "train.batch_size": 0}, data)
    warm, new = train("warm", data=data, init_from=tmp_path / "old"), train("new", data=data)
    assert RunFolder(tmp_path / "old").config().train.batch_size == 32
    assert old.run.trained.backbone.recipe == warm.run.trained.backbone.recipe == Recipe()
    assert (new.run.trained.backbone.recipe.reduced, len(new.run.trained.backbone.recipe.kept)) == (
        True,
        2,
    )
    for shop in (old, new):
        np.testing.assert_allclose(*summaries(shop), atol=4e-3)
    assert np.abs(summaries(old)[0] - summaries(new)[0]).max() > 0.02


def test_many_steps_a_call_train_as_single_steps_do(train, outfits_run):
    many = train("many", {"compute.steps_per_dispatch": 8}).run.record["progress"]["epochs"][0]
    single = RunFolder(outfits_run).record()["progress"]["epochs"][0]
    assert many == pytest.approx(single, abs=0.003)


@pytest.mark.parametrize(
    ("outfits", "devices", "expected"),
    [(10**6, 1, 128), (10**6, 8, 1024), (4100, 8, 128), (13_000, 8, 384), (100, 3, 129)],
)
def test_the_batch_grows_with_the_devices_as_far_as_the_outfits_allow(outfits, devices, expected):
    assert batch_size_for(outfits, devices) == expected
