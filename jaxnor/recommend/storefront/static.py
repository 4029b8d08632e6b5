"""The tag and every item's looks as files, for a shop that runs no server."""

import collections
import re
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import clear_partial, is_unused, replacing, sole_writer
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.recommend.storefront import cards, widget
from jaxnor.recommend.storefront.showcase import Showcase
from jaxnor.storage.index import Index

SCRIPT = "looks.js"
ANSWERS = "looks"
LONGEST_NAME = 200  # Characters of a file's name. An item's longer names get no file.
_OURS = {ANSWERS: re.compile(r"[a-z0-9_-]+\.json"), cards.PICTURES: re.compile(r"[0-9a-f]+\.jpg")}


def file_name(name: str) -> str:
    """Safe on any host and disk, and the same in any letter case. `element.js` has its twin."""
    lowered = composed(name.strip().lower())
    return re.sub("[^a-z0-9-]", lambda found: f"_{ord(found[0]):x}_", lowered) + ".json"


def write(index: Index, showcase_of: Callable[[str], Showcase], folder: Path) -> int:
    """Returns how many items have looks. A file that has not changed is left as it is.

    The folder may be served meanwhile: each file is replaced in one step, after its pictures.
    """
    if folder.is_file() or not (is_unused(folder) or (folder / SCRIPT).is_file()):
        raise InputError(
            f"{folder} exists and is not an earlier export of looks; name a new folder"
        )
    files = _files(index)
    count = 0
    with sole_writer(folder):
        _put(folder / SCRIPT, widget.script(is_static=True))
        kept: set[Path] = set()
        for number in tqdm(range(len(index)), "exporting looks", unit=" items"):
            found = showcase_of(index.ids[number])
            count += bool(found.looks)
            for card in (card for look in found.looks for card in look.items):
                if not card.pictures[0].startswith("https:"):  # A secure page loads no other.
                    kept.add(path := folder / card.pictures[-1])
                    if not path.exists():
                        _put(path, cards.picture(index, index.numbers[card.id]))
            content = found.as_json()
            for name in files[number]:
                kept.add(path := folder / ANSWERS / name)
                _put(path, content)
        for name, is_ours in _OURS.items():
            clear_partial(folder / name)
            for path in set((folder / name).glob("*")) - kept:
                if is_ours.fullmatch(path.name):
                    path.unlink()
    return count


def _files(index: Index) -> dict[int, list[str]]:
    """Each item's, for its id, SKUs and product. A file that two would share is neither's."""
    meant = collections.defaultdict(set)
    for name, number in index.named.items():
        meant[file_name(name)].add(number)
    found = collections.defaultdict(list)
    for name, (number, *others) in meant.items():
        if not others and len(name) <= LONGEST_NAME:
            found[number].append(name)
    return found


def _put(path: Path, content: bytes) -> None:
    if not (path.exists() and path.read_bytes() == content):
        with replacing(path) as scratch:
            scratch.write_bytes(content)
