"""Turning what an earlier release stored into today's form, as it is opened. Nothing is written.

No other module knows of an earlier form. tests/data has each release's, with its answers.
"""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, PAIR, TOP
from jaxnor.data_pipeline.prepare import comment_filters
from jaxnor.data_pipeline.prepare.dataset import Dataset, DataSpec, digest
from jaxnor.data_pipeline.prepare.vocabulary import encode_all, tokenise

Record = dict[str, Any]

# What `fashionpp_small` has changed since runs of format 1 could begin with it.
_RETUNED = """
    data.parsed_size data.close_up_width data.true_skirts backbone.name backbone.middle_block
    parser.batch_size parser.epochs parser.decay_epochs texture.contrast texture.ablation_code
    edit.step edit.pull edit.by_gain edit.least_gain
""".split()
_NEW_LOSSES = ["model.word_guess", "model.word_dropout", "model.outfit_loss"]  # Once all zero.
_EXACT_FEATURES: Record = {"reduced": False, "kept": []}  # Whole pictures, and every token.


def run_record(record: Record) -> Record:
    """`run.json`."""
    if "model" in record["config"] and "code" not in record["config"]["model"]:
        record["pinned"] = _NEW_LOSSES
    if "edit" in record["config"]:
        _without_renderers(record)
    if record["format_version"] > 1:
        return record
    config = record["config"]
    config.pop("earlier", None)
    record.pop("heeds_rules", None)
    if not config["compute"].pop("sparse_gradient", True) and not config["compute"].get("encoder"):
        config["compute"]["encoder"] = "dense"
    if "edit" in config:
        record["pinned"] = _RETUNED
    else:
        record["data"].setdefault("outfits", record["data"]["pairs"])
        record.setdefault("features", _EXACT_FEATURES)
    return record | {"format_version": 2}


def _without_renderers(record: Record) -> None:
    """Each release had a second renderer for an editor. Both now draw with the paper's."""
    config = record["config"]
    for name in ("photo_detail", "real_cloth"):
        config["edit"].pop(name, None)
        config["demo"] = [x for x in config["demo"] if not x.startswith(f"edit.{name}=")]
        record["demo_overrides"].pop(f"edit.{name}", None)
        if "pinned" in record:
            record["pinned"] = [x for x in record["pinned"] if x != f"edit.{name}"]


def model_description(described: Record, folder: Path) -> Record:
    """`model.json`, which has no version of its own."""
    if "digest" not in described:  # An editor's.
        return {"sha256": {}} | described
    if "mix" in described:
        described["mix"].setdefault("appeal", [])
    has_outfits = "kinds" in described or (folder / "train.json").exists()
    return {
        "sha256": {"weights.safetensors": described["digest"]},
        "features_digest": described["digest"],
        "features": _EXACT_FEATURES,
        "kinds": PAIR,
        "capitals": False,
        "outfits": "train.json" if has_outfits else None,
    } | described


def projection(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`projection.safetensors`. The parts of `taste` had no scales, and three had unit length."""
    added: dict[str, np.ndarray] = {}
    for name in (x for x in arrays if x.startswith("taste.") and x.endswith(".means")):
        part = name.split(".")[1]
        added[f"taste.{part}.scales"] = np.ones((len(arrays[name]), 1), np.float32)
        added[f"taste.{part}.power"] = np.array([part in ("look", "colour", "shade")], np.float32)
    return added | arrays


def photos_record(record: Record) -> Record:
    """`photos.json`, where a hash could have a suffix."""
    return record | {"hashes": {k: x.removesuffix("+icc") for k, x in record["hashes"].items()}}


def index_manifest(manifest: Record) -> Record:
    """`index.json`. Before version 3 it had no digests, no ledger and no history."""
    blank: Record = {"model": "", "ledger": {}, "before": None, "last": "", "unfinished": False}
    entries = [{"sha256": None} | entry for entry in manifest["segments"]]
    return blank | {"synced": None, "changes": []} | manifest | {"segments": entries}


def segment(table: pa.Table) -> pa.Table:
    """A piece of an index. Version 1 had a flag for the kind, and a hash could have a suffix."""
    if "is_top" in table.column_names:
        kinds = pc.if_else(table["is_top"], TOP, BOTTOM)
        table = table.set_column(table.column_names.index("is_top"), "kind", kinds)
    hashes = pc.replace_substring(table["hash"], "+icc", "")
    return table.set_column(table.column_names.index("hash"), "hash", hashes)


def data_as_recorded(
    saved: dict[str, str], dataset: Dataset, spec: DataSpec
) -> tuple[Dataset, dict[str, str]]:
    """The dataset as the release that began some work saw it, and fingerprints like the `saved`."""
    if "words" not in saved and len(dataset.words):
        dataset = _with_english_words(dataset, spec)
    elif saved.get("words") != digest(dataset.vocabulary.words) and len(dataset.words):
        plain = _with_words(dataset, dataset.comments["train"], spec, by_character=True)
        dataset = plain if saved["words"] == digest(plain.vocabulary.words) else dataset
    found = dataset.fingerprints()
    if "words" not in saved:
        del found["words"]
    if "outfits" not in saved and spec.slots:  # Kinds were then told by whether each is a top.
        items = dataset.items
        found["items"] = digest((items.ids, items.kinds.are(TOP).tolist(), items.groups.tolist()))
        del found["outfits"]
    return dataset, found


def _with_english_words(dataset: Dataset, spec: DataSpec) -> Dataset:
    """Every comment filtered as English, and split only at spaces and punctuation."""
    train = dataset.comments["train"]
    if dataset.comment_source == "catalogue":
        given = dataset.items, dataset.pairs["train"].tolist(), train
        train = comment_filters.kept(*given, spec.drop_chatter, spec.drop_absent, lambda _: True)
    return _with_words(dataset, train, spec, by_character=False)


def _with_words(
    dataset: Dataset, train: list[list[str]], spec: DataSpec, *, by_character: bool
) -> Dataset:
    """In lower case, and split at every mark but an apostrophe or a hyphen."""
    texts = (tokenise(text, by_character=by_character) for of_pair in train for text in of_pair)
    vocabulary, words = encode_all(texts, spec.vocabulary_size, spec.max_words)
    comments = dataset.comments | {"train": train}
    return dataclasses.replace(dataset, comments=comments, vocabulary=vocabulary, words=words)
