"""Commands that only hand their flags on, and print what comes back."""

import csv
import json

import pytest

import jaxnor
from jaxnor.storage.index import Index
from tests import support
from tests.support import cli


@pytest.mark.parametrize(
    ("flags", "files", "count"),
    [
        ("--items 8 --pairs 6", "images/*.jpg", 8),
        ("--figures 2", "JPEGImages/*.jpg", 2),
    ],
)
def test_demo_draws_what_it_is_asked_for(flags, files, count, tmp_path, capsys):
    status, out, _ = cli(capsys, "demo", "--out", tmp_path / "demo", *flags.split())
    assert status == 0
    assert "synthetic" in out.lower()
    assert len(list((tmp_path / "demo").glob(files))) == count


def test_evaluate_prints_json_and_can_count_ties_as_losses(monkeypatch, capsys):
    monkeypatch.setattr(jaxnor, "evaluate", lambda _, strict_ties: {"strict": strict_ties})
    for flags, strict in (([], None), (["--strict-ties"], True)):
        out = cli(capsys, "evaluate", "--workdir", "run", *flags)[1]
        assert json.loads(out) == {"strict": strict}


def test_compare_prints_a_row_for_each_method(stored, monkeypatch, capsys):
    monkeypatch.setattr("jaxnor.evaluation.significance.RESAMPLES", 10)
    folders = "--workdir", stored / "other", "--data", stored / "catalogue"
    flags = "--methods pop,backdrop --seeds 1 --reference pop --config.data.picture_size=8"
    status, out, err = cli(capsys, "compare", *folders, *flags.split())
    assert status == 0, err
    assert "| pop |" in out
    assert "| backdrop |" in out
    assert "| random |" not in out


def test_swap_prints_pythons_answer(run, capsys):
    shop = jaxnor.Recommender(run)
    worst = shop.recommend(top="top-0001", k=120, comments=False)[-1].id
    pair = "--top", "top-0001", "--bottom", worst
    out = cli(capsys, "swap", "--workdir", run, *pair, "--change", 1, "--json")[1]
    assert json.loads(out) == vars(shop.swap("top-0001", worst, change=1))
    assert shop.comment_source == "catalogue"


def test_score_keeps_formulas_as_text(run, tmp_path, capsys):
    data = support.write_catalogue(tmp_path, ["=1+1"], ["b"], "top,bottom\n=1+1,b")
    command = "score", "--workdir", run, "--pairs", data / "pairs.csv", "--data", data
    [row] = csv.DictReader(cli(capsys, *command)[1].splitlines())
    assert row["top"] == "'=1+1"


def test_index_takes_kinds_from_the_names_of_folders(run, tmp_path, capsys):
    for folder, colour in (("tops", "red"), ("bottoms", "blue")):
        (tmp_path / "photos" / folder).mkdir(parents=True)
        (tmp_path / "photos" / folder / f"{colour}.png").write_bytes(support.picture_bytes(colour))
    folders = "--data", tmp_path / "photos", "--out", tmp_path / "index"
    assert cli(capsys, "index", "--workdir", run, *folders)[0] == 0
    found = Index.open(tmp_path / "index")
    kinds = dict(zip(found.ids, found.kinds.words(), strict=True))
    assert kinds == {"tops/red": "top", "bottoms/blue": "bottom"}
