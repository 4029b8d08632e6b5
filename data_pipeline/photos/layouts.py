"""Finding the photos, masks and splits of a folder in CCP's or ATR's layout."""

import dataclasses
from pathlib import Path

from ..errors import InputError, listing
from ..files import pictures, scanning
from ..files.spelling import composed
from .labels import ATR, CCP, Scheme

# For each label set: the folders of its photos and of its masks.
LAYOUTS = {CCP: ("photos", "annotations/pixel-level"), ATR: ("JPEGImages", "SegmentationClassAug")}
CCP_LAST_TRAIN, CCP_LAST_VALID = 750, 800
FEWEST = 12


@dataclasses.dataclass(frozen=True)
class Source:
    """One photo's files."""

    name: str
    photo: Path
    mask: Path


def find(folder: Path) -> tuple[Scheme, list[Source], list[str]]:
    """The label set, the photos that have a mask, and the names of those that have none."""
    for scheme, places in LAYOUTS.items():
        if all((folder / place).is_dir() for place in places):
            photos, masks = (_by_stem(folder / place) for place in places)
            if orphans := [str(masks[stem]) for stem in sorted(masks.keys() - photos.keys())]:
                raise InputError(f"these masks have no photo in {places[0]}:{listing(orphans)}")
            if len(masks) < FEWEST:
                raise InputError(
                    f"{folder} has {len(masks)} photos with masks; {FEWEST} are needed"
                )
            sources = [Source(mask.stem, photos[stem], mask) for stem, mask in masks.items()]
            sources.sort(key=lambda source: source.name)
            return scheme, sources, sorted(photos.keys() - masks.keys())
    expected = " or ".join("{}/ with {}/ ({})".format(*x, s.name) for s, x in LAYOUTS.items())
    raise InputError(f"{folder} is not a folder of outfit photos: it needs {expected}")


def _by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in scanning.pictures_in(folder, pictures.SUFFIXES | {".mat"}, deep=False):
        stem = composed(path.stem)
        if found.setdefault(stem, path) != path:
            raise InputError(f"{found[stem]} and {path.name} have the same name")
    return found


def splits(scheme: Scheme, names: list[str], hashes: list[str]) -> list[str]:
    """Each photo's split. Copies of a photo share the first one's.

    CCP is split by number. Other photos go by their hash: a tenth each to `valid` and `test`.
    """
    numbers = [int(name) for name in names if scheme is CCP and name.isdecimal()]
    places = [(n > CCP_LAST_TRAIN) + (n > CCP_LAST_VALID) for n in numbers]
    if len(places) < len(names) or len(set(places)) < 3:
        ranks = {digest: rank for rank, digest in enumerate(sorted(set(hashes)))}
        held = max(2, len(ranks) // 10)
        places = [max(0, 2 - ranks[digest] // held) for digest in hashes]
    first: dict[str, int] = {}
    return [
        ("train", "valid", "test")[first.setdefault(digest, place)]
        for digest, place in zip(hashes, places, strict=True)
    ]
