"""What a reader finds in a data set, before filters and before pictures are looked for."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..catalogue.kinds import kind_named
from ..errors import InputError
from ..files import pictures
from ..files.spelling import composed

Key = tuple[str, str]  # A kind and the data set's own id, which a pair's two kinds may share.
OWN_SPLIT = "The source has no training split, so jaxnor will draw its own."


class Outfit(NamedTuple):
    """A whole outfit, true or false. Its split is "" if the source gives none."""

    split: str
    items: frozenset[Key]


class Blank(NamedTuple):
    """A fill-in-the-blank question. `missing` is None if no one answer completes the outfit."""

    split: str
    outfit: str
    missing: Key | None
    wrong: frozenset[Key]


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
    """Pairs or whole outfits, by the data set's own ids. A picture may be in several places."""

    pictures: dict[Key, list[Path]] = dataclasses.field(default_factory=dict)
    attributes: dict[Key, dict[str, str]] = dataclasses.field(default_factory=dict)
    pairs: list[tuple[str, str, str]] = dataclasses.field(default_factory=list)  # With the split.
    comments: list[tuple[str, str, str]] = dataclasses.field(default_factory=list)
    # By split and top, each listed bottom's label.
    candidates: dict[tuple[str, str], dict[str, bool]] = dataclasses.field(default_factory=dict)
    outfits: dict[str, Outfit] = dataclasses.field(default_factory=dict)
    fakes: dict[str, Outfit] = dataclasses.field(default_factory=dict)
    blanks: list[Blank] = dataclasses.field(default_factory=list)
    notes: list[str] = dataclasses.field(default_factory=list)  # What the user is told at the end.

    def add_whole(self, name: str, items: Iterable[Key], split: str = "") -> None:
        """Keeps an outfit whole. An item counts once."""
        self.outfits[name] = Outfit(split, frozenset(items))

    def add_outfit(self, items: Iterable[Key], split: str = "", comment: str = "") -> None:
        """Pairs each of an outfit's tops with each of its bottoms."""
        unique = list(dict.fromkeys(items))
        sides = ([name for kind, name in unique if kind == side] for side in ("top", "bottom"))
        for top, bottom in itertools.product(*sides):
            self.pairs.append((top, bottom, split))
            if comment.strip():
                self.comments.append((top, bottom, comment.strip()))

    def item_keys(self) -> set[Key]:
        """Every item that a pair, a list, an outfit or a question names."""
        listed = {("bottom", name) for labels in self.candidates.values() for name in labels}
        listed.update(*(x.items for x in (*self.outfits.values(), *self.fakes.values())))
        listed.update(*(blank.wrong for blank in self.blanks))
        return listed | {key for t, b, _ in self.pairs for key in (("top", t), ("bottom", b))}

    def find_by_name(self, folder: Path) -> None:
        """Looks under a folder for files named as the ids, preferring `top/` for a top."""
        files: dict[str, list[Path]] = {}
        for path in sorted(folder.rglob("*")):
            if path.suffix.lower() in pictures.SUFFIXES:
                for name in (path.stem, path.name):
                    files.setdefault(composed(name), []).append(path)
        for kind, name in self.item_keys():
            places = files.get(composed(name)) or [folder / f"{name}.jpg"]
            own = [path for path in places if kind_named(path.parent.name) == kind]
            self.pictures[kind, name] = own or places


def one_file(folder: Path, *patterns: str) -> Path | None:
    """The file in a folder that matches one of the patterns, in any letter case."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    files = [
        p for p in sorted(folder.iterdir()) if any(Path(p.name.lower()).match(x) for x in patterns)
    ]
    if len(files) > 1:
        raise InputError(f"{folder} has both {files[0].name} and {files[1].name}; keep one")
    return files[0] if files else None


def required_file(folder: Path, *patterns: str) -> Path:
    """`one_file`, which must exist."""
    if path := one_file(folder, *patterns):
        return path
    raise InputError(f"{folder} has no {patterns[0]}")
