"""The run folder: its layout, its record, and the check that a resumed run is the same run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.numpy
from ml_collections import ConfigDict

from jaxnor import __version__
from jaxnor import config as configs
from jaxnor.config import own_models
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.folders import is_unused, local_path, replacing
from jaxnor.data_pipeline.files.json_files import (
    NotJsonError,
    read_json,
    read_versioned,
    write_json,
)
from jaxnor.storage import migrate

FORMAT_VERSION = 2
MODELS = "models"
# The settings that may differ when a run resumes. The rest define it.
_FREE = tuple(
    """demo compute. decode. edit. evaluation. rules. data.skip_bad_pictures data.embeddings
    shopper. train.epochs train.patience train.checkpoint_minutes""".split()
)
_SYSTEMS = {"recommender": "a recommender", "editor": "the Fashion++ editor"}


class RunFolder:
    """docs/formats.md describes the files."""

    def __init__(self, path: str | Path) -> None:
        self.path = local_path(path)
        self.checkpoints = self.path / "checkpoints"
        self.tensorboard = self.path / "tensorboard"
        self.metrics = self.path / "metrics.json"
        self.report = self.path / "report.html"
        self.details = self.path / "per_query.json"
        self.code = self.path / "model.py"  # Of a model of the user's own.
        self.live_index = self.path / "live-index"  # Searched in place of the run's own items.
        self.events = self.path / "events"  # What shoppers did with the looks.

    def catalogue(self) -> Path | None:
        """The one that `shop` keeps beside it, or else the one it was trained on, if there."""
        home = self.path.resolve()
        folders = [home.with_name(f"{home.name}-catalogue")]
        if recorded := self.record().get("catalogue"):
            folders.append(Path(os.path.normpath(home / recorded)))
        return next(filter(Path.is_dir, folders), None)

    def relative(self, folder: Path) -> str:
        """A folder as the record names it, so that the two can be moved together."""
        return os.path.relpath(folder.resolve(), self.path.resolve())

    def model(self, name: str) -> "RunFolder":
        """A shop's later models are runs of their own, such as "models/2". Its first is ""."""
        return RunFolder(self.path / name)

    def model_of(self, index: Path | None = None) -> str:
        """The name of the model that an index was built with. By default it is the live one."""
        try:
            name = read_json((index or self.live_index) / "index.json").get("model", "")
        except (FileNotFoundError, NotADirectoryError, NotJsonError, AttributeError):
            return ""  # Opening the index says what is wrong.
        return name if name in self.models() else ""

    def live(self) -> "RunFolder":
        """The run whose model answers for this folder."""
        return self.model(self.model_of())

    def models(self) -> list[str]:
        """The names of this run's model and of those that were tried later, the oldest first."""
        reports = self.path.glob(f"{MODELS}/[0-9]*/{self.report.name}")
        numbers = [path.parent.name for path in reports if path.parent.name.isdecimal()]
        return ["", *(f"{MODELS}/{number}" for number in sorted(numbers, key=int))]

    def record(self) -> dict[str, Any]:
        """`run.json`."""
        return migrate.run_record(read_versioned(self.path / "run.json", "a run", FORMAT_VERSION))

    def system(self) -> str:
        """Whether it holds a "recommender" or an "editor"."""
        return configs.system_of(self.record()["config"])

    def config(self, system: str = "recommender") -> ConfigDict:
        """The config that the run was last started with, which must be for this system."""
        if self.system() != system:
            raise InputError(
                f"{self.path} is a run of {_SYSTEMS[self.system()]}, not of {_SYSTEMS[system]}"
            )
        return configs.restore(self.record()["config"])

    def update(self, **changes: Any) -> None:
        """Writes some fields of the record."""
        fresh = {
            "format_version": FORMAT_VERSION,
            "jaxnor": __version__,
            "model": None,
            "finished": False,
        }
        record = fresh if is_unused(self.path) else self.record()
        write_json(self.path / "run.json", record | changes)

    def begin(
        self,
        config: ConfigDict,
        demo: dict[str, Any],
        fingerprints: dict[str, str],
        facts: dict[str, Any],
        **more: Any,
    ) -> None:
        """Records what the run is started or resumed with, and that it is not finished."""
        self.update(
            config=config.to_dict(),
            demo_overrides=demo,
            fingerprints=fingerprints,
            data=facts,
            finished=False,
            **more,
        )
        if source := own_models.kept(config.model.code if "model" in config else ""):
            with replacing(self.code) as scratch:
                scratch.write_bytes(source)

    def has_model(self) -> bool:
        """Whether training has ended at least once, and its model is still there."""
        name = None if is_unused(self.path) else self.record()["model"]
        return bool(name) and (self.path / str(name)).is_dir()

    def is_finished(self, config: ConfigDict) -> bool:
        """Whether the run has been trained and evaluated with exactly this config."""
        if is_unused(self.path) or not self.record()["finished"]:
            return False
        return self.config() == self.settled(config)

    def settled(self, config: ConfigDict) -> ConfigDict:
        """A recommender keeps the batch size that it began with, if the config leaves that open.

        It also keeps any `pinned` values.
        """
        if is_unused(self.path) or configs.system_of(config) == "editor":
            return config
        kept = [
            *self.record().get("pinned", ()),
            *["train.batch_size"] * (not config.train.batch_size),
        ]
        return configs.override(config, {name: self.config()[name] for name in kept})

    def pinned(self, config: ConfigDict) -> dict[str, Any]:
        """The values that the run keeps where its config file has since been given others."""
        if not self.differences(config):
            return {}
        saved = dict(configs.flatten(self.config(configs.system_of(config))))
        return {name: saved[name] for name in self.record().get("pinned", ())}

    def kept_arrays(self, name: str, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Arrays that are made when the run starts, and are the same whenever it resumes."""
        path = self.path / f"{name}.safetensors"
        if not path.exists():
            content = safetensors.numpy.save(make())
            with replacing(path) as scratch:
                scratch.write_bytes(content)
        return safetensors.numpy.load_file(path)

    def differences(self, config: ConfigDict) -> list[str]:
        """The settings that keep this config from resuming the run, if there is one."""
        if is_unused(self.path):
            return []
        saved = dict(configs.flatten(self.config(configs.system_of(config))))
        return [
            f"{name} was {saved[name]} and is now {value}"
            for name, value in configs.flatten(self.settled(config))
            if value != saved.get(name, value) and not name.startswith(_FREE)
        ]

    def check_config(self, config: ConfigDict) -> None:
        """Refuses a folder that holds something else, or a run with other settings."""
        self._refuse(self.differences(config))

    def check_data(self, fingerprints: dict[str, str]) -> None:
        """Refuses a run that was started on another catalogue."""
        if not is_unused(self.path):
            saved = self.record()["fingerprints"]
            changed = [name for name, digest in fingerprints.items() if saved.get(name) != digest]
            self._refuse([f"the {name} differ from those it was started with" for name in changed])

    def _refuse(self, differences: list[str]) -> None:
        if differences:
            raise InputError(
                f"{self.path} holds a different run. Choose another --workdir (with --init-from "
                f"to start from this one's weights):{listing(differences)}"
            )
