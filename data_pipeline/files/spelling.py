"""Text that looks the same is the same, whether its accents are composed or decomposed."""

import functools
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any


def composed(text: str) -> str:
    """Unicode's form C, in which "é" is one character."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """What is compared where letter case has no effect. Turkish "İ" is an "i"."""
    if text.isascii():
        return text.lower()
    return composed(unicodedata.normalize("NFD", text).casefold().replace("i\u0307", "i"))


@functools.lru_cache(16384)
def bare(text: str) -> str:
    """Only its letters and digits, with no case and no accents: "En stock ?" is "enstock"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def on_disk(path: Path) -> Path:
    """The path with each name's accents as its file has them. A Mac's are decomposed."""
    # `Path.exists` raises for an overlong name.
    if str(path).isascii() or os.path.lexists(path):
        return path
    folder = on_disk(path.parent) if path.parent != path else path
    names = path.name, composed(path.name), unicodedata.normalize("NFD", path.name)
    return next((folder / name for name in names if os.path.lexists(folder / name)), path)


class Numbers(Mapping[str, int]):
    """Each id's number, by any of its spellings. The ids themselves keep their own."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._exact = {name: number for number, name in enumerate(ids)}
        self._composed = {composed(name): n for n, name in enumerate(ids) if not name.isascii()}

    def __getitem__(self, name: Any) -> int:
        if name in self._exact or not isinstance(name, str):
            return self._exact[name]
        return self._composed[composed(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._exact)

    def __len__(self) -> int:
        return len(self._exact)
