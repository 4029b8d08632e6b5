"""Each benchmark runs at a toy size, with `pytest -m benchmark` and the benchmark extra."""

import functools
import json
import os
import runpy
import subprocess
import sys

import jax
import numpy as np
import pytest

from tests import support, toy_text

FOLDER = support.ROOT / "benchmarks"

MODULE = """
%update (table: f32[100,8], row: f32[1,8], at: s32[]) -> f32[100,8] {
  %table = f32[100,8]{1,0} parameter(0)
  %row = f32[1,8]{1,0} parameter(1)
  %at = s32[] parameter(2)
  ROOT %set = f32[100,8]{1,0} dynamic-update-slice(%table, %row, %at, %at)
}
%take (source: bf16[100,8]) -> bf16[16] {
  %source = bf16[100,8]{1,0} parameter(0)
  %flat = bf16[800]{0} bitcast(%source)
  ROOT %some = bf16[16]{0} slice(%flat), slice={[0:16]}
}
%body (carry: (f32[100,8], f32[1,8], s32[])) -> f32[100,8] {
  %carry = (f32[100,8]{1,0}, f32[1,8]{1,0}, /*index=2*/s32[]) parameter(0)
  %a = f32[100,8]{1,0} get-tuple-element(%carry), index=0
  %b = f32[1,8]{1,0} get-tuple-element(%carry), index=1
  %c = s32[] get-tuple-element(%carry), index=2
  ROOT %d = f32[100,8]{1,0} fusion(%a, %b, %c), kind=kLoop, calls=%update
}
ENTRY %main (x: bf16[100,8]) -> bf16[16] {
  %x = bf16[100,8]{1,0} parameter(0)
  %known = f32[8]{0} while(%x), body=%body, metadata={op_name="a/gru/b"}, backend_config={"known_trip_count":{"n":"5"}}
  %open = f32[8]{0} while(%x), body=%body, metadata={op_name="jvp(output_layer)"}
  %product = (f32[8,8]{1,0}, s8[4096]{0}) custom-call(%x, %x), custom_call_target="__cublas$gemm"
  ROOT %y = bf16[16]{0} fusion(%x), kind=kLoop, calls=%take, metadata={op_name="encoder/slice"}
}
"""  # noqa: E501


def test_a_race_alternates_and_its_lead_is_the_median_of_the_rounds_ratios(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))  # Importing it changes both of these.
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    harness, calls = runpy.run_path(FOLDER / "harness.py"), []
    raced = harness["race"]({name: functools.partial(calls.append, name) for name in "ab"}, 3)
    assert ("".join(calls[4:]), len(raced["rounds"]["a"])) == ("abbaab", 3)
    rounds = {"jaxnor": [1, 2, 10], "torch": [3, 2, 40]}  # The ratio of their medians is 1.5.
    assert harness["lead"]({"rounds": rounds}, "torch") == 3


def test_counting_a_module_by_hand():
    found = runpy.run_path(FOLDER / "hlo_counts.py")["count"](MODULE)
    rows = {part: tuple(row.values()) for part, row in found.items() if row["kernels"]}
    assert rows == {
        "encoder": (1, 32 + 32, 0),
        "gru": (5, 5 * (32 + 4 + 32), 0),
        "output_layer": (1, 32 + 4 + 32, 1),
        "other": (1, 2 * 1600 + 256, 0),
        "total": (8, 64 + 6 * 68 + 3456, 1),
    }


