"""ROUGE as ROUGE-1.5.5 computes it with the paper's flags (eq. 26) and no WordNet exceptions."""

import functools
import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from nltk.stem.porter import PorterStemmer

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.prepare.vocabulary import tokenise

VARIANTS = ("rouge-1", "rouge-2", "rouge-l", "rouge-su4")
METRICS = {f"{variant}-{part}": (variant, part) for variant in VARIANTS for part in "prf"}
MAX_CHARACTERS = 10_000  # ROUGE-L takes time in the product of two lengths.
_SUFFIXES = "ance ence able ible ement ant ism ate iti ous ive ize al er ic ou".split()

Scores = dict[str, dict[str, float]]

log = logging.getLogger("jaxnor")


class _Stemmer(PorterStemmer):
    """Porter's, except that step 4 may remove several suffixes."""

    def _step4(self, word: str) -> str:
        word = self._without(word, next((s for s in _SUFFIXES if word.endswith(s)), ""))
        word = self._without(word, "ment")
        return self._without(word, "ion" if word.endswith(("sion", "tion")) else "ent")

    def _without(self, word: str, suffix: str) -> str:
        root = word.removesuffix(suffix)
        return root if self._measure(root) > 1 else word


@functools.lru_cache(maxsize=2**17)
def _stem(word: str) -> str:
    return word if len(word) <= 3 else _Stemmer(PorterStemmer.MARTIN_EXTENSIONS).stem(word)


def _ascii_words(text: str) -> list[str]:
    return [_stem(token.lower()) for token in re.findall("[A-Za-z0-9]+", text)]


def _unicode_words(text: str) -> list[str]:
    words = (token for token in tokenise(text) if any(map(str.isalnum, token)))
    return [_stem(word) if word.isascii() else word for word in words]


_WORDS = {"ascii": _ascii_words, "unicode": _unicode_words}


def _is_mostly_discarded(text: str) -> bool:
    """Whether the ASCII rule drops most of a text's letters and digits."""
    return not text.isascii() and sum(-1 if c.isascii() else 1 for c in text if c.isalnum()) > 0


def rule_for(references: Sequence[Sequence[str]]) -> str:
    """ "ascii", the paper's rule for words, unless it discards most of most of the references."""
    texts = [text for each in references for text in each]
    return "unicode" if 2 * sum(map(_is_mostly_discarded, texts)) > len(texts) else "ascii"


def _skip_bigrams(words: list[str]) -> Counter:
    """Ordered pairs with at most four words between, and each word but the last."""
    pairs = ((first, then) for at, first in enumerate(words) for then in words[at + 1 : at + 6])
    return Counter([*pairs, *words[:-1]])


_UNITS: dict[str, Callable[[list[str]], Counter]] = {
    "rouge-1": Counter,
    "rouge-2": lambda words: Counter(itertools.pairwise(words)),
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


def rouge(candidate: str, references: Sequence[str], rule: str = "ascii") -> Scores:
    """Precision, recall and F for each variant. Several references pool their counts."""
    words, *others = map(_WORDS[rule], (candidate, *references))
    common = sum(_common_subsequence(words, other) for other in others)
    scores = {"rouge-l": _summary(common, len(words) * len(others), sum(map(len, others)))}
    for name, units in _UNITS.items():
        ours, *theirs = map(units, (words, *others))
        matches = sum((ours & each).total() for each in theirs)
        scores[name] = _summary(matches, ours.total() * len(theirs), sum(t.total() for t in theirs))
    return {name: scores[name] for name in VARIANTS}


def of_cases(cases: Sequence[tuple[str, Sequence[str]]], rule: str) -> list[Scores]:
    """`rouge` of each candidate with its references, and a warning if the rule misreads some."""
    texts = [text for candidate, references in cases for text in (candidate, *references)]
    if rule == "ascii" and (discarded := sum(map(_is_mostly_discarded, texts))):
        log.warning(
            "ROUGE's ASCII rule discards most of %d of the %d texts, which score too low. "
            "Score those by themselves, or with score_text(..., words='unicode').",
            *(discarded, len(texts)),
        )
    return [rouge(candidate, references, rule) for candidate, references in cases]


def mean(cases: Sequence[Scores]) -> Scores:
    """The mean of each figure. A comment that scores 0 still counts."""
    return {v: {m: sum(c[v][m] for c in cases) / len(cases) for m in "prf"} for v in VARIANTS}


def score_text(cases: Sequence[dict[str, Any]], *, words: str | None = None) -> dict[str, Any]:
    """ROUGE for a list of `{"candidate": text, "references": [text, ...]}`, each and on average.

    `words` is "ascii" or "unicode". By default the references' script decides.
    """
    if words not in (None, *_WORDS):
        raise InputError(f"words must be {' or '.join(_WORDS)}, not {words!r}")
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
    rule = words or rule_for([case["references"] for case in cases])
    scores = of_cases([(case["candidate"], case["references"]) for case in cases], rule)
    return {"cases": scores, "mean": mean(scores)} | ({"words": rule} if rule != "ascii" else {})
