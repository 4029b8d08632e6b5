"""Preparation: a catalogue's tables and pictures become what training and evaluation read."""

import dataclasses
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int
from tqdm import tqdm

from ..catalogue.items import ItemTable
from ..catalogue.kinds import BOTTOM, TOP
from ..catalogue.reading import Catalogue, Pair, read_catalogue
from ..catalogue.rows import SPLITS
from ..errors import InputError, listing
from ..stores.example_store import PictureStore
from ..stores.file_hashes import hash_files
from ..stores.picture_files import PictureFiles
from . import attributes, comment_filters, questions, splits, templates
from .questions import NONE, Outfits, Questions, packed
from .splits import Lists
from .vocabulary import Vocabulary, encode_all, spelled

_DIGESTED_AT_ONCE = 2**16

ReadFiles = Callable[[ItemTable], PictureFiles]

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class DataSpec:
    """The config's `data` section, which documents these, and then two more."""

    picture_size: int = 224
    skip_bad_pictures: bool = False
    split_seed: int = 0
    negatives: int = 100
    comments: bool = True
    templates: bool = False
    drop_chatter: bool = False
    drop_absent: bool = False
    vocabulary_size: int = 92_295
    max_words: int = 30
    slots: tuple[str, ...] = (TOP, BOTTOM)  # The kinds of an outfit, in order; empty for any.
    settled: splits.Settled = ()  # By the runs that this one follows.


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Items in a training outfit come first, so an item's number is its latent factors' row."""

    items: ItemTable
    hashes: list[str]
    store: PictureStore | PictureFiles
    outfits: dict[str, Outfits]  # By split. A pair is an outfit of two.
    rejected: Int[np.ndarray, "look look_slot"]  # By users. Their items count as trained.
    pairs: dict[str, Int[np.ndarray, "_ 2"]]  # By split: the tops and bottoms in its outfits.
    comments: dict[str, list[list[str]]]  # By split, for each of its pairs.
    lists: dict[str, dict[str, Lists]]  # By held-out split, then direction.
    questions: dict[str, Questions]  # By held-out split. Fixed slots are asked only lists.
    comment_source: str  # "catalogue", "templates" or "none".
    vocabulary: Vocabulary  # Empty without comments.
    words: Int[np.ndarray, "comment word"]  # The training comments, in the order of their pairs.
    skipped: list[str]  # Why each skipped item was.

    @property
    def popularity(self) -> Int[np.ndarray, " item"]:
        """Each item's number of training outfits."""
        worn = self.outfits["train"][self.outfits["train"] != NONE]
        return np.bincount(worn, minlength=len(self.items)).astype(np.int32)

    @property
    def trained(self) -> int:
        """How many items are in a training outfit."""
        return int(max(x.max(initial=NONE) for x in (self.outfits["train"], self.rejected))) + 1

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part that a run depends on, so a changed one can be named."""
        listed = [a for s in self.lists.values() for x in s.values() for a in vars(x).values()]
        asked = [x for each in self.questions.values() for x in vars(each).values()]
        return {
            "items": digest((self.items.ids, self.items.kinds.words(), self.items.groups.tolist())),
            "pictures": digest(self.hashes),
            "pairs": _digest_of_arrays(list(self.pairs.values())),
            "comments": digest(self.comments),
            "candidates": _digest_of_arrays(listed),
            "outfits": _digest_of_arrays([*self.outfits.values(), self.rejected, *asked]),
            "words": digest(self.vocabulary.words),
        }


def digest(value: Any) -> str:
    """The fingerprint of some lists, numbers and text."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _digest_of_arrays(arrays: list[np.ndarray]) -> str:
    """`digest([x.tolist() for x in arrays])`, without building that."""
    hasher = hashlib.sha256(b"[")
    for number, array in enumerate(arrays):
        hasher.update(b", [" if number else b"[")
        for start in range(0, len(array), _DIGESTED_AT_ONCE):
            text = ascii(array[start : start + _DIGESTED_AT_ONCE].tolist())[1:-1]
            hasher.update((", " * bool(start) + text).encode())
        hasher.update(b"]")
    hasher.update(b"]")
    return hasher.hexdigest()[:16]


