"""Giving each colourway a picture and a kind, or the reason why it is left out."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import InputError
from ..files import pictures
from ..files.folders import default_cache
from ..stores.file_hashes import hash_files
from .colourways import NOT_CLOTHING, Colourway
from .folder import PICTURES, ImportState
from .locating import Located, locate
from .naming import OTHER

NO_PICTURE = "no picture"
NO_KIND = "of unknown kind"
REMOVED = "removed by hand"

See = Callable[[Sequence[Path]], Sequence[str | None]]  # Each picture's kind, or None for none.


def complete(
    items: Sequence[Colourway], out: Path, images: Path | None, state: ImportState, see: See | None
) -> tuple[dict[str, int], int]:
    """Fills in each one. Returns how many pictures each place gave, and how many chose a kind."""
    removed = set(state.removed)

    def corrected(item: Colourway, column: str) -> bool:
        return column in state.corrections.get(item.id, ())

    for item in items:
        if item.id in removed:
            item.left_out = REMOVED
        elif item.left_out in ("", NOT_CLOTHING) and corrected(item, "kind"):
            item.left_out = ""
        elif list(item.kinds) == [OTHER]:
            item.left_out = item.left_out or NOT_CLOTHING
    wanted = [item for item in items if not item.left_out]
    located = locate({item.picture for item in wanted} - {""}, images, out / PICTURES)
    home = out.resolve()

    @functools.cache
    def from_home(folder: str) -> str:
        return Path(os.path.relpath(os.path.realpath(folder), home)).as_posix()

    for item in wanted:
        if file := located.files.get(item.picture):
            folder, name = os.path.split(file)
            item.cells["image"] = f"{from_home(folder)}/{name}".removeprefix("./")
        elif not corrected(item, "image"):
            problem = located.problems.get(item.picture, "the export names none")
            item.left_out = f"{NO_PICTURE}: {problem}"
    unsettled = [x for x in wanted if len(x.kinds) != 1 and "image" in x.cells]
    votes = _votes([x for x in unsettled if not corrected(x, "kind")], located, state, see)
    for item in wanted:
        kind = _kind(item, votes.get(item.product.name, []))
        if kind not in ("", OTHER):
            item.cells |= {"kind": kind, "type": item.kinds.get(kind, "")}
        elif not corrected(item, "kind"):
            item.left_out = item.left_out or (NOT_CLOTHING if kind else NO_KIND)
    return located.counts, sum(x.product.name in votes and not x.left_out for x in unsettled)


def _votes(
    unsettled: Sequence[Colourway], located: Located, state: ImportState, see: See | None
) -> dict[str, list[str]]:
    """By product, the kind that each colourway's picture shows. A picture is looked at once."""
    files = [located.files[item.picture] for item in unsettled]
    hashes, problems = hash_files(files, default_cache())
    new = {digest: files[at] for at, digest in hashes.items() if digest not in state.seen}
    for digest, kind in zip(new, see(list(new.values())), strict=True) if see and new else ():
        try:
            if kind is None:  # It shows no garment, or is no picture.
                pictures.upright(pictures.read_bytes(new[digest]))
            state.seen[digest] = kind or OTHER
        except InputError as error:
            problems |= {at: str(error) for at, its in hashes.items() if its == digest}
    for at, problem in problems.items():
        unsettled[at].left_out = f"{NO_PICTURE}: {problem}"
    votes: dict[str, list[str]] = {}
    for at, digest in hashes.items():
        if seen := state.seen.get(digest):
            votes.setdefault(unsettled[at].product.name, []).append(seen)
    return votes


def _kind(item: Colourway, votes: Sequence[str]) -> str:
    """A model wears several garments, so a picture only chooses among what the words allow."""
    allowed = Counter(kind for kind in votes if kind in item.kinds or not item.kinds)
    return max(allowed, key=lambda x: (allowed[x], x != OTHER), default=next(iter(item.kinds), ""))
