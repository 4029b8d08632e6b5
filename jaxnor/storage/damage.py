"""Noticing that a file of a finished model is damaged, and saying what to do."""

import contextlib
import hashlib
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

from jaxnor.data_pipeline.errors import DamagedError
from jaxnor.data_pipeline.files.json_files import NotJsonError, read_json
from jaxnor.storage import migrate
from jaxnor.storage.index import Index

log = logging.getLogger("jaxnor")


def digests(folder: Path) -> dict[str, str]:
    """The SHA-256 of each safetensors file, for `model.json` to hold under "sha256"."""
    return {path.name: _digest(path) for path in sorted(folder.glob("*.safetensors"))}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checked_description(folder: Path) -> dict:
    """`model.json`, once every file that it has a digest of is found to be whole."""
    described = migrate.model_description(read_json(folder / "model.json"), folder)
    for name, digest in described["sha256"].items():
        if _digest(folder / name) != digest:
            raise DamagedError(f"{folder / name} is damaged: it is not what the run wrote")
    return described


@contextlib.contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Around the reading of a model's folder: adds the remedy to the error."""
    try:
        yield
    except (DamagedError, NotJsonError, FileNotFoundError) as error:
        raise DamagedError(
            f"{error}. Restore it from a copy or, if the run still has its checkpoints, "
            f"delete {folder} and run the training command again"
        ) from error


def found_in(folder: Path) -> str:
    """What is wrong with a recommender's model folder, if anything."""
    try:
        described = checked_description(folder)
        Index.open(folder / "items")
        for name in filter(None, ("valid.json", "test.json", described["outfits"])):
            read_json(folder / name)
    except (DamagedError, NotJsonError, FileNotFoundError) as error:
        return str(error)
    return ""


def discard_if_damaged(folder: Path) -> None:
    """Removes such a folder, for a caller that can write it again."""
    if folder.exists() and (problem := found_in(folder)):
        log.warning("%s. Writing the model again from its checkpoint.", problem)
        shutil.rmtree(folder)
