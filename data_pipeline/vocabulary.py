"""Words and their numbers."""

import collections
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from jaxtyping import Int

MARKS = ("<pad>", "<start>", "<end>", "<unknown>")
PAD, START, END, UNKNOWN = range(len(MARKS))


@functools.cache
def _tokeniser() -> Callable[[str], list[str]]:
    from nltk.tokenize import RegexpTokenizer  # Slow to import, and only training needs it.

    return RegexpTokenizer(r"\w+(?:['-]\w+)*|[^\w\s]").tokenize


def tokenise(text: str) -> list[str]:
    """Lower-case words, with "t-shirt" and "it's" kept whole, and single punctuation marks."""
    plain = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    return _tokeniser()(plain.lower())


def sentence(words: Iterable[str]) -> str:
    """Words as text, with no space before closing punctuation."""
    return re.sub(r" (?=[.,!?;:)])", "", " ".join(words))


class Vocabulary:
    """The four marks, then words from the commonest down."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)

    def __len__(self) -> int:
        return len(self.words)

    def decode(self, numbers: Iterable[int]) -> list[str]:
        """The words before the end mark."""
        return [self.words[number] for number in numbers if number >= len(MARKS)]


def encode_all(
    texts: Iterable[str], size: int, max_words: int
) -> tuple[Vocabulary, Int[np.ndarray, "comment word"]]:
    """A vocabulary of at most `size` entries, and each text in it: words, END, then PAD."""
    first_seen: dict[str, int] = collections.defaultdict(lambda: len(first_seen))
    lengths = []

    def numbers() -> Iterable[int]:
        for text in texts:
            words = tokenise(text)[:max_words]
            lengths.append(len(words))
            yield from map(first_seen.__getitem__, words)

    flat = np.fromiter(numbers(), np.int32)
    words, counts = list(first_seen), np.bincount(flat).tolist()
    kept = sorted(range(len(words)), key=lambda n: (-counts[n], words[n]))[: size - len(MARKS)]
    renumber = np.full(len(words), UNKNOWN, np.int32)
    renumber[kept] = len(MARKS) + np.arange(len(kept))
    encoded = np.full((len(lengths), max(lengths, default=0) + 1), PAD, np.int32)
    encoded[np.arange(encoded.shape[1]) < np.array(lengths)[:, None]] = renumber[flat]
    encoded[np.arange(len(lengths)), lengths] = END
    return Vocabulary([*MARKS, *(words[n] for n in kept)]), encoded
