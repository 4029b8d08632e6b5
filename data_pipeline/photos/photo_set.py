"""A folder of outfit photos, prepared: checked, split, and decoded once."""

import dataclasses
import hashlib
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, listing
from ..files import pictures
from ..stores.example_store import Example, ExampleStore, Fields
from ..stores.file_hashes import hash_files
from . import framing
from .framing import PhotoSpec
from .labels import GARMENTS, TOP, Labels, Scheme, read_mask
from .layouts import SPLITS, Source, find, split

_BLANK = "a blank mask"  # Such a photo was never labelled. CCP has one.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Photos:
    """The photos by number, those of `train` first."""

    spec: PhotoSpec
    scheme: Scheme
    sources: list[Source]
    keys: list[str]  # The hashes of the photo and of the mask, with a dash between.
    splits: dict[str, np.ndarray]
    store: ExampleStore
    skipped: list[str]

    def column(self, name: str, numbers: Iterable[int]) -> list[Any]:
        """One field of the store: see `_stored`."""
        return self.store.column(name, [self.keys[number] for number in numbers])

    def views(self, name: str, rows: np.ndarray) -> np.ndarray:
        """The parser's "scene" or "scene_labels". Each photo has `spec.views` rows in turn."""
        numbers, views = np.divmod(rows, self.spec.views)
        return np.stack(self.column(name, numbers))[np.arange(len(rows)), views]

    def whole(self, number: int) -> tuple[np.ndarray, Labels]:
        """A photo and its labels as the data set has them."""
        return _read(self.sources[number], self.keys[number], self.scheme)

    def fingerprints(self) -> dict[str, str]:
        """What a resumed run must find unchanged."""
        described = repr((self.keys, [len(numbers) for numbers in self.splits.values()]))
        return {"photos and masks": hashlib.sha256(described.encode()).hexdigest()}


def prepare(folder: Path, spec: PhotoSpec, cache_dir: Path) -> Photos:
    """Names every unusable photo or mask in one message, unless the spec says to skip them."""
    scheme, sources, unmasked = find(folder)
    hashes, problems = hash_files([file for source in sources for file in source], cache_dir)
    faults = {sources[at // 2]: why for at, why in problems.items()}
    keys = {
        x: f"{hashes[2 * n]}-{hashes[2 * n + 1]}" for n, x in enumerate(sources) if x not in faults
    }
    store = _stored({key: source for source, key in keys.items()}, scheme, spec, cache_dir)
    faults |= {source: store.problems[key] for source, key in keys.items() if key in store.problems}
    unusable = [x for x in sources if faults.get(x, _BLANK) != _BLANK]
    skipped = [f"{x.photo.name} with {x.mask.name}: {faults[x]}" for x in unusable]
    if unlabelled := unmasked + len(faults) - len(skipped):
        log.info("Photos left out for having no mask, or a blank one: %d.", unlabelled)
    if skipped and not spec.skip_bad_pictures:
        remedy = "--config.data.skip_bad_pictures=true leaves them out"
        raise InputError(f"{folder} has unusable files ({remedy}):{listing(skipped)}")
    if skipped:
        log.warning("Skipped:%s", listing(skipped))
    good = [source for source in sources if source not in faults]
    places = split(scheme, [x.mask.stem for x in good], [keys[x].split("-")[0] for x in good])
    if len(set(places)) < len(SPLITS):
        raise InputError(f"{folder} has too few different photos to hold any out")
    good = [good[at] for at in np.argsort(places, kind="stable")]
    numbers = {name: np.flatnonzero(np.sort(places) == at) for at, name in enumerate(SPLITS)}
    return Photos(spec, scheme, good, [keys[x] for x in good], numbers, store, skipped)


def _read(source: Source, key: str, scheme: Scheme) -> tuple[np.ndarray, Labels]:
    photo, mask = map(pictures.read_again, source, key.split("-"))
    picture = pictures.decode(photo)
    if not (labels := read_mask(mask, scheme, picture.size)).any():
        raise InputError(_BLANK)
    return np.asarray(picture), labels


def _stored(
    sources: dict[str, Source], scheme: Scheme, spec: PhotoSpec, cache_dir: Path
) -> ExampleStore:
    """For each key: the generators' view, a cut-out of each garment, and the parser's views."""

    def make(key: str) -> Example:
        photo, labels = _read(sources[key], key, scheme)
        record: Example = framing.parser_views(photo, labels, spec)
        labels = spec.as_edited(labels)
        for label, name in enumerate(GARMENTS, TOP):
            cut_out = label in labels and framing.cut_out(photo, labels == label)
            record[name] = pictures.thumbnail(cut_out) if cut_out else b""
        return record | framing.person(photo, labels, spec.size)

    fields: Fields = {"pixels": (*spec.size, 3), "labels": spec.size, **dict.fromkeys(GARMENTS)}
    fields |= {"scene": (spec.views, *spec.scene, 3), "scene_labels": (spec.views, *spec.scene)}
    variant = scheme.name, *spec.size, *spec.scene, spec.views, spec.true_skirts
    return ExampleStore(sources, fields, make, cache_dir, "-".join(map(str, variant)))
