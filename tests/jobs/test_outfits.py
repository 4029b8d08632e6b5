import json
import re
import shutil

import numpy as np
import pytest

import jaxnor
from jaxnor.pretrained.text import unit
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage import trained
from jaxnor.storage.index import Index
from jaxnor.storage.run_folder import RunFolder
from tests import support, toy_text


def described(run):
    return json.loads((trained.finished_folder(RunFolder(run)) / "model.json").read_text())


def test_it_learns_and_reports_what_it_measured(outfits_run):
    metrics = json.loads((outfits_run / "metrics.json").read_text())
    test = metrics["test"]["outfits"]
    assert (test["auc"] > 0.85, test["fitb"] > 0.5) == (True, True)
    assert jaxnor.evaluate(outfits_run) == metrics
    assert described(outfits_run)["mix"]["learned"] > 0.5
    report = support.self_contained(outfits_run / "report.html")
    figures = (test[name] for name in ("auc", "fitb", "recall_at_10"))
    assert "<td>This run</td>" + "".join(f"<td>{100 * x:.1f}</td>" for x in figures) in report
    assert re.findall("<h2>(.*?)</h2>", report) == [
        "On the test outfits (%)",
        "Completed looks",
        "Blanks that it filled in wrongly",
        "Training",
        "Ranking (%)",
    ]
    assert all(
        x in report
        for x in (f"It worked: its test AUC is {100 * test['auc']:.1f}", "Counts by type", "Chosen")
    )


def test_a_resumed_run_with_streamed_inputs_equals_an_unbroken_one(
    outfits_run, looks_wardrobe, backbone, tmp_path, no_evaluation
):
    settings = support.small_outfits(backbone)
    for more in ({"train.epochs": 2}, {"compute.resident_bytes": 0}):
        jaxnor.train("outfits", data=looks_wardrobe, workdir=tmp_path, overrides=settings | more)
    ours, theirs = (
        RunFolder(run).record()["progress"]["epochs"] for run in (tmp_path, outfits_run)
    )
    assert ours == [pytest.approx(epoch, abs=0.005) for epoch in theirs]


def test_compare_puts_baselines_beside_it(outfits_run, looks_wardrobe, backbone, tmp_path):
    settings = support.small_outfits(backbone)
    jaxnor.compare(tmp_path, data=looks_wardrobe, methods=["pop"], seeds=1, overrides=settings)
    shutil.copytree(outfits_run, tmp_path / "runs" / "outfits" / "seed-0")
    settings |= {"type_aware:train.epochs": 2, "type_aware:model.width": 8}
    settings |= {"outfit_transformer:train.epochs": 1, "outfit_transformer:model.layers": 1}
    table = jaxnor.compare(tmp_path, data=looks_wardrobe, seeds=1, overrides=settings)
    table = table.split("##")[1]
    cells = {row.split("|")[1].strip(): row.split("|")[2] for row in table.splitlines()[4:] if row}
    names = "random backdrop colour pop unseen types features type_aware outfit_transformer outfits"
    assert list(cells) == names.split()
    assert float(cells["type_aware"].split()[0]) > 65
    auc = json.loads((outfits_run / "metrics.json").read_text())["test"]["outfits"]["auc"]
    assert cells["outfits"].startswith(f" {100 * auc:.1f} ±")
    assert "*" in cells["random"]


def test_without_outfits_it_answers_untrained_and_reads_words(looks_wardrobe, tmp_path):
    data = support.copy_catalogue(looks_wardrobe, tmp_path / "data", without="outfits.csv")
    settings = support.small_outfits(toy_text.write(tmp_path / "siglip")) | {"model.text": True}
    metrics = jaxnor.shop(data, workdir=tmp_path / "run", overrides=settings)
    assert (metrics["test"]["outfits"], described(tmp_path / "run")["mix"]["learned"]) == (None, 0)
    shop = jaxnor.Recommender(tmp_path / "run")
    [look] = shop.complete("top-0002", k=1)
    assert ({"top", "bottom", "shoes"} <= {x.kind for x in look.items}, look.probability) == (
        True,
        None,
    )
    run = LoadedRun(tmp_path / "run")
    features = run.trained.features
    summaries = unit(features.raw(run.items.items(np.arange(len(run.items))))["summary"])
    words = features.text(["a product photo, a red bag"])[0]
    closeness = dict(zip(run.items.ids, summaries @ words, strict=True))
    plain, tilted = (
        np.mean([closeness[x.id] for x in shop.complete("top-0002", kind="bag", k=3, text=text)])
        for text in (None, "a red bag")
    )
    assert tilted > plain
    table = (data / "items.csv").read_text().splitlines()
    (data / "items.csv").write_text(
        "\n".join(row for row in table if not row.startswith("bag-0001,"))
    )
    jaxnor.shop(data, workdir=tmp_path / "run")
    assert set(run.items.ids) - set(Index.open(run.folder.live_index).ids) == {"bag-0001"}


def test_on_a_catalogue_of_pairs_popularity_counts_alike_in_every_answer(
    wardrobe, backbone, tmp_path
):
    """A few bottoms are in most pairs, whatever the top."""
    data = support.copy_catalogue(wardrobe, tmp_path / "data", without="c*.csv")
    tops, bottoms = (
        [x["id"] for x in support.rows_of(data / "items.csv") if x["kind"] == k]
        for k in ("top", "bottom")
    )
    rng = np.random.default_rng(0)
    pairs = {
        (top, bottoms[int(len(bottoms) * rng.random() ** 4)]) for top in tops for _ in range(5)
    }
    splits = dict(zip(tops, ["train", "train", "valid", "test"] * 99, strict=False))
    rows = "\n".join(f"{top},{bottom},{splits[top]}" for top, bottom in sorted(pairs))
    (data / "pairs.csv").write_text(f"top,bottom,split\n{rows}")
    settings = support.small_outfits(backbone) | {"train.epochs": 1}
    found = jaxnor.train("outfits", data=data, workdir=tmp_path / "run", overrides=settings)
    shop = jaxnor.Recommender(tmp_path / "run")
    *_, popularity, _, _ = shop.run.model.mix.appeal[shop.kinds.index("bottom")]
    assert (popularity > 0, found["test"]["bottoms"]["auc"] > 0.6) == (True, True)
    shop.export(tmp_path / "all.csv", k=3)
    listed = [
        x for x in support.rows_of(tmp_path / "all.csv") if x["query"] in (tops[0], bottoms[0])
    ]
    scores = shop.score_outfits([[x["query"], x["id"]] for x in listed])
    assert [float(x["score"]) for x in listed] == pytest.approx([x.score for x in scores], abs=1e-3)
    assert [x.id for x in shop.recommend(top=tops[0], k=3)] == [
        x["id"] for x in listed if x["query"] == tops[0]
    ]