@pytest.fixture
def benchmark(tmp_path):
    def run(name, *flags, devices=1):
        out = tmp_path / "figures.json"
        command = [sys.executable, FOLDER / f"{name}.py", "--tiny", "--json", out, *flags]
        changes = {"JAX_NUM_CPU_DEVICES": str(devices)}
        done = subprocess.run(command, env=os.environ | changes, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(out.read_text())

    return run


@pytest.mark.benchmark
def test_a_gpus_step_has_no_branch_that_waits_for_the_host(benchmark, tmp_path):
    found = benchmark("compiled_step", "--here", "--hlo", tmp_path / "step.txt")
    assert found["parts"]["total"]["waits"] == 0
    assert all(row["kernels"] for row in found["parts"].values())
    assert "ENTRY" in (tmp_path / "step.txt").read_text()


@pytest.mark.benchmark
def test_accelerator(benchmark):
    """It runs epoch.py, train_step.py, ranking.py and beam_search.py, which check their peers."""
    found = benchmark("accelerator", "--rounds", "1", devices=2)
    assert found["torch_backbone"]["least_cosine"] > 0.99
    assert found["set_step"]["devices"] == found["search"]["devices"] == 2
    assert found["checks"]["bfloat16_cosines"].keys() == {"encoder", "latent", "matcher", "decoder"}
    assert found["train_step"]["parity"].keys() == {"torch", "torch_sparse", "plain_jax"}
    assert found["beam_search"]["same_comments"] == 1
    assert found["steps"].keys() == {"nor", "nor_five_comments", "nor_plus"}
    [seconds] = found["epoch"]["epoch_seconds"]
    assert 0 < found["epoch"]["validation_seconds"][0] < seconds
    assert found["epoch"]["pairs_per_second"] == pytest.approx(240 / seconds)
    assert found["ranking"]["lists"]["rounds"].keys() >= {"jaxnor", "torch"}
    assert min(found["checks"]["bfloat16_cosines"].values()) > 0.99


@pytest.mark.benchmark
def test_backbones(benchmark, backbone):
    found = benchmark("backbones", "--rounds", "1", "--backbones", backbone)[str(backbone)]
    assert 0 < found["summary_difference"] < 1e-3  # Zero would be one side against itself.
    assert 0 < found["token_difference"] < 1e-3


@pytest.mark.benchmark
def test_editor_step(benchmark, monkeypatch):
    """It times the networks that it says, and the full ones have the documented sizes."""
    monkeypatch.setattr(sys, "path", [str(FOLDER), *sys.path])
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # As importing it would.
    script = runpy.run_path(FOLDER / "editor_step.py")

    def parameters(name, side):
        photo = {"labels": np.zeros((1, side, side), "u1")}
        photo["pixels"] = np.zeros((1, side, side, 3), "u1")
        module = script["network"](name, side, "float32")
        shapes = jax.eval_shape(lambda: script["blocks"].initial_params(module, 0, photo))
        return sum(x.size for x in jax.tree.leaves(shapes))

    found = benchmark("editor_step", "--rounds", "1", "--batch", "2")
    for name, millions in (("shape", 7.4), ("texture", 188.9)):
        assert round(parameters(name, 256) / 1e6, 1) == millions
        assert found[name]["parameters"] == parameters(name, 32)
        assert found[name]["pictures_per_second"] == pytest.approx(2 / found[name]["seconds"])


@pytest.mark.benchmark
@pytest.mark.parametrize("program", ["shape", "texture"])
def test_the_editors_steps_are_counted_by_part(benchmark, program):
    found = benchmark("compiled_step", "--here", "--program", program)
    assert all(row["kernels"] for row in found["parts"].values())


@pytest.mark.benchmark
def test_pipeline(benchmark):
    found = benchmark("pipeline", "--rounds", "1")
    assert (found["tenth"]["items"], found["full"]["items"]) == (50, 500)
    assert found["full"]["inputs"] == "resident"


@pytest.mark.benchmark
def test_serving(benchmark, plus_run):
    found = benchmark("serving", "--workdir", plus_run)
    assert (found["server_errors"], found["different_answers"]) == (0, 0)


@pytest.mark.benchmark
@pytest.mark.parametrize("program", ["backbone", "text", "outfits", "search"])
def test_the_default_jobs_programs_lower_for_a_tpu(benchmark, program):
    found = benchmark("compiled_step", "--tpu", "--program", program)
    assert bool(found["pallas_kernels"]) == (program in ("backbone", "text"))


@pytest.mark.benchmark
@pytest.mark.parametrize("flags", [[], ["--real"]])
def test_whole_job(benchmark, tmp_path, flags):
    found = benchmark("whole_job", "--backbone", toy_text.write(tmp_path / "toy"), *flags)["300"]
    assert all(stage["seconds"] > 0 for stage in found["stages"].values())
    assert {"features", "titles", "training", "export"} <= found["stages"].keys()


@pytest.mark.benchmark
def test_day(benchmark, tmp_path):
    found = benchmark("day", "--backbone", toy_text.write(tmp_path / "toy"))["300"]
    assert all(found[pictures]["cpu_seconds"] > 0 for pictures in ("files", "addresses"))


@pytest.mark.benchmark
def test_replay(benchmark, tmp_path):
    found = benchmark("replay", "--backbone", toy_text.write(tmp_path / "toy"))
    assert (found["failed"], found["sold_out_offered"], len(found["months"])) == (0, 0, 3)
    assert found["requests"] > 0


@pytest.mark.benchmark
def test_features(benchmark, backbone):
    found = benchmark("features", "--rounds", "1", "--backbone", backbone)
    assert min(found["least_cosine"][name] for name in ("torch", "openvino")) > 0.999


@pytest.mark.benchmark
def test_export(benchmark, outfits_run):
    found = benchmark("export", "--rounds", "1", "--workdir", outfits_run)
    assert (found["items"], found["rows"]) == (180, 1800)
    export, *products = (found["seconds"][name] for name in ("export", "jax", "numpy"))
    assert found["times_the_product"] == pytest.approx(export / min(products))


def test_the_garments_that_a_description_names(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    named = runpy.run_path(str(FOLDER / "descriptions.py"))["named"]
    text = "Long-sleeved vest top in sweatshirt fabric. T-shirt fit. 5-pocket jeans, top-stitched."
    assert [named(text, kind) for kind in ("top", "bottom")] == ["Vest top", "Trousers"]
    assert (named("A T-shirt with a shirt collar", "top"), named("A top", "bottom")) == (
        "T-shirt",
        "",
    )


@pytest.mark.benchmark
def test_shoppers(benchmark, outfits_run, tmp_path):
    lines = [f"c{n % 5},2020-0{1 + n % 7}-01,bag-{n % 20:04}" for n in range(60)]
    (tmp_path / "orders.csv").write_text("\n".join(["customer,date,sku", *lines]))
    asked = [f"valid,c{n},2020-08-01,top-0002,bag-002{n},bag-0001|gone" for n in range(3)]
    columns = "split,customer,date,given,missing,wrong"
    (tmp_path / "questions.csv").write_text("\n".join([columns, *asked]))
    flags = "--workdir", outfits_run, "--shop", tmp_path, "--rounds", "1", "--copies", "2"
    found = benchmark("shoppers", *flags)
    aucs = {name: row["auc"] for name, row in found["valid"].items()}
    gain = aucs["with the history"] - aucs["without it"]
    assert aucs["gain from the history"] == pytest.approx(gain)
    assert found["time"]["items"] == 360
