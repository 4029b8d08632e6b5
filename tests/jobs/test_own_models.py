"""A researcher's own model: from one file, through every command."""

import json
import re
import shutil

import numpy as np
import pytest
import safetensors.numpy
from fastapi.testclient import TestClient

import jaxnor
from jaxnor import config as configs
from jaxnor.config import own_models
from jaxnor.serving import api
from tests import support
from tests.support import cli

PLAIN = """
import flax.linen as nn
import jaxnor
from jaxnor import config as configs


class Plain(jaxnor.WholeOutfitModel):
    width: int = 8
    shift: float = -1

    def setup(self):
        self.tower = nn.Dense(self.width)
        self.head = nn.Dense(1)

    def embed(self, inputs, rows, kinds):
        return jaxnor.Items.of(self.tower(inputs["colours"].astype("float32")))

    def score(self, items, present):
        spread = items.vector.var(axis=1, where=present[..., None] | ~present.any(1)[:, None, None])
        return self.head(spread)[:, 0] + self.shift


def get_config():
    return configs.with_model(configs.load("outfits"), Plain)
"""


def small(backbone):
    return {k: x for k, x in support.small_outfits(backbone).items() if not k.startswith("model.")}


@pytest.fixture
def plain_run(once, looks_wardrobe, backbone):
    def build(root):
        (root / "plain.py").write_text(PLAIN)
        settings = small(backbone) | {"model.width": np.int64(12), "train.epochs": 3}
        jaxnor.train(
            root / "plain.py", data=looks_wardrobe, workdir=root / "run", overrides=settings
        )

    return once("plain", build) / "run"


def test_the_docs_show_the_packaged_outfit_transformer():
    page = (support.ROOT / "docs" / "own-models.md").read_text()
    assert own_models.packaged()["outfit_transformer"].read_text() in page


def test_a_classes_fields_are_settings(tmp_path, capsys):
    (path := tmp_path / "plain.py").write_text(PLAIN)
    printed = cli(capsys, "config", path, "--config.model.shift=-2.5")[1]
    assert re.search(
        r"model.width = 8 .*\nmodel.shift = -2.5|shift = -2.5 .*\nmodel.width = 8", printed
    )
    for flag, message in (("widht=3", "try model.width"), ("width=wide", "a whole number")):
        assert message in cli(capsys, "config", path, f"--config.model.{flag}")[2]
    assert "model.width" not in dict(configs.flatten(configs.load("outfits")))


def test_a_model_without_a_query_learns_and_ranks_by_its_score(plain_run):
    metrics = json.loads((plain_run / "metrics.json").read_text())["test"]["outfits"]
    assert (metrics["auc"] > 0.7, metrics["recall_at_10"]) == (True, None)
    shop = jaxnor.Recommender(plain_run)
    assert shop.lookup.piece("top-0001").features.vector.shape == (1, 12)
    found = shop.complete("bag-0001", kind="top", k=99)
    scores = [x.score for x in shop.score_outfits([["bag-0001", x.id] for x in found])]
    assert [x.score for x in found] == pytest.approx(sorted(scores, reverse=True), abs=1e-4)
    with TestClient(api.create(jaxnor.Recommender(plain_run, serving=True))) as http:
        [look] = http.post("api/complete", json={"items": ["top-0002"], "k": 1}).json()
        assert (len(look["items"]) >= 3, http.get("health").json()["compilations"]) == (True, 0)


def test_it_resumes_until_its_code_changes(
    plain_run, looks_wardrobe, backbone, tmp_path, no_evaluation
):
    run = shutil.copytree(plain_run, tmp_path / "run")
    settings = small(backbone) | {"model.width": 12, "train.epochs": 4, "train.patience": 9}

    def train(source):
        (tmp_path / "moved.py").write_text(source)
        jaxnor.train(tmp_path / "moved.py", data=looks_wardrobe, workdir=run, overrides=settings)

    train(
        PLAIN.replace("    return configs.with", "    print()  # Edited.\n    return configs.with")
    )
    assert len(json.loads((run / "run.json").read_text())["progress"]["epochs"]) == 4
    with pytest.raises(jaxnor.InputError, match=r"model\.code was"):
        train(PLAIN.replace("+ self.shift", "- self.shift"))


