"""Polyvore's published compatibility and fill-in-the-blank files. Both data sets' are alike."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..errors import InputError
from ..files import delimited
from ..files.json_files import read_json
from .gathered import Blank, Gathered, Key, Outfit, one_file

Listed = Mapping[str, tuple[str, Key]]  # For each `<set_id>_<index>`, its outfit and its item.


@contextlib.contextmanager
def laid_out_as(name: str, path: Path) -> Iterator[None]:
    """Turns a surprise in a JSON file's shape into a message."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is not laid out as {name}: {error!r}") from error


def read(folder: Path, split: str, listed: Listed, found: Gathered) -> None:
    """Adds a held-out split's questions, if the folder has them."""
    marylands = ["fashion?compatibility?prediction.txt"] * (split == "test")
    if path := one_file(folder, f"compatibility_{split}.txt", *marylands):
        _read_compatibility(path, split, listed, found)
    if path := one_file(folder, f"fill_in_blank_{split}.json", f"fill_in_the_blank_{split}.json"):
        with laid_out_as("Polyvore's fill-in-the-blank questions", path):
            for number, question in enumerate(read_json(path), 1):
                place = f"{path}, question {number}"
                given, answers = (
                    _known(question[part], listed, split, place) for part in ("question", "answers")
                )
                found.blanks.append(_blank(split, given, answers, listed, found))


def _known(names: Iterable[str], listed: Listed, split: str, place: str) -> list[str]:
    if unknown := [name for name in names if name not in listed]:
        raise InputError(f"{place}: no {split} outfit has the item {unknown[0]!r}")
    return list(names)


def _read_compatibility(path: Path, split: str, listed: Listed, found: Gathered) -> None:
    """A catalogue's true outfits are all those of the split, so the file's are only checked."""
    true = set()
    for number, line in enumerate(delimited.lines(path), 1):
        if not (words := line.split()):
            continue
        place = f"{path}, line {number}"
        if words[0] not in ("0", "1"):
            raise InputError(f"{place}: it starts with {words[0][:40]!r}, not with 0 or 1")
        items = frozenset(listed[name][1] for name in _known(words[1:], listed, split, place))
        if words[0] == "1":
            true.add(items)
        else:
            found.fakes[f"fake-{split}-{number}"] = Outfit(split, items)
    if differing := true ^ {x.items for x in found.outfits.values() if x.split == split}:
        found.notes.append(
            f"{len(differing):,} true outfits are in only one of {path.name} and the {split} "
            "split. jaxnor scores the split's, so its AUC is not on the file's questions."
        )


def _blank(
    split: str, given: list[str], answers: list[str], listed: Listed, found: Gathered
) -> Blank:
    """The right answer is the one that makes the outfit whole, wherever it stands in the list."""
    outfit, rest = listed[given[0]][0], {listed[name][1] for name in given}
    own = {listed[name][1] for name in answers if listed[name][0] == outfit and name not in given}
    right = [item for item in own if rest | {item} == found.outfits[outfit].items]
    choices = frozenset(listed[name][1] for name in answers)
    return Blank(split, outfit, right[0] if len(right) == 1 else None, choices - set(right))
