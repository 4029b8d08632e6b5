"""`compare`: chosen methods on the same splits and candidates, over several seeds."""

import functools
import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import models
from jaxnor.config.loading import resolve
from jaxnor.data_pipeline.demo.wardrobe import SYNTHETIC_MARK
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import is_unused, local_path, sole_writer, writable_cache
from jaxnor.data_pipeline.files.json_files import read_json, read_versioned, write_json
from jaxnor.data_pipeline.files.pictures import Resize
from jaxnor.data_pipeline.prepare import dataset as datasets
from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.stores.picture_files import PictureFiles
from jaxnor.evaluation.holdout import Holdout, Outcome
from jaxnor.jobs.comparing import presentation, statistics
from jaxnor.jobs.comparing.methods import METHODS, OUTFIT_METHODS, Direct, Trained
from jaxnor.jobs.comparing.statistics import Result
from jaxnor.jobs.recommender import inputs, job, results
from jaxnor.model.interface import OutfitModel
from jaxnor.model.set_model import SetModel
from jaxnor.runtime.neighbours import start_devices
from jaxnor.storage.run_folder import RunFolder

FORMAT_VERSION = 1
# Settings that fix the lists and the measure, and so cannot differ between methods.
_SHARED = ("data.split_seed", "data.negatives", "data.skip_bad_pictures", "evaluation.strict_ties")

log = logging.getLogger("jaxnor")


def compare(
    workdir: str | Path,
    *,
    data: str | Path | None = None,
    methods: Sequence[str] | None = None,
    seeds: int = 3,
    reference: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    own: Mapping[str, type[OutfitModel]] | None = None,
) -> str:
    """Trains what `workdir` lacks, writes the tables and the plot, and returns the Markdown.

    Args:
        workdir: The folder for all runs and results.
        data: A catalogue folder. Without one, the synthetic demo wardrobe is used.
        methods: Names from docs/comparison.md; by default all. Whole outfits are compared if
            "outfits" is among them, or if the catalogue has an outfits.csv and no pairs.csv.
        seeds: How many times each method that has any randomness is run.
        reference: What the others are tested against; by default "nor", or else the last.
        overrides: Settings by dotted name; "ibr:train.epochs" applies to one method.
        own: Your own models by name. They train with NOR's config.
    """
    named = [n.lower().replace("-", "_") for each in methods or () for n in each.split(",") if n]
    whole = _is_of_whole_outfits(data, [*named, *(own or ())])
    usual = OUTFIT_METHODS if whole else METHODS
    known = usual | {
        name: Trained("nor", model) for name, model in (own or {}).items() if not whole
    }
    chosen = list(dict.fromkeys([*(usual if methods is None else named), *(own or ())]))
    overrides = dict(overrides or {})
    targets = {key.partition(":")[0] for key in overrides if ":" in key}
    if unknown := sorted({*chosen, *targets} - known.keys()):
        raise InputError(f"no method is named {unknown[0]}; there are {', '.join(known)}")
    if seeds < 1 or not chosen or (reference and reference not in chosen):
        raise InputError(
            "compare needs a seed, a method, and a reference that is among the methods"
        )
    start_devices()
    study = _Study(local_path(workdir), data and local_path(data), overrides, whole)
    settings = {n: study.config(n, m) for n in chosen if isinstance(m := known[n], Trained)}
    with sole_writer(study.folder):
        study.begin()
        found: dict[str, list[Result]] = {}
        for name in chosen:
            method = known[name]
            if isinstance(method, Trained):
                found[name] = [
                    study.trained(name, method, *settings[name], seed) for seed in range(seeds)
                ]
            elif study.has_comments or not method.writes:
                found[name] = [
                    study.direct(name, method, s) for s in range(seeds if method.seeded else 1)
                ]
        if not found:
            raise InputError("the catalogue has no comments for these methods to choose from")
        reference = (
            reference if reference in found else "nor" if "nor" in found else list(found)[-1]
        )
        ablations = {n for n in found if isinstance(m := known[n], Trained) and m.is_ablation}
        figures = statistics.summarise(found, str(reference), with_text=study.has_comments)
        return presentation.write(
            study.folder, figures, ablations, study.caption(seeds, str(reference))
        )


def _is_of_whole_outfits(data: str | Path | None, named: Sequence[str]) -> bool:
    if set(named) - (METHODS.keys() & OUTFIT_METHODS.keys()):
        return bool(set(named) & (OUTFIT_METHODS.keys() - METHODS.keys()))
    folder = local_path(data or "")
    return bool(
        data
        and folder.is_dir()
        and tables.find(folder, "outfits")
        and not tables.find(folder, "pairs")
    )


