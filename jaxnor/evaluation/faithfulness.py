"""Whether comments are true of their pairs, and how much they differ from each other."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.prepare.vocabulary import tokenise


def _share(flags: Any) -> float | None:
    return float(np.mean(flags)) if len(flags) else None


def diversity(comments: Sequence[str]) -> dict[str, float | None]:
    """The share of comments that are distinct, that of the commonest, and of distinct bigrams."""
    counts = Counter(comments)
    bigrams = [x for comment in comments for x in itertools.pairwise(tokenise(comment))]
    return {
        "distinct_comments": len(counts) / len(comments),
        "commonest_comment": max(counts.values()) / len(comments),
        "distinct_bigrams": len(set(bigrams)) / len(bigrams) if bigrams else None,
    }


def faithfulness(
    reader: ClaimReader, comments: Sequence[str], pairs: np.ndarray, popularity: np.ndarray
) -> dict[str, Any] | None:
    """Checks what comments name against the catalogue's colours and types, if it has any.

    `shuffled` figures judge each comment against another pair, as if the pictures had been
    shuffled. `unseen` figures take only what is said of a garment with no training pair.
    """
    attributes = sorted(reader.values.keys() - {"pattern"})
    if not attributes:
        return None
    claims = [[c for c in reader.claims(text) if c.attribute != "pattern"] for text in comments]
    named = np.array([len({claim.attribute for claim in each}) for each in claims])
    figures: dict[str, Any] = {"names_any": _share(named > 0), "names_both": _share(named == 2)}
    for suffix, of in (("", pairs), ("_shuffled", np.random.default_rng(0).permutation(pairs))):
        judged = ([reader.holds(c, x) for c in each] for each, x in zip(claims, of, strict=True))
        verdicts = [[verdict for verdict in row if verdict is not None] for row in judged]
        figures[f"right{suffix}"] = _share([verdict for row in verdicts for verdict in row])
        figures[f"wholly_right{suffix}"] = _share([all(row) for row in verdicts if row])
    for name, (side, kind) in itertools.product(attributes, enumerate(("top", "bottom"))):
        said = [[c.value for c in x if c.attribute == name and c.sides == {side}] for x in claims]
        truth = reader.values[name]
        figures[f"unseen_{kind}_{name}"] = _by_class(truth, said, pairs[:, side], popularity)
    return figures


def _by_class(
    truth: list[str], said: list[list[str]], items: np.ndarray, popularity: np.ndarray
) -> dict[str, Any] | None:
    """Accuracy and its mean over true classes, beside always naming the commonest class."""
    outcomes: dict[str, list[bool]] = {}
    for item, values in zip(items, said, strict=True):
        if values and truth[item] and not popularity[item]:
            outcomes.setdefault(truth[item], []).extend(value == truth[item] for value in values)
    if not outcomes:
        return None
    sizes = [len(each) for each in outcomes.values()]
    return {
        "named": sum(sizes),
        "right": sum(map(sum, outcomes.values())) / sum(sizes),
        "right_by_class": _share([np.mean(each) for each in outcomes.values()]),
        "commonest": max(sizes) / sum(sizes),
        "commonest_by_class": 1 / len(sizes),
    }
