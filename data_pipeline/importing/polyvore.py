"""Maryland Polyvore (Han et al., 2017) and Polyvore Outfits (Vasileva et al., 2018)."""

import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..catalogue.rows import SPLITS
from ..errors import InputError
from ..files.json_files import read_json
from . import categories, questions
from .gathered import Gathered, Key, Options, one_file, required_file
from .questions import laid_out_as


def _split_files(folder: Path, pattern: str) -> Iterator[tuple[str, Path]]:
    files = {split: one_file(folder, pattern.format(split)) for split in SPLITS}
    if not any(files.values()):
        raise InputError(f"{folder} has no {pattern.format('train')}")
    return ((split, path) for split, path in files.items() if path)


def _add_whole(
    found: Gathered, split: str, outfit: dict[str, Any], keys: list[Key]
) -> questions.Listed:
    """Adds an outfit, and returns its items by the names that questions give them."""
    set_id = str(outfit["set_id"])
    name = f"{set_id}-{len(found.outfits)}" if set_id in found.outfits else set_id
    found.add_whole(name, keys, split)
    places = (f"{set_id}_{item['index']}" for item in outfit["items"])
    return {place: (name, key) for place, key in zip(places, keys, strict=True)}


def _one_line(title: str | None) -> str:
    return " ".join((title or "").split())


def maryland(source: Path, options: Options) -> Gathered:
    """An item recurs across outfits under the `tid` of its address, with a picture in each."""
    found, images = Gathered(), options.images or source / "images"
    first_kinds: dict[str, str] = {}  # A catalogue gives an item one kind, whatever outfits say.

    def item_in(set_id: str, item: dict[str, Any]) -> Key:
        query = urllib.parse.parse_qs(urllib.parse.urlsplit(item["image"]).query)
        name, category = query.get("tid", [f"{set_id}-{item['index']}"])[0], int(item["categoryid"])
        if options.whole_outfits:
            kind = first_kinds.setdefault(name, categories.MARYLAND.get(category, categories.OTHER))
            found.attributes[kind, name] = {"title": _one_line(item.get("name"))}
        else:
            kind = categories.MARYLAND_PAIRS[category]
            found.attributes[kind, name] = {"name": item.get("name") or ""}
        found.pictures.setdefault((kind, name), []).append(images / set_id / f"{item['index']}.jpg")
        return kind, name

    for split, path in _split_files(source, "{}_no_dup.json"):
        listed: dict[str, tuple[str, Key]] = {}
        with laid_out_as("Maryland Polyvore", path):
            for outfit in read_json(path):
                keys = [
                    item_in(str(outfit["set_id"]), item)
                    for item in outfit["items"]
                    if options.whole_outfits or int(item["categoryid"]) in categories.MARYLAND_PAIRS
                ]
                if options.whole_outfits:
                    listed |= _add_whole(found, split, outfit, keys)
                else:
                    found.add_outfit(keys, split, (outfit.get("name") or "") * options.titles)
        if options.whole_outfits and split != "train":
            questions.read(source, split, listed, found)
    return found


def outfits(source: Path, options: Options) -> Gathered:
    """Either of its two variants, which split by outfit or by item."""
    found, images = Gathered(), options.images or source / "images"
    metadata = read_json(required_file(source, "polyvore_item_metadata.json"))
    titles = (
        read_json(required_file(source, "polyvore_outfit_titles.json")) if options.titles else {}
    )

    def item_named(name: str) -> Key:
        about = metadata[name]
        key = categories.polyvore_outfits(about["semantic_category"] or ""), name
        found.pictures[key] = [images / f"{name}.jpg"]
        if options.whole_outfits:
            found.attributes[key] = {
                "title": _one_line(about.get("title")) or _one_line(about.get("url_name"))
            }
        return key

    for split, path in _split_files(source / options.variant, "{}.json"):
        listed: dict[str, tuple[str, Key]] = {}
        with laid_out_as("Polyvore Outfits", path):
            for outfit in read_json(path):
                keys = [item_named(str(item["item_id"])) for item in outfit["items"]]
                if options.whole_outfits:
                    listed |= _add_whole(found, split, outfit, keys)
                else:
                    named = titles.get(str(outfit["set_id"]), {})
                    found.add_outfit(keys, split, named.get("title") or named.get("url_name") or "")
        if options.whole_outfits and split != "train":
            questions.read(path.parent, split, listed, found)
    return found
