"""Preparation: a catalogue's tables and pictures become what training and evaluation read."""

import dataclasses
import hashlib
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int
from tqdm import tqdm

from ..catalogue.items import ItemTable
from ..catalogue.kinds import TOP
from ..catalogue.outfits import Members
from ..catalogue.reading import Catalogue, Pair, Query, read_catalogue
from ..catalogue.rows import SPLITS
from ..errors import InputError, listing
from ..files.pictures import file_hash
from ..stores.file_hashes import hash_files
from ..stores.picture_files import PictureFiles
from ..stores.picture_store import PictureStore
from . import attributes, questions, splits, templates
from .comment_filters import CommentFilter
from .questions import NONE, Outfits, Questions
from .splits import DIRECTIONS, Lists
from .vocabulary import Vocabulary, encode_all, tokenise

LANGUAGE_RULES = "words"  # The fingerprint of a dataset that `DataSpec.language_rules` changed.
_DIGESTED_AT_ONCE = 2**16

ReadFiles = Callable[[Sequence[Path]], PictureFiles]

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class DataSpec:
    """The config's `data` section, which documents these."""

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
    max_comments: int = 8
    # No setting. False is for runs without the fingerprint LANGUAGE_RULES: it splits words only at
    # spaces and punctuation, and filters every comment as if it were English.
    language_rules: bool = True
    whole_outfits: bool = False  # No setting either: the model decides.


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Items in a training outfit come first, so an item's number is its latent factors' row.

    For a pair model, the outfits are the pairs. For a model of whole outfits, the pairs are the
    tops and bottoms inside the outfits.
    """

    items: ItemTable
    hashes: list[str]
    store: PictureStore | PictureFiles
    outfits: dict[str, Outfits]  # By split.
    rejected: Int[np.ndarray, "look look_slot"]  # By users. Their items count as trained.
    pairs: dict[str, Int[np.ndarray, "_ 2"]]  # By split.
    comments: dict[str, list[list[str]]]  # By split, for each of its pairs.
    lists: dict[str, dict[str, Lists]]  # By held-out split, then direction.
    questions: dict[str, Questions]  # By held-out split. None are asked of a pair model.
    comment_source: str  # "catalogue", "templates" or "none".
    vocabulary: Vocabulary  # Empty without comments.
    words: Int[np.ndarray, "comment word"]  # The training comments, in the order of their pairs.
    skipped: list[str]  # Why each skipped item was.
    language_rules: bool = False  # Whether they made a difference.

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
        arrays = [a for s in self.lists.values() for x in s.values() for a in vars(x).values()]
        # Stored runs of pair models have the digest of True and False for tops and bottoms.
        kinds = self.items.kinds.words() if self.questions else self.items.kinds.are(TOP).tolist()
        parts = {
            "items": (self.items.ids, kinds, self.items.groups.tolist()),
            "pictures": [file_hash(digest) for digest in self.hashes],
            "pairs": [pairs.tolist() for pairs in self.pairs.values()],
            "comments": self.comments,
        }
        digests = {k: hashlib.sha256(ascii(v).encode()).hexdigest() for k, v in parts.items()}
        digests["candidates"] = _digest_of_arrays(arrays)
        if self.questions:
            asked = [x for each in self.questions.values() for x in vars(each).values()]
            digests["outfits"] = _digest_of_arrays([*self.outfits.values(), self.rejected, *asked])
        if self.language_rules:
            digests[LANGUAGE_RULES] = hashlib.sha256(
                ascii(self.vocabulary.words).encode()
            ).hexdigest()
        return {name: digest[:16] for name, digest in digests.items()}


def _digest_of_arrays(arrays: list[np.ndarray]) -> str:
    """The SHA-256 of `ascii([x.tolist() for x in arrays])`, without building that."""
    digest = hashlib.sha256(b"[")
    for number, array in enumerate(arrays):
        digest.update(b", [" if number else b"[")
        for start in range(0, len(array), _DIGESTED_AT_ONCE):
            text = ascii(array[start : start + _DIGESTED_AT_ONCE].tolist())[1:-1]
            digest.update((", " * bool(start) + text).encode())
        digest.update(b"]")
    digest.update(b"]")
    return digest.hexdigest()


def prepare(
    folder: Path, spec: DataSpec, cache_dir: Path, read: ReadFiles | None = None
) -> Dataset:
    """Validates the catalogue, reads its pictures unless that is done, splits and tokenises.

    Their pixels go into a store, unless `read` is there to make something else of the files.
    """
    catalogue = read_catalogue(folder, whole_outfits=spec.whole_outfits)
    hashes, store, bad = _read_pictures(catalogue.items, spec, cache_dir, read)
    if bad:
        catalogue = read_catalogue(folder, without=bad, whole_outfits=spec.whole_outfits)
    split_of, queries, whole = _split(catalogue, spec)
    pairs = {split: sorted(p for p, its in split_of.items() if its == split) for split in SPLITS}
    if not (pairs["train"] or spec.whole_outfits):
        raise InputError(f"{folder} has no pair in the train split")
    each: dict[Any, str] = whole if spec.whole_outfits else split_of
    outfits = {s: sorted(x for x, its in each.items() if its == s) for s in SPLITS}
    lists = splits.candidate_lists(catalogue, split_of, queries, spec.negatives, spec.split_seed)

    rejected = sorted(x for x, kept in catalogue.feedback.items() if not kept and x not in whole)
    worn = [item for outfit in outfits["train"] + rejected for item in outfit]
    order = np.argsort(~np.isin(np.arange(len(catalogue.items)), worn), stable=True)
    renumber = np.argsort(order).astype(np.int32)
    items = catalogue.items.select(order)
    source, comments = _comments(catalogue, pairs, spec)
    spared = source == "catalogue" and _filter(catalogue, pairs["train"], comments["train"], spec)
    texts = [text for of_pair in comments["train"] for text in of_pair]
    vocabulary, words = encode_all(
        tqdm(texts, "tokenising", unit=" comments", delay=2),
        spec.vocabulary_size,
        spec.max_words,
        by_character=spec.language_rules,
    )
    split_by_character = spec.language_rules and any(
        tokenise(text) != tokenise(text, by_character=False) for text in texts if not text.isascii()
    )

    def lists_of(split: str, of_tops: bool) -> Lists:
        is_top = catalogue.items.kinds.are(TOP)
        own = {q: x for (its, q), x in lists.items() if its == split and is_top[q] == of_tops}
        return splits.pack(own, renumber)

    return Dataset(
        items=items,
        hashes=[hashes[name] for name in items.ids],
        store=store,
        outfits={s: questions.packed(outfits[s], renumber) for s in SPLITS},
        rejected=questions.packed(rejected, renumber),
        pairs={s: renumber[np.array(pairs[s], int).reshape(-1, 2)] for s in SPLITS},
        comments=comments,
        lists={s: {d: lists_of(s, top) for d, top in DIRECTIONS.items()} for s in SPLITS[1:]},
        questions={
            split: questions.ask(catalogue, whole, split, spec.split_seed, renumber)
            for split in SPLITS[1:] * spec.whole_outfits
        },
        comment_source=source if texts else "none",
        vocabulary=vocabulary if texts else Vocabulary([]),
        words=words,
        skipped=list(bad.values()),
        language_rules=spared or split_by_character,
    )


def _split(
    catalogue: Catalogue, spec: DataSpec
) -> tuple[dict[Pair, str], set[Query], dict[Members, str]]:
    """Each pair's split, the held-out queries, and each whole outfit's split."""
    split_of, queries = splits.assign(catalogue, spec.split_seed)
    if not spec.whole_outfits:
        return split_of, queries, {}
    whole = questions.assign(catalogue, split_of, spec.split_seed)
    # Training comes last: a pair that a training outfit holds is no question.
    for outfit, split in sorted(whole.items(), key=lambda entry: entry[1] == "train"):
        split_of |= dict.fromkeys(catalogue.pairs_in(outfit), split)
    added = ((pair, x) for pair, x in split_of.items() if pair not in catalogue.pairs)
    return (
        split_of,
        queries | {(x, item) for pair, x in added if x != "train" for item in pair},
        whole,
    )


def _read_pictures(
    items: ItemTable, spec: DataSpec, cache_dir: Path, read: ReadFiles | None
) -> tuple[dict[str, str], PictureStore | PictureFiles, dict[str, str]]:
    """The hashes by id, the store, and a line for each id whose picture is to be skipped."""
    store: PictureStore | PictureFiles | None = None
    if read:
        store = read(items.paths)
        hashes, problems = store.hashes, store.problems
    else:
        hashes, problems = hash_files(items.paths, cache_dir)
        if hashes:
            files = {digest: items.paths[number] for number, digest in hashes.items()}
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
    return {items.ids[number]: digest for number, digest in hashes.items()}, store, bad


def _comments(
    catalogue: Catalogue, pairs: dict[str, list[Pair]], spec: DataSpec
) -> tuple[str, dict[str, list[list[str]]]]:
    """Where the comments come from, and each pair's."""
    given = catalogue.comments if spec.comments else {}
    if spec.comments and spec.templates and not (given or spec.whole_outfits):
        values = attributes.visible(catalogue.items.attributes)
        if values:
            return "templates", {
                split: [[templates.describe(values, *pair)] for pair in pairs[split]]
                for split in SPLITS
            }
    return "catalogue", {s: [sorted(given.get(pair, ())) for pair in pairs[s]] for s in SPLITS}


def _filter(
    catalogue: Catalogue, pairs: list[Pair], comments: list[list[str]], spec: DataSpec
) -> bool:
    """Drops training comments in place. Returns whether any passed for not being English."""
    before = [text for texts in comments for text in texts]
    if not (before and (spec.drop_chatter or spec.drop_absent)):
        return False
    reader = attributes.ClaimReader(catalogue.items.attributes, catalogue.items.kinds)
    judge = CommentFilter(reader, before, any_language=not spec.language_rules)
    for pair, texts in zip(tqdm(pairs, "filtering", delay=2), comments, strict=True):
        texts[:] = [
            text
            for text in texts
            if not (spec.drop_chatter and judge.is_chatter(text))
            and not (spec.drop_absent and judge.names_absent_item(text, pair))
        ]
    log.info("The filters kept %d of %d training comments.", sum(map(len, comments)), len(before))
    return judge.spared
