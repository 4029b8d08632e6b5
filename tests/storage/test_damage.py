"""Files of a run or an index that a crash, a full disk or a bad copy has spoiled."""

import json
import shutil

import pytest

import jaxnor
from jaxnor.storage.trained_editor import TrainedEditor
from tests.support import cli, cut_in_half, warnings_logged


@pytest.mark.parametrize(
    ("name", "zeroed"),
    [
        ("weights.safetensors", True),
        ("test.json", False),
        ("segment-*", False),
        ("model.json", True),
    ],
)
def test_a_damaged_file_of_a_run_is_named_with_the_remedy(stored, capsys, name, zeroed):
    cut_in_half(path := next((stored / "run").rglob(name)), zeroed=zeroed)
    status, out, err = cli(capsys, "evaluate", "--workdir", stored / "run")
    assert (status, out) == (2, "")
    assert str(path) in err
    assert f"delete {stored / 'run/model-1'} and run the training command again" in err


@pytest.mark.parametrize("name", ["weights.safetensors", "test.json", "segment-*"])
def test_only_a_damaged_model_is_discarded(stored, name):
    from jaxnor.storage import damage

    folder = stored / "run/model-1"
    damage.discard_if_damaged(folder)
    cut_in_half(path := next(folder.rglob(name)), zeroed=True)
    with warnings_logged() as said:
        damage.discard_if_damaged(folder)
    assert (folder.exists(), path.name in said.getvalue()) == (False, True)


def test_a_damaged_projection_is_noticed(plus_run, tmp_path):
    run = shutil.copytree(plus_run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    cut_in_half(next(run.glob("model-*/projection.safetensors")), zeroed=True)
    with pytest.raises(jaxnor.InputError, match=r"projection\.safetensors is damaged"):
        jaxnor.Recommender(run)


@pytest.mark.parametrize("name", ["weights.safetensors", "inventory.safetensors"])
def test_an_editors_damaged_arrays_are_noticed(stored, tmp_path, name):
    TrainedEditor.load(stored / "editor/model").save(tmp_path)
    cut_in_half(tmp_path / name, zeroed=True)
    with pytest.raises(jaxnor.InputError, match=f"{name} is damaged"):
        TrainedEditor.load(tmp_path)


def test_an_index_with_a_truncated_segment_is_mended_from_its_catalogue(stored, capsys):
    flags = "--workdir", stored / "run"
    query = (
        "recommend",
        *flags,
        "--index",
        stored / "index",
        "--top",
        "top-0001",
        "--k",
        3,
        "--json",
    )
    cut_in_half(segment := next((stored / "index").glob("*.arrow")))
    status, _, err = cli(capsys, *query)
    assert (status, segment.name in err, "`jaxnor index` with --data" in err) == (2, True, True)
    status, out, err = cli(
        capsys, "index", *flags, "--out", stored / "index", "--data", stored / "catalogue"
    )
    assert (status, segment.name in err, "has 24 items: 24 read" in out) == (0, True, True)
    expected = json.loads((stored / "recommendations.json").read_text())
    assert json.loads(cli(capsys, *query)[1]) == [pytest.approx(x, abs=1e-4) for x in expected]