class _Study:
    """One comparison's folder and data."""

    def __init__(
        self, folder: Path, data: str | Path | None, overrides: dict[str, Any], whole: bool
    ) -> None:
        self.folder, self._data, self._overrides, self._whole = folder, data, overrides, whole
        if not is_unused(folder):
            read_versioned(folder / "comparison.json", "a comparison", FORMAT_VERSION)
        self._base = self.config("", Trained("outfits" if whole else "nor"))[0]
        self._prepare = functools.lru_cache(2)(datasets.prepare)

    def config(self, name: str, method: Trained) -> tuple[ConfigDict, dict[str, Any]]:
        """A method's settings, and the demo's overrides among them."""
        shared = {key: x for key, x in self._overrides.items() if ":" not in key}
        own = {
            key.partition(":")[2]: x
            for key, x in self._overrides.items()
            if key.startswith(f"{name}:")
        }
        if fixed := own.keys() & set(_SHARED):
            raise InputError(f"{fixed.pop()} must be the same for all methods")
        reads = models.model_class(configs.load(method.experiment), method.model).reads
        if reads == "backbone" and not self._whole:
            shared.pop("data.picture_size", None)  # A backbone has its own.
        own |= {"model.name": method.model.__name__} if method.model else {}
        return resolve(method.experiment, shared | own, is_demo=self._data is None)

    def _dataset_for(self, config: ConfigDict) -> Dataset:
        spec, cache = (
            job.data_spec(config, self.folder / "comparison.json", self._whole),
            writable_cache(),
        )
        folder = job.catalogue_folder(self._data, self._whole)
        if not self._whole:
            return self._prepare(folder, spec, cache)
        resize = Resize(spec.picture_size, reduced=True)  # No method here trains on pixels.
        read = functools.partial(PictureFiles.checked, resize=resize, cache_dir=cache)
        return datasets.prepare(folder, spec, cache, read)

    def begin(self) -> None:
        """Prepares the data, and refuses a folder that compared methods on other data."""
        self._dataset = self._dataset_for(self._base)
        self.has_comments = self._dataset.comment_source == "catalogue"
        asked = [lists.queries for lists in self._dataset.lists["test"].values()]
        if not any(map(len, [self._dataset.outfits["test"]] if self._whole else asked)):
            raise InputError("the catalogue has no test queries to compare on")
        record = {"format_version": FORMAT_VERSION, "fingerprints": self._dataset.fingerprints()}
        path = self.folder / "comparison.json"
        if path.exists() and read_json(path)["fingerprints"] != record["fingerprints"]:
            raise InputError(
                f"{self.folder} holds a comparison on other data; choose another folder"
            )
        write_json(path, record)

    def trained(
        self, name: str, method: Trained, config: ConfigDict, demo: dict, seed: int
    ) -> Result:
        """Trains or resumes one run, unless it is finished."""
        run = RunFolder(self.folder / "runs" / name / f"seed-{seed}")
        config = configs.override(config, {"seed": config.seed + seed})
        if not run.is_finished(config):
            log.info("== %s, seed %d", name, seed)
            job.execute(config, self._data, run, demo=demo, own=method.model, prepare=self._prepare)
            results.finish(run, method.model, with_report=False)
        return Result(read_json(run.details)["test"], run.record()["progress"]["seconds"])

    def direct(self, name: str, method: Direct, seed: int) -> Result:
        """Evaluates a method that has no training loop, unless that is done."""
        path, dataset = (
            self.folder / "runs" / name / f"seed-{seed}" / "per_query.json",
            self._dataset,
        )
        settings = {name: self._base[name].to_dict() for name in ("data", "evaluation")}
        if not path.exists() or read_json(path)["settings"] != settings:
            log.info("== %s, seed %d", name, seed)
            start = time.monotonic()
            more = (
                [inputs.summaries(job.backbone_of(self._base, SetModel), dataset)]
                if method.reads_backbone
                else []
            )
            built, seconds = method.build(dataset, seed, *more), time.monotonic() - start
            outcome = self._outcome(built, writes=method.writes)
            write_json(
                path,
                {
                    "test": outcome.with_ids(dataset.items.ids),
                    "seconds": seconds,
                    "settings": settings,
                },
            )
        saved = read_json(path)
        return Result(saved["test"], saved["seconds"])

    def _outcome(self, built: Any, *, writes: bool) -> Outcome:
        items, test = self._dataset.items, Holdout.of(self._dataset, "test")
        strict_ties = self._base.evaluation.strict_ties
        if self._whole:
            return test.ask(built, items.kinds, strict_ties=strict_ties)
        ranker, writer = (None, built) if writes else (built, None)
        return test.evaluate(
            ranker, writer, ClaimReader(items.attributes, items.kinds), strict_ties=strict_ties
        )

    def caption(self, seeds: int, reference: str) -> str:
        """What the tables show."""
        folder = job.catalogue_folder(self._data, self._whole)
        synthetic = " (synthetic)" * (folder / SYNTHETIC_MARK).exists()
        return (
            f"Test split of {folder.resolve().name}{synthetic}, in percent, over {seeds} seed(s), "
            "with half the width of a 95% bootstrap interval. "
            f"* marks a difference from {reference} at p < 0.05 in a paired t-test."
        )
