"""Whether comments are true of their pairs, and how much they differ from each other."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxnor.data_pipeline.prepare.attributes import Claim, ClaimReader
from jaxnor.data_pipeline.prepare.vocabulary import tokenise


def _share(flags: Sequence[Any]) -> float | None:
    return float(np.mean(flags)) if len(flags) else None


def diversity(comments: Sequence[str]) -> dict[str, float | None]:
    """The share of comments that are distinct, that of the commonest, and of distinct bigrams."""
    counts = Counter(comments)
    texts = [tokenise(comment) for comment in comments]
    bigrams = [tuple(words[at : at + 2]) for words in texts for at in range(len(words) - 1)]
    return {
        "distinct_comments": len(counts) / len(comments),
        "commonest_comment": max(counts.values()) / len(comments),
        "distinct_bigrams": len(set(bigrams)) / len(bigrams) if bigrams else None,
    }


def faithfulness(
    reader: ClaimReader, comments: Sequence[str], pairs: np.ndarray, popularity: np.ndarray
) -> dict[str, Any]:
    """Checks what comments name against the catalogue's attributes.

    `shuffled` figures judge each comment against another pair, as if the pictures had been
    shuffled. `unseen` figures take only what is said of a garment with no training pair.
    """
    claims = [[c for c in reader.claims(text) if c.attribute != "pattern"] for text in comments]
    named = [{claim.attribute for claim in each} for each in claims]
    shuffled = np.random.default_rng(0).permutation(pairs)

    def verdicts(of: np.ndarray) -> list[list[bool]]:
        judged = (
            [reader.holds(c, pair) for c in each] for each, pair in zip(claims, of, strict=True)
        )
        return [[verdict for verdict in each if verdict is not None] for each in judged]

    figures: dict[str, Any] = {
        "names_any": _share([bool(each) for each in named]),
        "names_both": _share([len(each) == 2 for each in named]),
    }
    for suffix, each in (("", verdicts(pairs)), ("_shuffled", verdicts(shuffled))):
        figures[f"right{suffix}"] = _share([verdict for row in each for verdict in row])
        figures[f"wholly_right{suffix}"] = _share([all(row) for row in each if row])
    for attribute in sorted(reader.values.keys() - {"pattern"}):
        for side, kind in enumerate(("top", "bottom")):
            said = [_said_of(each, attribute, side) for each in claims]
            figures[f"unseen_{kind}_{attribute}"] = _by_class(
                reader.values[attribute], said, pairs[:, side], popularity
            )
    return figures


def _said_of(claims: list[Claim], attribute: str, side: int) -> list[str]:
    return [c.value for c in claims if c.attribute == attribute and c.sides == {side}]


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
