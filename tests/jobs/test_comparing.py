import csv
import json

import flax.linen as nn
import numpy as np
import pytest
import scipy.stats

import jaxnor
from tests import support


class MeanColour(jaxnor.OutfitModel):
    """The example of docs/comparison.md."""

    def setup(self):
        self.tower = nn.Sequential([nn.Dense(32), nn.relu, nn.Dense(16)])

    def embed(self, inputs, rows, is_top):
        return jaxnor.Items.of(self.tower(inputs["pictures"].mean(axis=(1, 2)) / 255))

    def match(self, top, bottom):
        return jaxnor.Match(top.vector @ bottom.vector)


def test_compare_writes_its_tables_and_resumes(wardrobe, tmp_path, monkeypatch):
    monkeypatch.setattr("jaxnor.evaluation.significance.RESAMPLES", 50)
    options = {
        "data": wardrobe,
        "methods": ["pop", "Random,frequent"],
        "overrides": support.SMALL,
        "reference": "pop",
        "own": {"mine": MeanColour},
    }
    jaxnor.compare(tmp_path, seeds=1, **options)
    first = (tmp_path / "runs/mine/seed-0/metrics.json").stat().st_mtime_ns
    markdown = jaxnor.compare(tmp_path, seeds=2, **options)
    assert (tmp_path / "runs/mine/seed-0/metrics.json").stat().st_mtime_ns == first
    assert all(
        text in markdown
        for text in ("(synthetic)", "| mine |", "| frequent |", "Bottoms unseen AUC")
    )
    assert r"$\pm$" in (tmp_path / "results.tex").read_text()
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")

    def aucs(name, seed):
        return json.loads((tmp_path / f"runs/{name}/seed-{seed}/per_query.json").read_text())[
            "test"
        ]["tops"]["auc"]

    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    row = next(
        r
        for r in rows
        if (r["method"], r["task"], r["subset"], r["metric"]) == ("mine", "tops", "all", "auc")
    )
    mine = np.mean([aucs("mine", 0), aucs("mine", 1)], axis=0)
    assert float(row["low"]) < float(row["mean"]) == pytest.approx(mine.mean())
    assert float(row["p_value"]) == pytest.approx(
        scipy.stats.ttest_rel(mine, aucs("pop", 0)).pvalue
    )
    assert (
        len(
            jaxnor.Recommender(tmp_path / "runs/mine/seed-0", model=MeanColour).recommend(
                top="top-0001"
            )
        )
        == 10
    )
    with pytest.raises(jaxnor.InputError, match="other data"):
        jaxnor.compare(tmp_path, **options | {"overrides": support.SMALL | {"data.split_seed": 1}})
    with pytest.raises(jaxnor.InputError, match="no method is named"):
        jaxnor.compare(tmp_path, data=wardrobe, methods=["oracle"])


def test_a_catalogue_with_fine_categories_gets_polyvores_retrieval_table(
    looks_wardrobe, backbone, tmp_path, monkeypatch
):
    monkeypatch.setattr("jaxnor.evaluation.outfits.FINE_POOL", 20)
    data = support.copy_catalogue(looks_wardrobe, tmp_path / "data")
    items = data / "items.csv"
    header, *lines = items.read_text().splitlines()
    items.write_text("\n".join([f"{header},fine_category", *(f"{x},{x[:3]}" for x in lines)]))
    settings = support.small_outfits(backbone)
    table = jaxnor.compare(tmp_path / "w", data=data, methods=["random"], overrides=settings)
    rows = table.split("## Retrieval within fine categories")[1].splitlines()
    assert rows[2] == "| Method | Recall at 10 | Recall at 30 | Recall at 50 |"
    recalls = [float(cell.split()[0]) for cell in rows[4].split("|")[2:5]]
    assert recalls == [pytest.approx(50, abs=10), 100, 100]
