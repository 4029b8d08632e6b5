"""Words and their numbers."""

import collections
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import regex
from jaxtyping import Int

MARKS = ("<pad>", "<start>", "<end>", "<unknown>")
PAD, START, END, UNKNOWN = range(len(MARKS))

# The scripts that put no spaces between words. U+30FC lengthens a Japanese vowel.
_KATAKANA = r"\p{Katakana}\u30fc"
_CJK = rf"\p{{Han}}\p{{Hiragana}}{_KATAKANA}"
_UNSPACED = rf"{_CJK}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}"
_CHARACTER = regex.compile(rf"[{_KATAKANA}]+|[{_UNSPACED}]\p{{M}}*")
_WORD = regex.compile(r"\w+(?:['-]\w+)*|[^\w\s]")

_WIDE = rf"{_UNSPACED}\u3001-\u303f\u30fb\uff01-\uff1f"  # With their punctuation.
_NO_SPACE = regex.compile(
    r" (?=[.,!?;:)\]%\u0964\u060c\u061f])|(?<=[(\[¿¡]) "
    r"|(?<=(?<!\d )\p{Sc}) (?=\d)"  # $19
    r"|(?<=\d [.:]) (?=\d)|(?<=\d ,) (?=\d{3}\b|\d\d \p{Sc})|(?<=\p{Sc} \d+ ,) (?=\d\d\b)"
    rf"|(?<=[{_WIDE}]\p{{M}}*) | (?=[{_WIDE}])"
)
_NARROW_MARK = regex.compile(rf"(?<=[{_CJK}](?: [,!?;:()])* )[,!?;:()]")
_TO_WIDE = 0xFF01 - ord("!")


def tokenise(text: str, *, by_character: bool = True) -> list[str]:
    """Lower-case words, with "t-shirt" and "it's" kept whole, and single punctuation marks.

    `by_character` makes a word of each character in scripts without spaces, such as Chinese. A
    run of katakana, which spells one borrowed word, stays whole.
    """
    plain = unicodedata.normalize("NFKC", text).replace("\u2019", "'").lower()
    if by_character and not plain.isascii():
        plain = _CHARACTER.sub(r" \g<0> ", plain)
    return _WORD.findall(plain)


def count_words(text: str) -> int:
    """The runs between spaces or, in scripts without spaces, the characters."""
    return len(_CHARACTER.sub(" x ", text).split())


def sentence(words: Iterable[str]) -> str:
    """Words as text, spaced and punctuated as their script is, and with numbers whole."""
    text = _NARROW_MARK.sub(lambda mark: chr(ord(mark[0]) + _TO_WIDE), " ".join(words))
    return _NO_SPACE.sub("", text).replace("\u0e4d\u0e32", "\u0e33")  # NFKC splits this vowel.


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
    texts: Iterable[list[str]], size: int, max_words: int
) -> tuple[Vocabulary, Int[np.ndarray, "comment word"]]:
    """A vocabulary of at most `size` entries, and each text in it: words, END, then PAD."""
    first_seen: dict[str, int] = collections.defaultdict(lambda: len(first_seen))
    lengths = []

    def numbers() -> Iterable[int]:
        for text in texts:
            lengths.append(min(len(text), max_words))
            yield from map(first_seen.__getitem__, text[:max_words])

    flat = np.fromiter(numbers(), np.int32)
    words = list(first_seen)
    counts = np.bincount(flat).tolist()
    kept = sorted(range(len(words)), key=lambda n: (-counts[n], words[n]))[: size - len(MARKS)]
    renumber = np.full(len(words), UNKNOWN, np.int32)
    renumber[kept] = len(MARKS) + np.arange(len(kept))
    encoded = np.full((len(lengths), max(lengths, default=0) + 1), PAD, np.int32)
    encoded[np.arange(encoded.shape[1]) < np.array(lengths)[:, None]] = renumber[flat]
    encoded[np.arange(len(lengths)), lengths] = END
    return Vocabulary([*MARKS, *(words[n] for n in kept)] if lengths else []), encoded
