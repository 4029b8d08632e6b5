"""Two simulated devices, checked axis names, and small runs that many tests share."""

import gc
import os
import shutil

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # Tiny models spend their time compiling.
os.environ["JAX_TRACEBACK_IN_LOCATIONS_LIMIT"] = "0"
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["OMP_NUM_THREADS"] = "1"  # Each core has a test process of its own.
os.environ["HF_HUB_OFFLINE"] = "1"

import filelock
import jax
import jaxtyping
import pytest
from jax.experimental.compilation_cache import compilation_cache

jaxtyping.install_import_hook("jaxnor.model", "beartype.beartype")

import jaxnor  # noqa: E402
from tests import support, traces  # noqa: E402

gc.set_threshold(50_000)  # Tracing makes millions of objects, and little garbage.


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Builds a named folder once, however many test processes ask for it."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def built(name, build):
        with filelock.FileLock(root / f"{name}.lock"):
            if not (root / name).exists():
                (root / name).mkdir()
                build(root / name)
        return root / name

    return built


@pytest.fixture(scope="session", autouse=True)
def cache(once):
    """All processes share it. Set JAX_COMPILATION_CACHE_DIR to keep programs between runs too."""
    folder = once("cache", lambda _: None)
    os.environ["JAXNOR_CACHE"] = str(folder)
    compiled = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder / "compiled"))
    jax.config.update("jax_compilation_cache_dir", compiled)
    compilation_cache.reset_cache()  # JAX looks for a cache only once.
    return folder


@pytest.fixture(scope="session", autouse=True)
def shared_traces():
    with pytest.MonkeyPatch.context() as patch:
        traces.share(patch)
        yield


@pytest.fixture
def fresh_traces(monkeypatch):
    monkeypatch.setattr(traces, "FIRST", {})


@pytest.fixture
def no_evaluation(monkeypatch):
    """Training ends with the model, for a test that needs no metrics or report."""
    monkeypatch.setattr("jaxnor.jobs.recommender.results.finish", lambda *_, **__: {})


@pytest.fixture
def stored(tmp_path):
    """A copy of what 8447cda stored."""
    return shutil.copytree(support.DATA / "format-1", tmp_path / "format-1")


@pytest.fixture(scope="session")
def wardrobe(once):
    from jaxnor.data_pipeline.demo import wardrobe

    return once("wardrobe", lambda folder: wardrobe.write(folder, items=240, pairs=700))


@pytest.fixture(scope="session")
def run(once, wardrobe):
    """A small NOR, trained until it has learned something."""
    return once(
        "my rün [2025]",
        lambda to: jaxnor.train(data=wardrobe, workdir=to, overrides=support.LEARNED),
    )


@pytest.fixture(scope="session")
def backbone(once):
    return once("siglip", lambda folder: support.write_backbone(folder, "siglip"))


@pytest.fixture(scope="session")
def plus_run(once, wardrobe, backbone):
    """A small NOR+ on a catalogue without comments, so it learns from templates."""

    def build(root):
        data = support.copy_catalogue(wardrobe, root / "data", without="comments.csv")
        settings = support.small_plus(backbone)
        jaxnor.train("nor_plus", data=data, workdir=root / "run", overrides=settings)

    return once("plus", build) / "run"


@pytest.fixture(scope="session")
def editor_run(once):
    """A tiny Fashion++, beside the figures that it was trained on."""
    from jaxnor.data_pipeline.demo import figures

    def build(root):
        figures.write(root / "figures", 150, prints=True)
        support.train_editor(root / "figures", root / "run")

    return once("editor", build) / "run"


@pytest.fixture(scope="session")
def looks_wardrobe(once):
    """Whole outfits of six kinds, with a shop's attributes."""
    return once("looks", support.write_shop)


@pytest.fixture(scope="session")
def outfits_run(once, looks_wardrobe, backbone):
    """A small set model, trained until it has learned something."""
    settings = support.small_outfits(backbone)
    return once(
        "outfits",
        lambda to: jaxnor.train("outfits", data=looks_wardrobe, workdir=to, overrides=settings),
    )
