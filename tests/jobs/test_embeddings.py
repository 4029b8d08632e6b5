"""Features that go out of a run, and features that a catalogue brings."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
from fastapi.testclient import TestClient

import jaxnor
from jaxnor.data_pipeline.catalogue import embeddings
from jaxnor.data_pipeline.files import tables
from jaxnor.serving import api
from tests import support
from tests.support import cli


def without_pictures(source, target):
    support.copy_catalogue(source, target, without="images")
    rows = [
        {k: x for k, x in row.items() if k != "image"}
        for row in support.rows_of(target / "items.csv")
    ]
    tables.write(target / "items.csv", list(rows[0]), [list(row.values()) for row in rows])
    return target


@pytest.mark.parametrize("suffix", embeddings.SUFFIXES)
def test_ours_read_back_give_the_same_metrics_with_no_picture(
    suffix, outfits_run, looks_wardrobe, backbone, tmp_path, capsys
):
    data = without_pictures(looks_wardrobe, tmp_path / "data")
    assert (
        cli(capsys, "embed", "--workdir", outfits_run, "--out", data / f"embeddings{suffix}")[0]
        == 0
    )
    settings = support.small_outfits(backbone)
    found = jaxnor.train("outfits", data=data, workdir=tmp_path / "run", overrides=settings)
    assert found == json.loads((outfits_run / "metrics.json").read_text())
    photo = looks_wardrobe / "images" / "top-0002.jpg"
    answers = (
        jaxnor.Recommender(x).complete(photo, kind="bag") for x in (outfits_run, tmp_path / "run")
    )
    assert next(answers) == next(answers)


def test_embed_takes_ids_photos_and_folders_and_outlives_the_cache(
    outfits_run, looks_wardrobe, tmp_path, monkeypatch
):
    every = jaxnor.Recommender(outfits_run).embed()
    monkeypatch.setenv("JAXNOR_CACHE", str(tmp_path))
    shop = jaxnor.Recommender(outfits_run)
    some = shop.embed(["bag-0001-S", looks_wardrobe / "images" / "top-0002.jpg"])
    rows = [every.numbers[name] for name in ("bag-0001", "top-0002")]
    assert (some.ids[0], set(some.arrays)) == ("bag-0001", {"embedding", "colours", "vector"})
    np.testing.assert_allclose(some["embedding"], every["embedding"][rows], atol=5e-3)
    np.testing.assert_array_equal(some["vector"][:1], shop.lookup.piece("bag-0001").features.vector)
    assert sorted(shop.embed(data=looks_wardrobe).ids) == sorted(every.ids)


def test_a_researchers_own_train_are_compared_served_and_added_to(
    looks_wardrobe, backbone, tmp_path
):
    data = without_pictures(looks_wardrobe, tmp_path / "data")
    rows = support.rows_of(data / "items.csv")
    colours = sorted({row["colour"] for row in rows})
    vectors = {row["id"]: np.eye(len(colours))[colours.index(row["colour"])] for row in rows}
    safetensors.numpy.save_file(vectors, data / "embeddings.safetensors")
    settings = support.small_outfits(backbone) | {"backbone.name": "nobody/nothing"}
    options = {"data": data, "seeds": 1, "overrides": settings}
    table = jaxnor.compare(tmp_path / "table", methods=["features", "outfits"], **options)
    run = tmp_path / "table" / "runs" / "outfits" / "seed-0"
    assert "| features |" in table
    assert json.loads((run / "metrics.json").read_text())["test"]["outfits"]["auc"] > 0.8

    (more := tmp_path / "more").mkdir()
    (more / "items.csv").write_text("id,kind\ntwin,bag\nunknown,bag")
    pq.write_table(
        pa.table({"ID": ["twin"], "clip": [vectors["bag-0001"]]}), more / "embeddings.parquet"
    )
    shop = jaxnor.Recommender(run)
    with pytest.raises(jaxnor.InputError, match=r"id unknown\): it has no embedding"):
        shop.add(more)
    twin, bag = shop.score_outfits([["top-0002", "twin"], ["top-0002", "bag-0001"]])
    assert twin.score == pytest.approx(bag.score, abs=1e-4)
    np.testing.assert_array_equal(
        jaxnor.Recommender(run).embed("twin")["embedding"], [vectors["bag-0001"]]
    )
    with TestClient(api.create(jaxnor.Recommender(run, serving=True))) as http:
        assert http.post("api/complete", json={"items": ["top-0002"], "k": 1}).json()
        photo = (looks_wardrobe / "images" / "top-0002.jpg").read_bytes()
        refusal = http.post("api/recommend/picture?kind=top", content=photo)
        assert (refusal.status_code, "reads no picture" in refusal.text) == (422, True)


def test_nor_plus_reads_its_own_back_too(plus_run, backbone, tmp_path, no_evaluation):
    data = shutil.copytree(plus_run.parent / "data", tmp_path / "data")
    jaxnor.Recommender(plus_run).embed().save(data / "embeddings.parquet")
    shutil.rmtree(data / "images")
    jaxnor.train(
        "nor_plus", data=data, workdir=tmp_path / "run", overrides=support.small_plus(backbone)
    )
    np.testing.assert_equal(support.weights(tmp_path / "run"), support.weights(plus_run))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sku": ["a"], "embedding": [[1.0]]}, "needs the columns id and embedding"),
        ({"id": ["a", "b"], "embedding": [[1.0], [1.0, 2.0]]}, "same number of values"),
        ({"id": ["a", "b"], "embedding": [[1.0], None]}, "same number of values"),
        ({"id": ["a", " a"], "embedding": [[1.0], [2.0]]}, "'a' has two rows"),
        ({"id": [7, 8], "embedding": [[1.0], [np.nan]]}, "of '8' is not all finite"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, columns, message):
    pq.write_table(pa.table(columns), tmp_path / "embeddings.parquet")
    with pytest.raises(jaxnor.InputError, match=message):
        embeddings.read(tmp_path / "embeddings.parquet")


def test_a_matrix_needs_its_ids_and_a_cut_file_is_named(tmp_path):
    path = tmp_path / "embeddings.safetensors"
    safetensors.numpy.save_file({"x": np.eye(2)}, path)
    with pytest.raises(jaxnor.InputError, match='under "ids"'):
        embeddings.read(path)
    safetensors.numpy.save_file({"x": np.eye(2)}, path, {"ids": '["b", "a"]'})
    found = embeddings.read(path)
    assert found["embedding"][found.numbers["a"]].tolist() == [0, 1]
    support.cut_in_half(path)
    with pytest.raises(jaxnor.InputError, match="not a whole"):
        embeddings.read(path)
