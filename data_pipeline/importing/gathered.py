"""What a reader finds in a data set, before filters and before pictures are looked for."""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError

Key = tuple[str, str]  # A kind and the data set's own id, which a pair's two kinds may share.


class SourceOutfit(NamedTuple):
    """True or false. A pair is an outfit of a top and then a bottom."""

    items: tuple[Key, ...]
    split: str = ""  # If the source gives one.
    comment: str = ""


class SourceBlank(NamedTuple):
    """A fill-in-the-blank question. `missing` is None if no one answer completes the outfit."""

    split: str
    outfit: str
    missing: Key | None
    wrong: set[Key]


@dataclasses.dataclass(frozen=True)
class Options:
    """The flags of `jaxnor import`."""

    images: Path | None = None
    columns: str | None = None
    variant: str = "nondisjoint"
    titles: bool = False
    min_words: int = 0
    min_occurrences: int = 0
    whole_outfits: bool = False

    def named_columns(self, allowed: Sequence[str]) -> dict[str, str]:
        """`--columns top=A,bottom=B` as a dictionary, in lower case."""
        parts = [part.lower().partition("=") for part in (self.columns or "").split(",") if part]
        named = {role.strip(): column.strip() for role, _, column in parts}
        if not all(named.values()) or not named.keys() <= set(allowed):
            raise InputError(f"--columns takes ROLE=COLUMN,... with the roles {', '.join(allowed)}")
        return named


@dataclasses.dataclass
class Gathered:
    """Outfits by name, and what goes with them. A picture may be in several places."""

    pictures: dict[Key, list[Path]] = dataclasses.field(default_factory=dict)
    attributes: dict[Key, dict[str, str]] = dataclasses.field(default_factory=dict)
    outfits: dict[str, SourceOutfit] = dataclasses.field(default_factory=dict)
    fakes: dict[str, SourceOutfit] = dataclasses.field(default_factory=dict)
    blanks: list[SourceBlank] = dataclasses.field(default_factory=list)
    # By split and top, each listed bottom's label.
    candidates: dict[tuple[str, Key], dict[Key, bool]] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)  # What the user is told at the end.

    def add(self, items: Iterable[Key], split: str = "", comment: str = "", name: str = "") -> str:
        """Adds an outfit, in which an item counts once. Returns its name, which is its alone."""
        if name in self.outfits:
            name = f"{name}-{len(self.outfits)}"
        self.outfits[name] = SourceOutfit(tuple(dict.fromkeys(items)), split, comment.strip())
        return name

    def item_keys(self) -> set[Key]:
        """Every item that an outfit, a list or a question names."""
        return set[Key]().union(
            *(outfit.items for outfit in (*self.outfits.values(), *self.fakes.values())),
            *(blank.wrong for blank in self.blanks),
            *self.candidates.values(),
        )


def one_file(folder: Path, *patterns: str) -> Path | None:
    """The file in a folder that matches one of the patterns, in any letter case."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    files = [x for x in sorted(folder.iterdir()) if any(map(Path(x.name.lower()).match, patterns))]
    if len(files) > 1:
        raise InputError(f"{folder} has both {files[0].name} and {files[1].name}; keep one")
    return files[0] if files else None


def required_file(folder: Path, *patterns: str) -> Path:
    """`one_file`, which must exist."""
    if path := one_file(folder, *patterns):
        return path
    raise InputError(f"{folder} has no {patterns[0]}")
