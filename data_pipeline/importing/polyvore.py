"""Maryland Polyvore (Han et al., 2017) and Polyvore Outfits (Vasileva et al., 2018)."""

import contextlib
import urllib.parse
from collections.abc import Iterator
from pathlib import Path

from ..catalogue.reading import SPLITS
from ..errors import InputError
from ..files.json_files import read_json
from .gathered import Gathered, Options, one_file, required_file

_MARYLAND_KINDS = dict.fromkeys((11, 15, 17, 19, 21, 104, 252, 309, 4495, 4496), "top")
_MARYLAND_KINDS |= dict.fromkeys(
    (*range(7, 11), *range(27, 30), *range(237, 242), *range(253, 256), 310, 332, 4452), "bottom"
)


def _split_files(folder: Path, pattern: str) -> Iterator[tuple[str, Path]]:
    files = {split: one_file(folder, pattern.format(split)) for split in SPLITS}
    if not any(files.values()):
        raise InputError(f"{folder} has no {pattern.format('train')}")
    return ((split, path) for split, path in files.items() if path)


@contextlib.contextmanager
def _laid_out_as(name: str, path: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is not laid out as {name}: {error!r}") from error


def maryland(source: Path, options: Options) -> Gathered:
    """An item recurs across outfits under the `tid` of its address, with a picture in each."""
    found, images = Gathered(), options.images or source / "images"
    for split, path in _split_files(source, "{}_no_dup.json"):
        with _laid_out_as("Maryland Polyvore", path):
            for outfit in read_json(path):
                keys = []
                for item in outfit["items"]:
                    if kind := _MARYLAND_KINDS.get(int(item["categoryid"])):
                        query = urllib.parse.parse_qs(urllib.parse.urlsplit(item["image"]).query)
                        keys.append(
                            (kind, query.get("tid", [f"{outfit['set_id']}-{item['index']}"])[0])
                        )
                        picture = images / str(outfit["set_id"]) / f"{item['index']}.jpg"
                        found.pictures.setdefault(keys[-1], []).append(picture)
                        found.attributes[keys[-1]] = {"name": item.get("name") or ""}
                found.add_outfit(keys, split, (outfit.get("name") or "") * options.titles)
    return found


def outfits(source: Path, options: Options) -> Gathered:
    """Either of its two variants, which split by outfit or by item."""
    found, images = Gathered(), options.images or source / "images"
    metadata = read_json(required_file(source, "polyvore_item_metadata.json"))
    titles = (
        read_json(required_file(source, "polyvore_outfit_titles.json")) if options.titles else {}
    )
    kinds = {"tops": "top", "bottoms": "bottom"}
    for split, path in _split_files(source / options.variant, "{}.json"):
        with _laid_out_as("Polyvore Outfits", path):
            for outfit in read_json(path):
                ids = [str(item["item_id"]) for item in outfit["items"]]
                keys = [(kinds.get(metadata[name]["semantic_category"], ""), name) for name in ids]
                found.pictures |= {key: [images / f"{key[1]}.jpg"] for key in keys}
                named = titles.get(str(outfit["set_id"]), {})
                found.add_outfit(keys, split, named.get("title") or named.get("url_name") or "")
    return found
