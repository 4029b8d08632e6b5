"""Turning what an earlier release stored into today's form, as it is opened. Nothing is written.

No other module knows of an earlier form. tests/data has each release's, with its answers.
"""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, PAIR, TOP

Record = dict[str, Any]

# What `fashionpp_small` has changed since runs of format 1 could begin with it.
_RETUNED = """
    data.parsed_size data.close_up_width data.true_skirts backbone.name backbone.middle_block
    parser.batch_size parser.epochs parser.decay_epochs texture.contrast texture.ablation_code
    edit.step edit.pull edit.real_cloth edit.by_gain edit.least_gain
""".split()
_EXACT_FEATURES: Record = {}  # A recipe's defaults: whole pictures, and every token.


def run_record(record: Record) -> Record:
    """`run.json`."""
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


def model_description(described: Record, folder: Path) -> Record:
    """`model.json`, which has no version of its own."""
    if "digest" not in described:  # An editor's.
        return {"sha256": {}} | described
    has_outfits = "kinds" in described or (folder / "train.json").exists()
    return {
        "sha256": {"weights.safetensors": described["digest"]},
        "features_digest": described["digest"],
        "features": _EXACT_FEATURES,
        "kinds": PAIR,
        "outfits": "train.json" if has_outfits else None,
    } | described


def segment(table: pa.Table) -> pa.Table:
    """A piece of an index. Version 1 had a flag for the kind, and a hash could have a suffix."""
    if "is_top" in table.column_names:
        kinds = pc.if_else(table["is_top"], TOP, BOTTOM)
        table = table.set_column(table.column_names.index("is_top"), "kind", kinds)
    hashes = pc.replace_substring(table["hash"], "+icc", "")
    return table.set_column(table.column_names.index("hash"), "hash", hashes)
