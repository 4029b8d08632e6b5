"""A folder of outfit photos, prepared: split, checked, and decoded once into a TFDS store."""

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, listing
from ..files import pictures
from ..prepare.epochs import Epochs
from ..stores.example_store import Example, ExampleStore, Fields
from . import framing, labels, layouts
from .framing import PhotoSpec
from .labels import GARMENTS, Scheme

SPLITS = ("train", "valid", "test")
_BLANK = "a blank mask"  # Such a photo was never labelled. CCP has one.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Photos:
    """The photos by number, those of `train` first."""

    spec: PhotoSpec
    scheme: Scheme
    sources: list[layouts.Source]
    keys: list[str]  # The hashes of the photo and of the mask, with a dash between.
    splits: dict[str, np.ndarray]
    store: ExampleStore
    skipped: list[str]

    def column(self, name: str, numbers: Sequence[int] | np.ndarray) -> list[Any]:
        """One field of the store: see `_record`."""
        return self.store.column(name, [self.keys[number] for number in numbers])

    def read(self, numbers: Sequence[int] | np.ndarray, *names: str) -> dict[str, np.ndarray]:
        """Some of its arrays, a row for each number."""
        return {name: np.stack(self.column(name, numbers)) for name in names}

    def views(self, rows: np.ndarray, name: str) -> np.ndarray:
        """The parser's "scene" or "scene_labels". Each photo has `spec.views` rows in turn."""
        numbers, views = np.divmod(rows, self.spec.views)
        stored = zip(self.column(name, numbers), views, strict=True)
        return np.stack([np.split(x, self.spec.views)[view] for x, view in stored])

    def whole(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """A photo and its labels as the data set has them."""
        files = self.sources[number].photo, self.sources[number].mask
        photo, mask = map(pictures.read_again, files, self.keys[number].split("-"))
        return open_pair(photo, mask, self.scheme)

    def fingerprints(self) -> dict[str, str]:
        """What a resumed run must find unchanged."""
        files = [pictures.file_hash(key) for key in self.keys]
        described = repr((files, [len(numbers) for numbers in self.splits.values()]))
        return {"photos and masks": hashlib.sha256(described.encode()).hexdigest()}


def open_pair(photo: bytes, mask: bytes, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
    """A data set's photo and its labels."""
    picture = pictures.decode(photo)
    found = labels.read(mask, scheme, picture.size)
    if not found.any():
        raise InputError(_BLANK)
    return np.asarray(picture), found


def _record(photo: np.ndarray, found: np.ndarray, spec: PhotoSpec) -> Example:
    """The generators' view, a cut-out of each garment, and the parser's views one under another."""
    whole = framing.Frame.of_photo(photo)
    views = (
        framing.close_ups(photo, found, spec.scene)
        if spec.close_up_width
        else [(whole.pixels(photo, spec.scene), whole.labels(found, spec.scene))]
    )
    scene, scene_labels = map(np.vstack, zip(*views, strict=True))
    found = spec.as_edited(found)
    record: Example = framing.person(photo, found, (spec.height, spec.width))[1]
    for number, name in enumerate(GARMENTS, labels.TOP):
        inside = found == number
        record[name] = pictures.thumbnail(framing.cut_out(photo, inside)) if inside.any() else b""
    return record | {"scene": scene, "scene_labels": scene_labels}


def prepare(folder: Path, spec: PhotoSpec, cache_dir: Path) -> Photos:
    """Names every unusable photo or mask in one message, unless the spec says to skip them."""
    scheme, sources, unmasked = layouts.find(folder)
    hashes, problems = pictures.hash_files([f for s in sources for f in (s.photo, s.mask)])
    faults = {at // 2: why for at, why in problems.items()}
    keys = {
        n: f"{hashes[2 * n]}-{hashes[2 * n + 1]}" for n in range(len(sources)) if n not in faults
    }
    by_key = {key: sources[n] for n, key in keys.items()}

    def make(key: str) -> Example:
        files = by_key[key].photo, by_key[key].mask
        photo, mask = map(pictures.read_again, files, key.split("-"))
        return _record(*open_pair(photo, mask, scheme), spec)

    frame, scenes = (spec.height, spec.width), (spec.views * spec.scene[0], spec.scene[1])
    fields: Fields = {"pixels": (*frame, 3), "labels": frame, **dict.fromkeys(GARMENTS)}
    fields |= {"scene": (*scenes, 3), "scene_labels": scenes}
    variant = f"{scheme.name}-{spec.height}-{spec.width}-{spec.parsed_size}"
    variant += f"-{spec.close_up_width}" * bool(spec.close_up_width) + "-skirts" * spec.true_skirts
    store = ExampleStore(by_key, fields, make, cache_dir, variant)
    faults |= {n: store.problems[key] for n, key in keys.items() if key in store.problems}
    skipped = [
        f"{sources[n].photo.name} with {sources[n].mask.name}: {faults[n]}"
        for n in sorted(faults)
        if faults[n] != _BLANK
    ]
    good = [n for n in keys if n not in faults]
    if unlabelled := len(unmasked) + len(faults) - len(skipped):
        log.info("Photos left out for having no mask, or a blank one: %d.", unlabelled)
    if skipped and not spec.skip_bad_pictures:
        raise InputError(
            f"{folder} has unusable files (--config.data.skip_bad_pictures=true leaves them out):"
            + listing(skipped)
        )
    if skipped:
        log.warning("Skipped:%s", listing(skipped))
    places = layouts.splits(scheme, [sources[n].name for n in good], [hashes[2 * n] for n in good])
    if set(places) != set(SPLITS):
        raise InputError(f"{folder} has too few different photos to hold any out")
    ordered = sorted(zip(places, good, strict=True), key=lambda entry: SPLITS.index(entry[0]))
    numbers = {split: np.flatnonzero([s == split for s, _ in ordered]) for split in SPLITS}
    return Photos(
        spec,
        scheme,
        [sources[n] for _, n in ordered],
        [keys[n] for _, n in ordered],
        numbers,
        store,
        skipped,
    )


class PhotoBatches(Epochs):
    """Batches of training photos. `fetch`, if given, reads the inputs that travel with them."""

    unit = "pictures"

    def __init__(self, rows: int, size: int, seed: int, shard: tuple[int, int], fetch: Any) -> None:
        super().__init__(rows, size, seed)
        self._shard, self._fetch = shard, fetch

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step."""
        items, real = (np.split(x, self._shard[1])[self._shard[0]] for x in self.chosen(step))
        inputs = self._fetch(items) if self._fetch else {}
        return {
            "items": items.astype(np.int32),
            "weight": real.astype(np.float32),
            "inputs": inputs,
        }
