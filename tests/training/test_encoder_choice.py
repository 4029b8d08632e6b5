"""Choosing the encoder by measuring, with a GPU's settings on this process's two devices."""

import shutil

import jax.numpy as jnp
import pytest

from jaxnor.model import encoder
from jaxnor.runtime import hardware
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import devices, encoder_choice
from tests import support, tiny


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(encoder_choice, "SECONDS", 0)


def test_the_fastest_way_that_runs_and_agrees_wins(monkeypatch):
    def regions(spec, kernels, pictures):
        if spec.encoder == "broken":
            raise RuntimeError("no memory")
        factor = {"wrong": 1.2, "nan": jnp.nan}.get(spec.encoder, 1)
        return factor * encoder.dense_regions(spec, kernels, pictures)

    times = {"wrong": 1, "nan": 1, "broken": 1, "quick": 5, "dense": 9}
    monkeypatch.setattr(encoder, "regions", regions)
    monkeypatch.setattr(encoder_choice, "_seconds", lambda spec, _: times[spec.encoder])
    found = encoder_choice.measured(tiny.spec(encoder="dense"), list(times), 2, 8)
    assert (found["encoder"], list(found["seconds"])) == ("quick", ["quick", "dense"])
    assert found["errors"]["wrong"] == pytest.approx(0.2, abs=1e-4)


@pytest.mark.parametrize(("sparse", "winner"), [(0.96, "dense"), (0.94, "sparse")])
def test_a_tpu_keeps_the_dense_path_in_a_near_tie(monkeypatch, sparse, winner):
    times = {"dense": 1, "sparse": sparse}
    monkeypatch.setattr(encoder_choice, "_error", lambda *_: 0)
    monkeypatch.setattr(encoder_choice, "_seconds", lambda spec, _: times[spec.encoder])
    spec = tiny.spec(encoder=hardware.default_tuning("tpu").encoder)
    assert encoder_choice.measured(spec, ["sparse", "dense"], 2, 8)["encoder"] == winner


def test_the_choice_is_cached_recorded_kept_on_resuming_and_overridden(
    wardrobe, tmp_path, monkeypatch, capsys, cache
):
    timed, used, step = [], [], devices.Trainer.__call__
    times = {"dense": 1, "sparse": 2}

    def seconds(spec, _):
        timed.append(spec.encoder)
        return times[spec.encoder]

    def stepped(self, state, sent, resident):
        used.append(self.model.spec.encoder)
        assert None not in sent.buckets
        if (tmp_path / "first/report.html").exists():
            raise KeyboardInterrupt  # One whole run is enough.
        return step(self, state, sent, resident)

    def train(name, **more):
        settings = support.SMALL | {"compute.tuned_for": "gpu", "data.max_words": 3} | more
        del settings["compute.steps_per_dispatch"]
        given = "--config", "nor", "--data", wardrobe, "--workdir", tmp_path / name
        status, _, err = support.cli(capsys, *given, *support.flags(settings))
        return status, RunFolder(tmp_path / name).record()["computed"]["encoder"], used[-1], err

    monkeypatch.setattr(encoder_choice, "_seconds", seconds)
    monkeypatch.setattr(devices.Trainer, "__call__", stepped)
    *found, err = train("first", **{"compute.resident_bytes": 100_000})
    assert found == [0, "dense", "dense"], err
    assert "a copy for every 2 devices" in err
    assert (tmp_path / "first/report.html").exists()
    times["dense"] = 3
    assert train("second")[:3] == (130, "dense", "dense")
    shutil.rmtree(cache / "encoders-v1")
    assert train("second")[:3] == (130, "dense", "dense")
    assert train("second", **{"compute.encoder": "sparse"})[:3] == (130, "sparse", "sparse")
    assert timed == ["dense", "sparse"]
    assert train("third")[:3] == (130, "sparse", "sparse")