def prepare(
    folder: Path, spec: DataSpec, cache_dir: Path, read: ReadFiles | None = None
) -> Dataset:
    """Validates the catalogue, reads its pictures unless that is done, splits and tokenises.

    Their pixels go into a store, unless `read` is there to make something else of the files.
    """
    catalogue = read_catalogue(folder, whole_outfits=not spec.slots)
    hashes, store, bad = _read_pictures(catalogue.items, spec, cache_dir, read)
    if bad:
        catalogue = read_catalogue(folder, without=bad, whole_outfits=not spec.slots)
    drawn = splits.assign(catalogue, spec.split_seed, spec.settled)
    pairs = {split: splits.members(drawn.pairs, split) for split in SPLITS}
    if spec.slots and not pairs["train"]:
        raise InputError(f"{folder} has no pair in the train split")
    slot_of = catalogue.items.kinds.among(spec.slots).tolist()
    in_slots = {tuple(sorted(x, key=slot_of.__getitem__)): s for x, s in drawn.outfits.items()}
    outfits = {split: splits.members(in_slots, split) for split in SPLITS}
    rejected = sorted(x for x, kept in catalogue.feedback.items() if not (kept or x in in_slots))

    worn = [item for outfit in outfits["train"] + rejected for item in outfit]
    order = np.argsort(~np.isin(np.arange(len(catalogue.items)), worn), stable=True)
    renumber = np.argsort(order).astype(np.int32)
    items = catalogue.items.select(order)

    source, comments = _comments(catalogue, pairs, spec)
    texts = [text for of_pair in comments["train"] for text in of_pair]
    sentences = map(spelled, tqdm(texts, "tokenising", unit=" comments", delay=2))
    vocabulary, words = encode_all(sentences, spec.vocabulary_size, spec.max_words)
    return Dataset(
        items=items,
        hashes=[hashes[name] for name in items.ids],
        store=store,
        outfits={s: packed(outfits[s], renumber) for s in SPLITS},
        rejected=packed(rejected, renumber),
        pairs={s: renumber[np.array(pairs[s], int).reshape(-1, 2)] for s in SPLITS},
        comments=comments,
        lists=splits.candidate_lists(catalogue, drawn, spec.negatives, spec.split_seed, renumber),
        questions={
            split: questions.ask(catalogue, drawn.outfits, split, spec.split_seed, renumber)
            for split in (() if spec.slots else splits.HELD_OUT)
        },
        comment_source=source if texts else "none",
        vocabulary=vocabulary,
        words=words,
        skipped=list(bad.values()),
    )


def _read_pictures(
    items: ItemTable, spec: DataSpec, cache_dir: Path, read: ReadFiles | None
) -> tuple[dict[str, str], PictureStore | PictureFiles, dict[str, str]]:
    """The hashes by id, the store, and a line for each id whose picture is to be skipped."""
    store: PictureStore | PictureFiles | None = None
    if read:
        store = read(items)
        hashes = store.hashes
        problems = store.problems
    else:
        hashes, problems = hash_files(items.paths, cache_dir)
        if hashes:
            files = {key: items.paths[number] for number, key in hashes.items()}
            store = PictureStore(files, spec.picture_size, cache_dir)
            problems |= {n: store.problems[h] for n, h in hashes.items() if h in store.problems}
    bad = {
        items.ids[n]: f"{items.paths[n]} (id {items.ids[n]}): {problems[n]}"
        for n in sorted(problems)
    }
    if store is None or not hashes or (bad and not spec.skip_bad_pictures):
        raise InputError(
            f"{len(bad):,} of {len(items):,} pictures cannot be used. Mend them, or pass "
            f"--config.data.skip_bad_pictures=true:{listing(list(bad.values()))}"
        )
    if bad:
        log.warning("Skipping %d items and their pairs:%s", len(bad), listing(list(bad.values())))
    return {items.ids[number]: key for number, key in hashes.items()}, store, bad


def _comments(
    catalogue: Catalogue, pairs: dict[str, list[Pair]], spec: DataSpec
) -> tuple[str, dict[str, list[list[str]]]]:
    """Where the comments come from, and each pair's. Only those for training are filtered."""
    given = catalogue.comments if spec.comments else {}
    wants_templates = spec.comments and spec.templates and spec.slots and not given
    if wants_templates and (values := attributes.visible(catalogue.items.attributes)):
        return "templates", {s: [[templates.describe(values, *x)] for x in pairs[s]] for s in pairs}
    found = {s: [sorted(given.get(pair, ())) for pair in pairs[s]] for s in pairs}
    found["train"] = comment_filters.kept(
        catalogue.items, pairs["train"], found["train"], spec.drop_chatter, spec.drop_absent
    )
    return "catalogue", found
