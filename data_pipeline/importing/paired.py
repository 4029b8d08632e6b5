"""Pairs, with their comments and lists: the paper's filters, and writing."""

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from ..errors import InputError
from ..files import tables
from ..prepare.vocabulary import count_words
from .gathered import OWN_SPLIT, Gathered, Key, Options


def keep(found: Gathered, present: Collection[Key], options: Options) -> None:
    """Leaves out what lacks a picture or fails the filters."""
    pairs = {
        (t, b) for t, b, _ in found.pairs if ("top", t) in present and ("bottom", b) in present
    }
    _keep(found, pairs)
    if found.pairs:
        _filter(found, options)
    pairs = {row[:2] for row in found.pairs}
    lists = {
        (split, top): {
            b: y
            for b, y in labels.items()
            if ((top, b) in pairs if y else ("bottom", b) in present)
        }
        for (split, top), labels in found.candidates.items()
    }
    found.candidates = {query: labels for query, labels in lists.items() if any(labels.values())}


def _keep(found: Gathered, pairs: set[tuple[str, str]]) -> None:
    found.pairs = [row for row in found.pairs if row[:2] in pairs]
    found.comments = [row for row in found.comments if row[:2] in pairs]


def _filter(found: Gathered, options: Options) -> None:
    """Section 4.1's filters. Dropping a rare item can make another rare, so that one repeats."""
    if options.min_words and found.comments:
        found.comments = [row for row in found.comments if count_words(row[2]) >= options.min_words]
        _keep(found, {row[:2] for row in found.comments})
    pairs, before = {row[:2] for row in found.pairs}, -1
    while len(pairs) != before:
        before, (tops, bottoms) = len(pairs), (Counter(p[side] for p in pairs) for side in (0, 1))
        pairs = {(t, b) for t, b in pairs if min(tops[t], bottoms[b]) >= options.min_occurrences}
    _keep(found, pairs)
    if not found.pairs:
        raise InputError("no pair is left after the filters")


def write(found: Gathered, ids: Mapping[Key, str], folder: Path) -> str:
    """Writes every table but `items.csv`. Returns counts."""
    width = 3 if any(split == "train" for *_, split in found.pairs) else 2
    rows = dict.fromkeys((t, ids["bottom", b], split)[:width] for t, b, split in found.pairs)
    tables.write(folder / "pairs.csv", ("top", "bottom", "split")[:width], rows)
    if found.comments:
        comments = ((top, ids["bottom", bottom], text) for top, bottom, text in found.comments)
        tables.write(folder / "comments.csv", ("top", "bottom", "comment"), comments)
    if found.candidates:
        tables.write(
            folder / "candidates.csv",
            ("split", "query_kind", "query", "candidate", "label"),
            (
                (split, "top", top, ids["bottom", bottom], int(label))
                for (split, top), labels in found.candidates.items()
                for bottom, label in labels.items()
            ),
        )
    if width == 2:
        found.notes.append(OWN_SPLIT)
    tops, pairs = sum(kind == "top" for kind, _ in ids), {row[:2] for row in found.pairs}
    return (
        f"{tops:,} tops, {len(ids) - tops:,} bottoms, {len(pairs):,} pairs, "
        f"{len(found.comments):,} comments"
    )
