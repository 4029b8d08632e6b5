"""`compare`: chosen methods on the same splits and candidates, over several seeds."""

import dataclasses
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
from jaxnor.data_pipeline.catalogue import embeddings
from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.demo.wardrobe import SYNTHETIC_MARK
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import is_unused, local_path, sole_writer, writable_cache
from jaxnor.data_pipeline.files.json_files import read_json, read_versioned, write_json
from jaxnor.data_pipeline.files.pictures import Resize
from jaxnor.data_pipeline.prepare import dataset as datasets
from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.stores.picture_files import PictureFiles
from jaxnor.evaluation.holdout import Holdout
from jaxnor.evaluation.outfits import FINE
from jaxnor.jobs.comparing import presentation, scheduling, statistics
from jaxnor.jobs.comparing.methods import METHODS, SHORTCUTS, Direct, Learned
from jaxnor.jobs.comparing.statistics import Result
from jaxnor.jobs.recommender import job, validation
from jaxnor.model.interface import OutfitModel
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
    gpus: Sequence[int | str] = (),
) -> str:
    """Trains what `workdir` lacks, writes the tables and the plot, and returns the Markdown.

    Args:
        workdir: The folder for all runs and results.
        data: A catalogue folder. Without one, the synthetic demo wardrobe is used.
        methods: Names from docs/comparison.md, or config files; by default all names. They decide
            between whole outfits and pairs or, if all are shortcuts, the catalogue's tables do.
        seeds: How many times each method that has any randomness is run.
        reference: What the others are tested against; by default "nor", or else the last.
        overrides: Settings by dotted name; "ibr:train.epochs" applies to one method.
        own: Your own models by name. They train with NOR's config, or with `outfits`.
        gpus: The numbers of the GPUs to train on, one run on each at a time.
    """
    given = [name for each in methods or () for name in str(each).split(",") if name]
    files = {Path(x).stem: Learned(x) for x in given if x.endswith(".py")}
    named = [Path(x).stem if x.endswith(".py") else x.lower().replace("-", "_") for x in given]
    users = files | {name: Learned(_base_of(x), x) for name, x in (own or {}).items()}
    sorts = {name: _base_of(_class_of(x)) for name, x in users.items()}
    catalogue = None if data is None else local_path(data)
    base = _base_experiment(catalogue, set(named) - users.keys(), set(sorts.values()))
    if others := [name for name, its in sorts.items() if its != base]:
        raise InputError(f"{others[0]} is a model of pairs, and whole outfits are being compared")
    known = METHODS[base] | users
    usual = [name for name, x in METHODS[base].items() if _has_inputs(x, catalogue)]
    chosen = list(dict.fromkeys([*(usual if methods is None else named), *users]))
    targets = {key.partition(":")[0] for key in overrides or () if ":" in key}
    if unknown := sorted({*chosen, *targets} - known.keys()):
        raise InputError(f"no method is named {unknown[0]}; there are {', '.join(known)}")
    if seeds < 1 or not chosen or (reference and reference not in chosen):
        raise InputError("compare needs a seed, a method, and a reference among the methods")
    start_devices()
    study = _Study(local_path(workdir), catalogue, overrides or {}, base)
    settings = {n: study.config(n, m) for n in chosen if isinstance(m := known[n], Learned)}
    with sole_writer(study.folder):
        study.begin()
        has_comments = study.dataset.comment_source == "catalogue"
        jobs = {
            name: [study.job_of(name, known[name], *x, n) for n in range(seeds)]
            for name, x in settings.items()
        }
        scheduling.finish([each for its in jobs.values() for each in its], gpus, study.prepare)
        found: dict[str, list[Result]] = {}
        for name in chosen:
            if isinstance(x := known[name], Learned):
                found[name] = [_result(each.run) for each in jobs[name]]
            elif has_comments or not x.writes:
                found[name] = [study.direct(name, x, n) for n in range(seeds if x.seeded else 1)]
        if not found:
            raise InputError("the catalogue has no comments for these methods to choose from")
        reference = next(x for x in (reference, "nor", *reversed(found)) if x and x in found)
        figures = statistics.summarise(found, reference, with_text=has_comments)
        synthetic = " (synthetic)" * (study.catalogue / SYNTHETIC_MARK).exists()
        caption = (
            f"Test split of {study.catalogue.resolve().name}{synthetic}, in percent, over {seeds} "
            "seed(s), with half the width of a 95% bootstrap interval. "
            f"* marks a difference from {reference} at p < 0.05 in a paired t-test."
        )
        return presentation.write(study.folder, figures, caption)


def _class_of(method: Learned) -> type[OutfitModel]:
    return method.model or models.model_class(configs.load(method.experiment), None)


def _base_of(model: type[OutfitModel]) -> str:
    return "nor" if model.slots else "outfits"


def _has_inputs(method: Direct | Learned, data: Path | None) -> bool:
    """A catalogue with embeddings need have no pictures."""
    if not (data and data.is_dir() and embeddings.find(data)):
        return True
    return (
        not method.reads_pixels
        if isinstance(method, Direct)
        else _class_of(method).reads == "backbone"
    )