def test_a_strangers_run_runs_no_code_until_it_is_allowed(plain_run, tmp_path, monkeypatch, capsys):
    run = shutil.copytree(plain_run, tmp_path / "run")
    mark = tmp_path / "ran"
    with (run / "model.py").open("a") as file:
        file.write(f"open({str(mark)!r}, 'w').close()\n")
    monkeypatch.setenv("JAXNOR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(own_models, "_GIVEN", {})
    own_models._module.cache_clear()
    ask = "complete", "--workdir", run, "--item", "bag-0001", "--kind", "top"
    record = (run / "run.json").read_text()
    code = json.loads(record)["config"]["model"]["code"]
    (run / "run.json").write_text(record.replace(code, str(run / "model")))
    assert cli(capsys, *ask)[0] == 2
    (run / "run.json").write_text(record)
    status, _, err = cli(capsys, *ask)
    assert (status, "jaxnor allow" in err, mark.exists()) == (2, True, False)
    assert cli(capsys, "allow", "--workdir", run)[0] == 0
    assert (cli(capsys, *ask)[0], mark.exists()) == (0, True)
    own_models._module.cache_clear()


def test_a_sweep_gives_each_job_a_gpu_and_shows_only_validation(
    looks_wardrobe, backbone, tmp_path, capsys, monkeypatch
):
    """There is no GPU here, so each job only notes which one it was given."""
    noting = (
        f"import os\nopen({str(tmp_path)!r} + '/gpu-' + os.environ['CUDA_VISIBLE_DEVICES'], 'w')"
    )
    (tmp_path / "plain.py").write_text(PLAIN + noting)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    monkeypatch.setenv("PYTHONPATH", str(support.ROOT))
    command = [
        "sweep",
        tmp_path / "plain.py",
        "--data",
        looks_wardrobe,
        "--workdir",
        tmp_path / "w",
    ]
    command += support.flags(small(backbone) | {"model.width": 12, "train.epochs": 3})
    command += ["--vary", "optimiser.learning_rate=1e-9,0.01", "--gpus", "0", "2"]
    status, out, err = cli(capsys, *command)
    assert status == 0, err
    assert {"gpu-4", "gpu-7"} <= {path.name for path in tmp_path.glob("gpu-*")}
    best = json.loads((tmp_path / "w/optimiser.learning_rate=0.01/metrics.json").read_text())
    assert out.splitlines()[2].split()[:2] == ["0.01", f"{best['valid']['outfits']['auc']:.1%}"]
    assert cli(capsys, *command)[1:] == (out, "")
    other = support.copy_catalogue(looks_wardrobe, tmp_path / "other", without="outfits.csv")
    assert "holds a different run" in cli(capsys, *command, "--data", other)[2]
    assert "not '3'" in cli(capsys, *command, "3", "--vary", "seed=1")[2]


@pytest.mark.parametrize("name", ["outfits", "baselines:bpr_dae"])
def test_any_model_on_a_backbone_can_fine_tune_it(
    name, wardrobe, looks_wardrobe, backbone, tmp_path, no_evaluation
):
    settings = small(backbone) | {"backbone.tuned_blocks": 1, "train.epochs": 1}
    settings |= {"optimiser.backbone_rate": 0.1, "optimiser.weight_decay": 0, "optimiser.l2": 0}
    data = looks_wardrobe if name == "outfits" else wardrobe
    jaxnor.train(name, data=data, workdir=tmp_path, overrides=settings)
    weights = support.weights(tmp_path)
    first = safetensors.numpy.load_file(backbone / "model.safetensors")
    assert not [x for x in weights if "block_0" in x]
    moved = (
        weights["backbone/head/block_1/mlp/up/kernel"] - first["encoder.layers.1.mlp.fc1.weight"].T
    )
    assert 1e-4 < np.abs(moved).max() < 0.1
    shop = jaxnor.Recommender(tmp_path)
    photo = shop.lookup.piece(data / "images" / "top-0001.jpg", "top", trusted=True)
    own = shop.lookup.piece("top-0001").features.vector
    np.testing.assert_allclose(photo.features.vector[:, :32], own[:, :32], atol=0.02)


def test_a_callback_gets_every_figure_in_the_order_of_steps(looks_wardrobe, backbone, tmp_path):
    calls = []
    settings = support.small_outfits(backbone) | {"train.epochs": 2, "model.outfit_loss": 2}
    options = {"data": looks_wardrobe, "workdir": tmp_path, "overrides": settings}
    metrics = jaxnor.train("outfits", **options, callback=lambda *given: calls.append(given))
    epochs = json.loads((tmp_path / "run.json").read_text())["progress"]["epochs"]
    assert [(x["valid/auc"], step) for x, step in calls if "valid/auc" in x] == [
        (x["auc"], x["step"]) for x in epochs
    ]
    assert [step for _, step in calls] == sorted(step for _, step in calls)
    assert {"train/matching", "train/outfits"} <= calls[0][0].keys()
    assert calls[-1][0]["final/test/outfits/auc"] == metrics["test"]["outfits"]["auc"]
    # The epoch was chosen by the figures that the run is served with.
    best = max(epochs, key=lambda x: x["mean"])
    served = metrics["valid"]["outfits"]
    assert (best["auc"], best["fitb"]) == pytest.approx((served["auc"], served["fitb"]), abs=2e-3)
