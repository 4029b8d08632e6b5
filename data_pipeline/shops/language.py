"""Whether a shop writes English. Others borrow its words, and "Bleu jeans" is a colour."""

from collections.abc import Iterable

from . import naming, words

SAMPLED = 400  # Texts.
FOREIGN_SHARE = 0.2  # A shop is not English if this many texts name a garment in another language.
NAMED_SHARE = 0.8  # Otherwise it is if this many end in an English word for one.
LEAD = 12.0  # Otherwise it is unless another language is likelier by this log-probability.

_GARMENTS = frozenset(phrase for phrase, *_ in words.listed("garments"))
# The garments that German and the Nordic languages put at the end of a longer word.
_ENDINGS = ("jacke", "kleid", "hemd", "bluse", "schuhe", "tasche", "jakke", "kjole", "jacka")


def names_foreign_garment(text: str) -> bool:
    """Such as "Veste en jean" or "Jeansjacke"."""
    return any(word in _GARMENTS or word.endswith(_ENDINGS) for word in naming.words_in(text))


def is_english(texts: Iterable[str]) -> bool:
    """Of a shop's titles, or of its categories. Too little text to tell counts as English."""
    every = sorted(set(filter(None, texts)))
    sample = every[:: 1 + len(every) // SAMPLED]
    if sum(map(names_foreign_garment, sample)) > FOREIGN_SHARE * len(sample):
        return False
    if sum(map(naming.ends_in_a_name, sample)) >= NAMED_SHARE * len(sample):
        return True
    import py3langid

    scores = dict(py3langid.rank(", ".join(text[:100].lower() for text in sample)))
    return max(scores.values()) - scores["en"] < LEAD
