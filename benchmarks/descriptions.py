"""NOR+ on text that people wrote: H&M's tops and bottoms, with the shop's own descriptions.

python benchmarks/descriptions.py --feed feed.tsv --orders orders.csv --workdir DIR [--json]

A pair is a top and a bottom of one gender in one order. Its comment is the top's description and
then the bottom's. **These describe garments, and say nothing of the outfit.**

A comment's first word for a top, and its first for a bottom, are the garments that it names. One
is right if it has the item's product type, or the type that the item's own description names. To
name none is wrong. `families` merges types that pictures hardly tell apart, as T-shirt and top.
"""

import collections
import itertools
import re
from pathlib import Path
from typing import Any

import harness
import numpy as np

import jaxnor
from jaxnor.data_pipeline.catalogue.items import read_items
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.evaluation import bleu, faithfulness

# H&M's product types by kind and family, each with the words for it. The lists are model-labelled.
TYPES = {
    "top": {
        "jersey top": {
            "T-shirt": "t-shirts?",
            "Vest top": "vest tops?|strappy tops?|tank tops?|vests?|camisoles?",
            "Polo shirt": "polo shirts?",
            "Bodysuit": "body|bodysuits?",
            "Top": "tops?",
        },
        "shirt": {"Blouse": "blouses?|tunics?", "Shirt": "shirts?"},
        "sweater": {
            "Sweater": "jumpers?|sweaters?|sweatshirts?",
            "Hoodie": "hoodies?|hooded tops?|jackets?",
            "Cardigan": "cardigans?",
        },
    },
    "bottom": {
        "trousers": {
            "Trousers": "trousers|jeans|joggers|chinos|[jt]r?eggings|culottes|slacks|sweatpants",
            "Leggings/Tights": "leggings|tights",
        },
        "skirt": {"Skirt": "skirts?"},
        "shorts": {"Shorts": "shorts"},
    },
}
KIND = {name: kind for kind, its in TYPES.items() for types in its.values() for name in types}
FAMILY = {name: x for its in TYPES.values() for x, types in its.items() for name in types}
WORDS = {k: x for its in TYPES.values() for types in its.values() for k, x in types.items()}
# Chosen on the validation split.
SETTINGS = {
    "data.max_words": 130,
    "data.drop_chatter": False,
    "data.drop_absent": False,
    "decode.no_repeat": 0,
    "model.input_dropout": 0.2,
    "model.hidden_dropout": 0.1,
    "train.batch_size": 32,
    "train.epochs": 25,
    "train.patience": 10,
}


def named(text: str, kind: str) -> str:
    """The product type of the first garment of a kind that a text names, if any."""
    found = {x: re.search(rf"(?i)(?<![\w-])({WORDS[x]})(?![\w-])", text) for x in WORDS}
    starts = {x: match.start() for x, match in found.items() if match and KIND[x] == kind}
    return min(starts, key=starts.__getitem__, default="")


def write_catalogue(feed: Path, orders: Path, folder: Path) -> None:
    """Its pictures stay in `images/` beside the feed."""
    rows = {x["id"]: x for _, x in tables.read(feed, ["id"]) if x["description"]}
    types = {name: x["product_type"].rpartition("> ")[2] for name, x in rows.items()}
    kinds = {
        name: KIND.get(types[name]) for name, x in rows.items() if "body >" in x["product_type"]
    }
    baskets = collections.defaultdict(set)
    for _, line in tables.read(orders, ["order", "sku"]):
        baskets[line["order"]].add(line["sku"])
    pairs = sorted(
        {
            (top, bottom)
            for basket in baskets.values()
            for top, bottom in itertools.permutations(basket & kinds.keys(), 2)
            if (kinds[top], kinds[bottom]) == ("top", "bottom")
            and rows[top]["gender"] == rows[bottom]["gender"]
        }
    )
    images = feed.resolve().parent / "images"
    items = [
        (x, kinds[x], str(images / rows[x]["image_link"]), types[x], rows[x]["description"])
        for x in sorted(set().union(*pairs))
    ]
    comments = [(*pair, " ".join(rows[x]["description"] for x in pair)) for pair in pairs]
    folder.mkdir(parents=True, exist_ok=True)
    tables.write(
        folder / "items.csv", ("id", "kind", "image", "product_type", "description"), items
    )
    tables.write(folder / "pairs.csv", ("top", "bottom"), pairs)
    tables.write(folder / "comments.csv", ("top", "bottom", "comment"), comments)


def figures(text: dict[str, list], catalogue: Path) -> dict[str, float]:
    """From the comments' part of one run's `per_query.json`."""
    items = read_items(catalogue)
    types = []
    families = []
    for pair, comment in zip(text["pair"], text["comment"], strict=True):
        for name, kind in zip(pair, TYPES, strict=True):
            cells = items.attributes_of(items.numbers[name])
            truths = {cells["product_type"], named(cells["description"], kind)} - {""}
            types.append((said := named(comment, kind)) in truths)
            families.append(FAMILY.get(said) in map(FAMILY.get, truths))
    return {
        "rouge_l": float(np.mean(text["rouge-l-f"])),
        "rouge_2": float(np.mean(text["rouge-2-f"])),
        "bleu_4": float(bleu.bleu(np.sum(text["bleu"], axis=0))[-1]),
        "distinct": faithfulness.diversity(text["comment"])["distinct_comments"] or 0.0,
        "families": float(np.mean(families)),
        "both_families": float(np.reshape(families, (-1, 2)).all(axis=1).mean()),
        "types": float(np.mean(types)),
        "pairs": len(text["pair"]),
    }


def measure(workdir: Path, seeds: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Each method's mean over its seeds, on the test split."""
    catalogue = workdir / "catalogue"
    methods = ["constant", "nearest", "nor_plus"]
    overrides = {f"nor_plus:{name}": x for name, x in settings.items()}
    jaxnor.compare(
        workdir / "runs", data=catalogue, methods=methods, seeds=seeds, overrides=overrides
    )
    found = {}
    for method in methods:
        paths = (workdir / "runs" / "runs" / method).glob("seed-*/per_query.json")
        each = [figures(read_json(path)["test"]["text"], catalogue) for path in paths]
        found[method] = {name: float(np.mean([x[name] for x in each])) for name in each[0]}
    return found


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--feed", type=Path, required=True)
    flags.add_argument("--orders", type=Path, required=True)
    flags.add_argument("--workdir", type=Path, required=True, help="for its catalogue and runs")
    flags.add_argument("--seeds", type=int, default=1)
    args = flags.parse_args()
    write_catalogue(args.feed, args.orders, args.workdir / "catalogue")
    harness.report(measure(args.workdir, args.seeds, SETTINGS), args.json)
