"""Giving each colourway a picture and a kind, or the reason why it is left out."""

import functools
import logging
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ..catalogue.kinds import with_article
from ..errors import InputError, listing
from ..files import pictures
from ..files.folders import default_cache
from ..stores.file_hashes import hash_files
from . import kinds, losses
from .colourways import NOT_CLOTHING, Colourway
from .folder import PICTURES, ImportState
from .locating import Located, locate
from .sights import OTHER, See, Sight

NO_PICTURE = "no picture"
NO_KIND = "of unknown kind"
MISFILED = "unlike its picture"
REMOVED = "removed by hand"
FEW = 10  # Items that new pictures may always take out of a shop.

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
    checks: bool,
    trusted: Collection[str],
) -> dict[str, int]:
    """Fills in each one. Returns how many pictures each place gave.

    With `checks`, every picture is looked at, and may contradict the words.
    An item of the last import whose picture cannot be had keeps the one that it had.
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
    asked = [x for x in pictured if (checks or len(x.kinds) != 1) and not corrected(x, "kind")]
    sights, unreadable = _sights(asked, located, state, see)
    verdicts = _without_mass_losses(kinds.decide(asked, sights, checks), earlier.keys())
    kept = []
    for item in wanted:
        had = earlier.get(item.id, {})
        problem = unreadable.get(item.id) or located.problems.get(item.picture, "")
        problem = problem if item.picture else "the export names none"
        if problem and not corrected(item, "image"):
            if "image" in had:
                item.cells |= {name: had.get(name, "") for name in ("image", "image_link")}
                kept.append(f"{item.id} ({item.picture[:200]}): {problem}")
            elif "image" not in item.cells or item.id in unreadable:
                item.left_out = f"{NO_PICTURE}: {problem}"
        _give_kind(item, verdicts.get(item.id) or _without_picture(item, had))
        if corrected(item, "kind"):
            item.cells |= {"kind_from": "owner", "kind_confidence": ""}
        elif "kind" not in item.cells:
            item.left_out = item.left_out or _why_no_kind(verdicts.get(item.id), item)
    if kept:
        log.warning("These items keep the picture that they had:%s", listing(kept))
    return located.counts


def _without_mass_losses(
    verdicts: dict[str, kinds.Verdict], earlier: Collection[str]
) -> dict[str, kinds.Verdict]:
    """A host that answers with a placeholder for every picture must not empty the shop."""
    lost = {
        x for x, its in verdicts.items() if x in earlier and (its.objection or its.kind == OTHER)
    }
    if len(lost) <= max(FEW, losses.MOST_LOST * len(earlier)):
        return verdicts
    problem = "Too many pictures no longer show their items, so these keep their kinds:%s"
    log.warning(problem, listing(sorted(lost)))
    return {name: verdict for name, verdict in verdicts.items() if name not in lost}


def _without_picture(item: Colourway, had: Mapping[str, str]) -> kinds.Verdict:
    """The kind that it had, if its words allow that, or else their likeliest."""
    if "kind" in had and (had["kind"] in item.kinds or not item.kinds):
        confidence = float(had["kind_confidence"]) if "kind_confidence" in had else None
        return kinds.Verdict(had["kind"], had.get("kind_from") == "picture", confidence)
    return kinds.Verdict(next(iter(item.kinds), ""))


def _give_kind(item: Colourway, verdict: kinds.Verdict) -> None:
    if verdict.kind not in ("", OTHER) and not verdict.objection:
        item.cells |= {
            "kind": verdict.kind,
            "type": (item.titled | item.kinds).get(verdict.kind, ""),
            "kind_from": "picture" if verdict.is_seen else "words",
            "kind_confidence": "" if verdict.confidence is None else f"{verdict.confidence:.2f}",
        }


def _why_no_kind(verdict: kinds.Verdict | None, item: Colourway) -> str:
    if verdict and verdict.objection:
        shown = (
            "no part of an outfit"
            if verdict.objection == OTHER
            else with_article(verdict.objection)
        )
        return f"{MISFILED}: its words say {with_article(verdict.kind)}, and it shows {shown}"
    if verdict:
        return f"{NOT_CLOTHING}: by its picture"
    return NOT_CLOTHING if item.kinds else NO_KIND


def _sights(
    items: Sequence[Colourway], located: Located, state: ImportState, see: See | None
) -> tuple[dict[str, Sight], dict[str, str]]:
    """By id, what each picture shows, or why it cannot be read. A picture is looked at once."""
    files = [located.files[item.picture] for item in items]
    hashes, problems = hash_files(files, default_cache())
    new = {digest: files[at] for at, digest in hashes.items() if digest not in state.seen}
    found: Sequence[Sight | None] = ()
    try:
        found = see(list(new.values())) if see and new else ()
    except InputError as error:
        if any(len(items[at].kinds) != 1 and digest in new for at, digest in hashes.items()):
            raise
        log.warning("The kinds are from words alone, and not checked against pictures: %s", error)
    unreadable = {}
    for digest, sight in zip(new, found, strict=False):
        try:
            if sight is None:
                pictures.upright(pictures.read_bytes(new[digest]))  # Which says why.
            else:
                state.seen[digest] = sight
        except InputError as error:
            unreadable[digest] = str(error)
    problems |= {at: unreadable[digest] for at, digest in hashes.items() if digest in unreadable}
    state.seen = {digest: state.seen[digest] for digest in hashes.values() if digest in state.seen}
    sights = {items[at].id: state.seen[x] for at, x in hashes.items() if x in state.seen}
    return sights, {items[at].id: problem for at, problem in problems.items()}