def _result(run: RunFolder) -> Result:
    return Result(read_json(run.details)["test"], run.record()["progress"]["seconds"])


def _base_experiment(data: Path | None, named: set[str], own: set[str]) -> str:
    """The methods decide or, if they are all shortcuts, the catalogue's tables."""
    if (telling := named - SHORTCUTS.keys()) or own:
        return "outfits" if "outfits" in own or telling & METHODS["outfits"].keys() else "nor"
    has_outfits = data and data.is_dir() and tables.find(data, "outfits")
    return "outfits" if data and has_outfits and not tables.find(data, "pairs") else "nor"


@dataclasses.dataclass
class _Study:
    """One comparison's folder and data, which is prepared as for the `base` experiment."""

    folder: Path
    data: Path | None
    overrides: Mapping[str, Any]
    base: str

    def __post_init__(self) -> None:
        self._record = self.folder / "comparison.json"
        if not is_unused(self.folder):
            read_versioned(self._record, "a comparison", FORMAT_VERSION)
        self._model_type = models.model_class(configs.load(self.base), None)
        self._config = self.config("", Learned(self.base))[0]
        self.prepare = functools.lru_cache(2)(datasets.prepare)

    def config(self, name: str, method: Learned) -> tuple[ConfigDict, dict[str, Any]]:
        """A method's settings, and the demo's overrides among them."""
        shared = {key: x for key, x in self.overrides.items() if ":" not in key}
        prefix = f"{name}:"
        its = {k.removeprefix(prefix): x for k, x in self.overrides.items() if k.startswith(prefix)}
        if fixed := its.keys() & set(_SHARED):
            raise InputError(f"{fixed.pop()} must be the same for all methods")
        reads = _class_of(method).reads
        if reads == "backbone" != self._model_type.reads:
            shared.pop("data.picture_size", None)  # That is for pixels. A backbone has its own.
        its |= {key: self._config[key] for key in _SHARED if name}
        return resolve(
            method.experiment, shared | its, is_demo=self.data is None, model=method.model
        )

    def _read(self, items: ItemTable) -> PictureFiles:
        """For a study in which no method need train on stored pixels."""
        if job.own_embeddings(self._config, self.catalogue):
            backbone = job.backbone_of(self._config, self._model_type, self.catalogue)
            return job.item_files(backbone, self._config, self.catalogue, items)
        size = Resize(self._config.data.picture_size, reduced=True)
        return PictureFiles.checked(items.paths, size, writable_cache())

    def begin(self) -> None:
        """Prepares the data, and refuses a folder that compared methods on other data."""
        self.catalogue = job.catalogue_folder(self.data, self._model_type)
        prepare: job.Prepare = self.prepare
        if self._model_type.reads == "backbone" or job.own_embeddings(self._config, self.catalogue):
            prepare = functools.partial(datasets.prepare, read=self._read)
        given = self.catalogue, self._config, self._model_type, self._record
        self.dataset, fingerprints = job.prepared(*given, prepare)
        self._test = Holdout.of(self.dataset, "test")
        if not len(validation.items_of(self._test)):
            raise InputError("the catalogue has no test queries to compare on")
        if self._record.exists() and read_json(self._record)["fingerprints"] != fingerprints:
            raise InputError(f"{self.folder} holds a comparison on other data; choose another")
        write_json(self._record, {"format_version": FORMAT_VERSION, "fingerprints": fingerprints})

    def job_of(
        self, name: str, how: Any, config: ConfigDict, demo: dict, seed: int
    ) -> scheduling.Job:
        """One run of a method that trains."""
        run = RunFolder(self.folder / "runs" / name / f"seed-{seed}")
        config = configs.override(config, {"seed": config.seed + seed})
        return scheduling.Job(f"{name}, seed {seed}", run, config, demo, self.data, how.model)

    def direct(self, name: str, how: Direct, seed: int) -> Result:
        """Evaluates a method that has no training loop, unless that is done."""
        path = self.folder / "runs" / name / f"seed-{seed}" / "per_query.json"
        items = self.dataset.items
        settings = {name: self._config[name].to_dict() for name in ("data", "evaluation")}
        earlier = read_json(path)["settings"] if path.exists() else {}
        if not (earlier and all(earlier[x].items() <= settings[x].items() for x in settings)):
            log.info("== %s, seed %d", name, seed)
            start = time.monotonic()
            built = how.build(self.dataset, seed=seed, config=self._config, folder=self.catalogue)
            record = {"seconds": time.monotonic() - start, "settings": settings}
            if how.writes:
                reader = ClaimReader(items.attributes, items.kinds)
                found = self._test.measure_comments(built, reader)
            else:
                strict = self._config.evaluation.strict_ties
                found = self._test.measure(built, items.kinds, strict, items.attributes.get(FINE))
            write_json(path, {"test": found.with_ids(items.ids)} | record)
        saved = read_json(path)
        return Result(saved["test"], saved["seconds"])
