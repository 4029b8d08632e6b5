"""What both editors read and write."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.folders import local_path, replacing
from jaxnor.data_pipeline.files.json_files import write_json
from jaxnor.data_pipeline.photos.framing import Pixels
from jaxnor.data_pipeline.photos.labels import Labels, Scheme, read_mask

PICTURES = ("edited.png", "changed.png", "steps.png")
RECORD = "edit.json"
LISTS = ("nearest", "shop")  # Of the record. Each entry has a picture, such as `shop-1.jpg`.
MOST_LISTED = 4

PathOrBytes = str | Path | bytes


def read(
    photo: PathOrBytes, mask: PathOrBytes | None, scheme: Scheme
) -> tuple[Pixels, Labels | None]:
    """A photo, and its mask if it has one."""
    picture = _decoded(photo, "the photo", pictures.decode)
    if mask is None:
        return np.asarray(picture), None
    return np.asarray(picture), _decoded(mask, "the mask", read_mask, scheme, picture.size)


def _decoded(file: PathOrBytes, what: str, decode: Callable[..., Any], *more: Any) -> Any:
    try:
        content = file if isinstance(file, bytes) else pictures.read_bytes(local_path(file))
        return decode(content, *more)
    except InputError as error:
        raise type(error)(f"{what if isinstance(file, bytes) else file}: {error}") from None


def names() -> list[str]:
    """Of every file that an edit may write."""
    listed = (f"{name}-{rank + 1}.jpg" for name in LISTS for rank in range(MOST_LISTED))
    return [*PICTURES, RECORD, *listed]


def without_pictures(edit: Any) -> dict[str, Any]:
    """The fields of a dataclass that belong in the record."""
    return {name: x for name, x in vars(edit).items() if not isinstance(x, Image.Image)}


def save(
    out: str | Path, shown: Sequence[Image.Image], fields: Mapping[str, Any]
) -> dict[str, Any]:
    """Writes `PICTURES` and the record, over those of an earlier edit. Returns the record."""
    folder = local_path(out)
    for name, picture in zip(PICTURES, shown, strict=True):
        with replacing(folder / name) as scratch:
            picture.save(scratch, "PNG")
    record = {"format_version": 1, **fields}
    for name in LISTS:
        for rank, entry in enumerate(record.get(name, ()), 1):
            entry["file"] = f"{name}-{rank}.jpg"
            (folder / entry["file"]).write_bytes(entry.pop("picture"))
    write_json(folder / RECORD, record)
    return record
