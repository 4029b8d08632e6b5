"""Maryland Polyvore (Han et al., 2017) and Polyvore Outfits (Vasileva et al., 2018)."""

import contextlib
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..catalogue.rows import SPLITS
from ..errors import InputError
from ..files import tables
from ..files.json_files import read_json
from . import categories
from .gathered import Gathered, Key, Options, SourceBlank, SourceOutfit, one_file, required_file

Record = dict[str, Any]
Places = Mapping[str, tuple[str, Key]]  # For each `<set_id>_<index>`, its outfit and its item.
# An outfit's items and its title, from its record.
Parse = Callable[[Record], tuple[list[Key], str | None]]


def maryland(source: Path, options: Options) -> Gathered:
    """An item recurs across outfits under the `tid` of its address, with a picture in each."""
    found = Gathered()
    images = options.images or source / "images"
    first_kinds: dict[str, str] = {}  # A catalogue gives an item one kind, whatever outfits say.

    def item_in(set_id: str, item: Record) -> Key:
        query = urllib.parse.parse_qs(urllib.parse.urlsplit(item["image"]).query)
        name = query.get("tid", [f"{set_id}-{item['index']}"])[0]
        category = int(item["categoryid"])
        if options.whole_outfits:
            kind = first_kinds.setdefault(name, categories.MARYLAND.get(category, categories.OTHER))
        else:
            kind = categories.MARYLAND_PAIRS.get(category, categories.OTHER)
        found.attributes[kind, name] = {"title": _one_line(item.get("name"))}
        found.pictures.setdefault((kind, name), []).append(images / set_id / f"{item['index']}.jpg")
        return kind, name

    def parse(outfit: Record) -> tuple[list[Key], str | None]:
        return [item_in(str(outfit["set_id"]), x) for x in outfit["items"]], outfit.get("name")

    _read_splits("Maryland Polyvore", source / "{}_no_dup.json", parse, options, found)
    return found


def outfits(source: Path, options: Options) -> Gathered:
    """Either of its two variants, which split by outfit or by item."""
    found = Gathered()
    images = options.images or source / "images"
    metadata = read_json(required_file(source, "polyvore_item_metadata.json"))
    titles = {}
    if options.titles:
        titles = read_json(required_file(source, "polyvore_outfit_titles.json"))

    def item_named(name: str) -> Key:
        about = metadata[name]
        key = categories.kind_of(categories.POLYVORE, about["semantic_category"] or ""), name
        title = _one_line(about.get("title")) or _one_line(about.get("url_name"))
        found.pictures[key] = [images / f"{name}.jpg"]
        found.attributes[key] = {"title": title}
        if options.whole_outfits:
            found.attributes[key]["fine_category"] = str(about.get("category_id") or "")
        return key

    def parse(outfit: Record) -> tuple[list[Key], str | None]:
        named = titles.get(str(outfit["set_id"]), {})
        keys = [item_named(str(item["item_id"])) for item in outfit["items"]]
        return keys, named.get("title") or named.get("url_name")

    _read_splits("Polyvore Outfits", source / options.variant / "{}.json", parse, options, found)
    return found


def _one_line(title: str | None) -> str:
    return " ".join((title or "").split())


def _read_splits(what: str, files: Path, parse: Parse, options: Options, found: Gathered) -> None:
    """The name of `files` has a place for the split's."""
    paths = {x: path for x in SPLITS if (path := one_file(files.parent, files.name.format(x)))}
    if not paths:
        raise InputError(f"{files.parent} has no {files.name.format('train')}")
    for split, path in paths.items():
        listed = {}
        with _laid_out_as(what, path):
            for outfit in read_json(path):
                keys, title = parse(outfit)
                name = found.add(keys, split, (title or "") * options.titles, str(outfit["set_id"]))
                for item, key in zip(outfit["items"], keys, strict=True):
                    listed[f"{outfit['set_id']}_{item['index']}"] = name, key
        if options.whole_outfits and split != "train":
            _read_compatibility(files.parent, split, listed, found)
            _read_blanks(files.parent, split, listed, found)


@contextlib.contextmanager
def _laid_out_as(name: str, path: Path) -> Iterator[None]:
    """Turns a surprise in a JSON file's shape into a message."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is not laid out as {name}: {error!r}") from error


def _look_up(names: list[str], listed: Places, split: str, place: str) -> list[Key]:
    if unknown := [name for name in names if name not in listed]:
        raise InputError(f"{place}: no {split} outfit has the item {unknown[0]!r}")
    return [listed[name][1] for name in names]


def _read_compatibility(folder: Path, split: str, listed: Places, found: Gathered) -> None:
    """A catalogue's true outfits are all those of the split, so the file's are only checked."""
    marylands = ["fashion?compatibility?prediction.txt"] * (split == "test")
    if not (path := one_file(folder, f"compatibility_{split}.txt", *marylands)):
        return
    true = set()
    for number, line in enumerate(tables.lines(path), 1):
        if not (words := line.split()):
            continue
        place = f"{path}, line {number}"
        if words[0] not in ("0", "1"):
            raise InputError(f"{place}: it starts with {words[0][:40]!r}, not with 0 or 1")
        items = frozenset(_look_up(words[1:], listed, split, place))
        if words[0] == "1":
            true.add(items)
        else:
            found.fakes[f"fake-{split}-{number}"] = SourceOutfit(tuple(items), split)
    if differing := true ^ {frozenset(x.items) for x in found.outfits.values() if x.split == split}:
        found.notes.append(
            f"{len(differing):,} true outfits are in only one of {path.name} and the {split} "
            "split. jaxnor scores the split's, so its AUC is not on the file's questions."
        )


def _read_blanks(folder: Path, split: str, listed: Places, found: Gathered) -> None:
    """The right answer is the one that makes the outfit whole, wherever it stands in the list."""
    names = f"fill_in_blank_{split}.json", f"fill_in_the_blank_{split}.json"
    if not (path := one_file(folder, *names)):
        return
    with _laid_out_as("Polyvore's fill-in-the-blank questions", path):
        for number, question in enumerate(read_json(path), 1):
            given, answers = (question[part] for part in ("question", "answers"))
            place = f"{path}, question {number}"
            rest, choices = (set(_look_up(x, listed, split, place)) for x in (given, answers))
            outfit = listed[given[0]][0]
            own = {listed[x][1] for x in answers if listed[x][0] == outfit and x not in given}
            right = [item for item in own if rest | {item} == set(found.outfits[outfit].items)]
            missing = right[0] if len(right) == 1 else None
            found.blanks.append(SourceBlank(split, outfit, missing, choices - set(right)))
