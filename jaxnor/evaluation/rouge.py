"""ROUGE as ROUGE-1.5.5 computes it with the paper's flags (eq. 26) and no WordNet exceptions."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from jaxnor.data_pipeline.errors import InputError
from jaxnor.evaluation.stemmer import stem

VARIANTS = ("rouge-1", "rouge-2", "rouge-l", "rouge-su4")
MAX_CHARACTERS = 10_000  # ROUGE-L takes time in the product of two lengths.

Scores = dict[str, dict[str, float]]


def _tokens(text: str) -> list[str]:
    return [stem(token.lower()) for token in re.findall("[A-Za-z0-9]+", text)]


def _skip_bigrams(words: list[str]) -> Counter:
    """Ordered pairs with at most four words between, and each word but the last."""
    pairs = ((first, then) for at, first in enumerate(words) for then in words[at + 1 : at + 6])
    return Counter([*pairs, *words[:-1]])


_UNITS: dict[str, Callable[[list[str]], Counter]] = {
    "rouge-1": Counter,
    "rouge-2": lambda words: Counter(zip(words, words[1:], strict=False)),  # noqa: RUF007
    "rouge-su4": _skip_bigrams,
}


def _common_subsequence(one: list[str], other: list[str]) -> int:
    above = [0] * (len(other) + 1)
    for word in one:
        row = [0]
        for at, theirs in enumerate(other):
            row.append(above[at] + 1 if word == theirs else max(row[-1], above[at + 1]))
        above = row
    return above[-1]


def _summary(matches: int, written: int, wanted: int) -> dict[str, float]:
    precision, recall = (round(matches / max(total, 1), 5) for total in (written, wanted))
    f = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
    return {"p": precision, "r": recall, "f": round(f, 5)}


def rouge(candidate: str, references: Sequence[str]) -> Scores:
    """Precision, recall and F for each variant. Several references pool their counts."""
    words, others = _tokens(candidate), [_tokens(reference) for reference in references]
    common = sum(_common_subsequence(words, other) for other in others)
    scores = {"rouge-l": _summary(common, len(words) * len(others), sum(map(len, others)))}
    for name, units in _UNITS.items():
        own, theirs = units(words), [units(other) for other in others]
        matches = sum((own & each).total() for each in theirs)
        scores[name] = _summary(matches, own.total() * len(theirs), sum(t.total() for t in theirs))
    return {name: scores[name] for name in VARIANTS}


def mean(cases: Sequence[Scores]) -> Scores:
    """The mean of each figure. A comment that scores 0 still counts."""
    return {v: {m: sum(c[v][m] for c in cases) / len(cases) for m in "prf"} for v in VARIANTS}


def score_text(cases: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """ROUGE for a list of `{"candidate": text, "references": [text, ...]}`, each and on average."""
    if not isinstance(cases, list | tuple) or not cases:
        raise InputError('expected a list of {"candidate": "...", "references": ["..."]}')
    for number, case in enumerate(cases, 1):
        references = case.get("references") if isinstance(case, dict) else None
        if not isinstance(references, list | tuple) or not references:
            raise InputError(f'case {number} needs "references", a list of at least one text')
        texts = [case.get("candidate"), *references]
        if not all(isinstance(text, str) and len(text) <= MAX_CHARACTERS for text in texts):
            raise InputError(
                f'case {number}: "candidate" and each reference must be text of at most '
                f"{MAX_CHARACTERS:,} characters"
            )
    scores = [rouge(case["candidate"], case["references"]) for case in cases]
    return {"cases": scores, "mean": mean(scores)}
