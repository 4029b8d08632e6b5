"""Giving each colourway a picture and a kind, or the reason why it is left out."""

import functools
import logging
import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ..errors import InputError, listing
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

log = logging.getLogger("jaxnor")


def leave_out(items: Sequence[Colourway], state: ImportState) -> None:
    """Gives the reasons that need no picture."""
    removed = set(state.removed)
    for item in items:
        if item.id in removed:
            item.left_out = REMOVED
        elif item.left_out in ("", NOT_CLOTHING) and "kind" in state.corrections.get(item.id, ()):
            item.left_out = ""
        elif list(item.kinds) == [OTHER]:
            item.left_out = item.left_out or NOT_CLOTHING


def complete(
    items: Sequence[Colourway],
    out: Path,
    images: Path | None,
    state: ImportState,
    see: See | None,
    trusted: Collection[str],
) -> tuple[dict[str, int], int]:
    """Fills in each one. Returns how many pictures each place gave, and how many chose a kind.

    An item of the last import is never lost to a picture: it keeps the one that it had.
    """
    earlier = {name: state.imported[name] for name in state.shown}

    def corrected(item: Colourway, column: str) -> bool:
        return column in state.corrections.get(item.id, ())

    wanted = [item for item in items if not item.left_out]
    located = locate({item.picture for item in wanted} - {""}, images, out / PICTURES, trusted)
    home = out.resolve()

    @functools.cache
    def from_home(folder: str) -> str:
        return Path(os.path.relpath(os.path.realpath(folder), home)).as_posix()

    pictured = [item for item in wanted if item.picture in located.files]
    for item in pictured:
        folder, name = os.path.split(located.files[item.picture])
        item.cells["image"] = f"{from_home(folder)}/{name}".removeprefix("./")
    unsettled = [x for x in pictured if len(x.kinds) != 1 and not corrected(x, "kind")]
    votes, unreadable = _votes(unsettled, located, state, see)
    kept = []
    for item in wanted:
        had = earlier.get(item.id, {})
        problem = unreadable.get(item.id) or located.problems.get(item.picture, "")
        problem = problem if item.picture else "the export names none"
        if problem and not corrected(item, "image"):
            if "image" in had:
                item.cells["image"] = had["image"]
                kept.append(f"{item.id} ({item.picture[:200]}): {problem}")
            elif "image" not in item.cells or item.id in unreadable:
                item.left_out = f"{NO_PICTURE}: {problem}"
        kind = _kind(item, votes.get(item.product.name) or [had.get("kind", "")])
        if kind not in ("", OTHER):
            item.cells |= {"kind": kind, "type": item.kinds.get(kind, "")}
        elif not corrected(item, "kind"):
            item.left_out = item.left_out or (NOT_CLOTHING if kind else NO_KIND)
    if kept:
        log.warning("These items keep the picture that they had:%s", listing(kept))
    return located.counts, sum(x.product.name in votes and not x.left_out for x in unsettled)


def _votes(
    unsettled: Sequence[Colourway], located: Located, state: ImportState, see: See | None
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """By product, the kind that each picture shows, and by id, why a picture cannot be read.

    A picture is looked at once.
    """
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
    votes: dict[str, list[str]] = {}
    for at, digest in hashes.items():
        if seen := state.seen.get(digest):
            votes.setdefault(unsettled[at].product.name, []).append(seen)
    return votes, {unsettled[at].id: problem for at, problem in problems.items()}


def _kind(item: Colourway, votes: Sequence[str]) -> str:
    """A model wears several garments, so a picture only chooses among what the words allow."""
    allowed = Counter(kind for kind in votes if kind in item.kinds or not item.kinds)
    return max(allowed, key=lambda x: (allowed[x], x != OTHER), default=next(iter(item.kinds), ""))
