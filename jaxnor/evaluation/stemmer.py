"""The stemmer of ROUGE-1.5.5: Porter's, except that step 4 may remove several suffixes."""

import functools

from nltk.stem.porter import PorterStemmer

_ORDINARY = "ance ence able ible ement ant ism ate iti ous ive ize al er ic ou".split()


class _RougeStemmer(PorterStemmer):
    def _step4(self, word: str) -> str:
        word = self._without(word, next((s for s in _ORDINARY if word.endswith(s)), ""))
        word = self._without(word, "ment")
        return self._without(word, "ion" if word.endswith(("sion", "tion")) else "ent")

    def _without(self, word: str, suffix: str) -> str:
        root = word.removesuffix(suffix)
        return root if self._measure(root) > 1 else word


_STEMMER = _RougeStemmer(PorterStemmer.MARTIN_EXTENSIONS)


@functools.lru_cache(maxsize=2**17)
def stem(word: str) -> str:
    """The stem of a lower-case word. Words of up to three characters are left alone."""
    return word if len(word) <= 3 else _STEMMER.stem(word)
