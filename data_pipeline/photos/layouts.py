"""Finding the photos, masks and splits of a folder in CCP's or ATR's layout."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, listing
from ..files import pictures, scanning
from ..files.spelling import composed
from .labels import ATR, CCP, Labels, Scheme, read_mask

# For each label set: the folders of its photos and of its masks.
LAYOUTS = {CCP: ("photos", "annotations/pixel-level"), ATR: ("JPEGImages", "SegmentationClassAug")}
SPLITS = ("train", "valid", "test")
CCP_ENDS = (750, 800)  # The numbers of its last `train` and last `valid` photos.
FEWEST = 12


class Source(NamedTuple):
    """One photo's files."""

    photo: Path
    mask: Path


def find(folder: Path) -> tuple[Scheme, list[Source], int]:
    """The label set, the photos that have a mask, and how many have none."""
    for scheme, places in LAYOUTS.items():
        if all((folder / place).is_dir() for place in places):
            photos, masks = (_by_stem(folder / place) for place in places)
            if orphans := [str(masks[stem]) for stem in sorted(masks.keys() - photos.keys())]:
                raise InputError(f"these masks have no photo in {places[0]}:{listing(orphans)}")
            if (count := len(masks)) < FEWEST:
                raise InputError(f"{folder} has {count} photos with masks; {FEWEST} are needed")
            sources = [Source(photos[stem], mask) for stem, mask in masks.items()]
            return scheme, sorted(sources, key=lambda x: x.mask.stem), len(photos) - count
    expected = " or ".join("{}/ with {}/ ({})".format(*x, s.name) for s, x in LAYOUTS.items())
    raise InputError(f"{folder} is not a folder of outfit photos: it needs {expected}")


def ccp_split(folder: Path, name: str) -> list[Source]:
    """The files of one of CCP's `SPLITS`."""
    scheme, sources, _ = find(folder)
    names = [source.mask.stem for source in sources]
    places = split(scheme, names, names)
    return [source for source, at in zip(sources, places, strict=True) if SPLITS[at] == name]


def read(source: Source, scheme: Scheme) -> tuple[np.ndarray, Labels]:
    """A photo and its labels."""
    picture = pictures.decode(pictures.read_bytes(source.photo))
    return np.asarray(picture), read_mask(pictures.read_bytes(source.mask), scheme, picture.size)


def _by_stem(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in scanning.pictures_in(folder, pictures.SUFFIXES | {".mat"}, deep=False):
        if (first := found.setdefault(composed(path.stem), path)) != path:
            raise InputError(f"{first} and {path.name} have the same name")
    return found


def split(scheme: Scheme, names: list[str], hashes: list[str]) -> list[int]:
    """Each photo's place among `SPLITS`. Copies of a photo share the first one's.

    CCP is split by number. Other photos go by their hash: a tenth each to `valid` and `test`.
    """
    numbers = [int(name) for name in names if scheme is CCP and name.isdecimal()]
    places = [sum(number > end for end in CCP_ENDS) for number in numbers]
    if len(places) < len(names) or len(set(places)) < len(SPLITS):
        ranks = {digest: rank for rank, digest in enumerate(sorted(set(hashes)))}
        held = max(2, len(ranks) // 10)
        places = [max(0, 2 - ranks[digest] // held) for digest in hashes]
    first: dict[str, int] = {}
    return [first.setdefault(digest, place) for digest, place in zip(hashes, places, strict=True)]
