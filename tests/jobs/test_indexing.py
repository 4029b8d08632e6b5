import csv
import json
import shutil

import numpy as np
import pyarrow.parquet
import pytest

import jaxnor
from jaxnor.storage import generations, index, segments
from tests import support
from tests.support import cli


def ranked(run, folder=None, **options):
    found = jaxnor.Recommender(run, index=folder, **options).recommend(
        top="top-0001", k=500, comments=False
    )
    return {each.id: each.score for each in found}


def test_an_index_follows_its_catalogue(run, wardrobe, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(segments, "ROWS", 100)
    data, out = support.copy_catalogue(wardrobe, tmp_path / "data"), tmp_path / "index"

    def update(*arguments):
        status, printed, err = cli(capsys, "index", "--workdir", run, "--out", out, *arguments)
        assert status == 0, err
        return printed

    assert "240 items: 240 read" in update("--data", data)
    assert ranked(run, out) == pytest.approx(ranked(run), abs=1e-5)
    lines = (data / "items.csv").read_text().splitlines()
    lines[-1] = lines[-1].rsplit(",", 1)[0] + ",tartan"
    (data / "new.png").write_bytes(support.picture_bytes())
    (data / "items.csv").write_text("\n".join([*lines[:-2], lines[-1], "new,bottom,new.png"]))
    assert "240 items: 1 read, 1 with new attributes, 1 removed" in update(
        "--data", data, "--prune"
    )
    assert "239 items" in update("--remove", "bottom-0000")
    assert ranked(run, out).keys() ^ ranked(run).keys() == {"new", "bottom-0000", "bottom-0118"}
    [tartan] = jaxnor.Recommender(run, index=out).recommend(
        top="top-0001", where={"pattern": "tartan"}
    )
    assert (tartan.id, tartan.score) == (
        "bottom-0119",
        pytest.approx(ranked(run)["bottom-0119"], abs=1e-5),
    )
    assert cli(capsys, "index", "--workdir", run, "--out", out, "--remove", "absent")[0] == 2


def test_a_build_that_dies_leaves_a_whole_index_and_resumes(
    run, wardrobe, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(segments, "ROWS", 100)
    command, write, calls = (
        ["index", "--workdir", run, "--data", wardrobe, "--out", tmp_path],
        generations.write_json,
        [],
    )

    def dying(*args):  # Between the second segment's file and its entry in the list.
        calls.append(args)
        if len(calls) == 4:
            raise KeyboardInterrupt
        write(*args)

    monkeypatch.setattr(generations, "write_json", dying)
    assert cli(capsys, *command)[0] == 130
    assert len(index.Index.open(tmp_path)) == 100
    assert "240 items: 140 read" in cli(capsys, *command)[1]
    assert len(list(tmp_path.glob("segment-*"))) == 3
    assert ranked(run, tmp_path) == pytest.approx(ranked(run), abs=1e-5)


def test_a_plain_folder_needs_kinds_and_an_index_needs_its_own_run(
    run, plus_run, wardrobe, tmp_path, capsys
):
    (tmp_path / "photos").mkdir()
    shutil.copy(wardrobe / "images/bottom-0001.jpg", tmp_path / "photos/jeans.jpg")
    (tmp_path / "photos/broken.jpg").write_text("<html>")
    command = [
        "index",
        "--workdir",
        run,
        "--data",
        tmp_path / "photos",
        "--out",
        tmp_path / "index",
    ]
    assert "what kind of item is" in cli(capsys, *command)[2]
    assert cli(capsys, *command, "--kind", "bottom")[0] == 2
    assert cli(capsys, *command, "--kind", "bottom", "--skip-bad-pictures")[0] == 0
    assert list(ranked(run, tmp_path / "index")) == ["jeans"]
    with pytest.raises(jaxnor.InputError, match="other weights"):
        ranked(plus_run, tmp_path / "index")
    (tmp_path / "index/index.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(jaxnor.InputError, match="upgrade jaxnor"):
        ranked(run, tmp_path / "index")


def test_exports_agree_and_formulas_stay_text(run, tmp_path, capsys):
    data = support.write_catalogue(tmp_path / "data", ["=1+1"], ["@cmd", "007"], "")
    cli(capsys, "index", "--workdir", run, "--data", data, "--out", tmp_path / "index")
    for name in ("all.csv", "all.parquet"):
        assert (
            cli(
                capsys,
                "export",
                "--workdir",
                run,
                "--index",
                tmp_path / "index",
                "--out",
                tmp_path / name,
            )[0]
            == 0
        )
    exact = pyarrow.parquet.read_table(tmp_path / "all.parquet").to_pylist()
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    assert sorted((row["query"], row["id"]) for row in exact) == [
        ("007", "=1+1"),
        ("=1+1", "007"),
        ("=1+1", "@cmd"),
        ("@cmd", "=1+1"),
    ]
    assert {row["id"] for row in rows} == {"'=1+1", "'@cmd", "007"}
    assert [(np.float32(r["score"]), r["comment"]) for r in rows] == [
        (r["score"], r["comment"]) for r in exact
    ]
