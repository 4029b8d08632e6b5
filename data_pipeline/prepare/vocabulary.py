"""Words and their numbers."""

import collections
import logging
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
_SPELLED = regex.compile(r"[\w\p{No}]+(?:['/&+-][\w\p{No}]+)*[™®©℠°]*|[^\w\s]")
_UNSYMBOLIC = regex.compile(r"[^\p{So}\p{No}]+")  # NFKC would write ™ and ½ as letters and digits.
_STOPS = (".", "!", "?")
_QUOTED = regex.compile(r'(?<!\S)" ([^"]+) "|“ ([^“”]+) ”')

_WIDE = rf"{_UNSPACED}\u3001-\u303f\u30fb\uff01-\uff1f"  # With their punctuation.
_NO_SPACE = regex.compile(
    r" (?=[.,!?;:)\]%\u0964\u060c\u061f])|(?<=[(\[¿¡]) "
    r"|(?<=(?<!\d )\p{Sc}) (?=\d)"  # $19
    r"|(?<=\d [.:]) (?=\d)|(?<=\d ,) (?=\d{3}\b|\d\d \p{Sc})|(?<=\p{Sc} \d+ ,) (?=\d\d\b)"
    rf"|(?<=[{_WIDE}]\p{{M}}*) | (?=[{_WIDE}])"
)
_NARROW_MARK = regex.compile(rf"(?<=[{_CJK}](?: [,!?;:()])* )[,!?;:()]")
_TO_WIDE = 0xFF01 - ord("!")

log = logging.getLogger("jaxnor")


def tokenise(text: str, *, by_character: bool = True) -> list[str]:
    """Lower-case words, with "t-shirt" and "it's" kept whole, and single punctuation marks.

    `by_character` makes a word of each character in scripts without spaces, such as Chinese. A
    run of katakana, which spells one borrowed word, stays whole.
    """
    plain = unicodedata.normalize("NFKC", text).replace("\u2019", "'").lower()
    if by_character and not plain.isascii():
        plain = _CHARACTER.sub(r" \g<0> ", plain)
    return _WORD.findall(plain)


def spelled(text: str) -> list[str]:
    """What a model learns to write: the same, but in their own case, and with "H&M" whole too."""
    plain = _UNSYMBOLIC.sub(lambda x: unicodedata.normalize("NFKC", x[0]), text)
    plain = plain.replace("\u2019", "'")
    return _SPELLED.findall(plain if plain.isascii() else _CHARACTER.sub(r" \g<0> ", plain))


def count_words(text: str) -> int:
    """The runs between spaces or, in scripts without spaces, the characters."""
    return len(_CHARACTER.sub(" x ", text).split())


def sentence(words: Iterable[str]) -> str:
    """Words as text, spaced and punctuated as their script is, and with numbers whole."""
    text = _NARROW_MARK.sub(lambda mark: chr(ord(mark[0]) + _TO_WIDE), " ".join(words))
    text = _QUOTED.sub(lambda x: f"{x[0][0]}{x[1] or x[2]}{x[0][-1]}", text)
    return _NO_SPACE.sub("", text).replace("\u0e4d\u0e32", "\u0e33")  # NFKC splits this vowel.


class Vocabulary:
    """The four marks, then words from the commonest down. `capitals` start its sentences."""

    def __init__(self, words: Sequence[str], capitals: bool = False) -> None:
        self.words = list(words)
        self.capitals = capitals

    def __len__(self) -> int:
        return len(self.words)

    def decode(self, numbers: Iterable[int]) -> list[str]:
        """The words before the end mark."""
        words = [self.words[number] for number in numbers if number >= len(MARKS)]
        return [
            word.capitalize() if self.capitals and before in _STOPS and word.islower() else word
            for before, word in zip([_STOPS[0], *words], words, strict=False)
        ]


def encode_all(
    texts: Iterable[list[str]], size: int, max_words: int
) -> tuple[Vocabulary, Int[np.ndarray, "comment word"]]:
    """A vocabulary of at most `size` entries, and each text in it: words, END, then PAD.

    Letter case makes no new word. A text that is cut has no END, as it does not end there.
    """
    first_seen: dict[str, int] = collections.defaultdict(lambda: len(first_seen))
    whole = []

    def numbers() -> Iterable[int]:
        for text in texts:
            whole.append(len(text))
            yield from map(first_seen.__getitem__, text[:max_words])

    flat = np.fromiter(numbers(), np.int32)
    lengths = np.minimum(whole, max_words).astype(int)
    words, word_of, capitals = _without_case(list(first_seen), flat, lengths)
    counts = np.bincount(word_of[flat]).tolist()
    ranked = sorted(range(len(words)), key=lambda n: (-counts[n], words[n].lower()))
    kept = ranked[: size - len(MARKS)]
    renumber = np.full(len(words), UNKNOWN, np.int32)
    renumber[kept] = len(MARKS) + np.arange(len(kept))
    encoded = np.full((len(lengths), lengths.max(initial=0) + 1), PAD, np.int32)
    is_word = np.arange(encoded.shape[1]) < lengths[:, None]
    spellings = word_of[flat]
    encoded[is_word] = renumber[spellings]
    encoded[np.arange(len(lengths)), lengths] = np.where(lengths == whole, END, PAD)
    _log_losses(np.array(whole), max_words, encoded, len(words) + len(MARKS))
    return Vocabulary([*MARKS, *(words[n] for n in kept)] if whole else [], capitals), encoded


def _without_case(
    spellings: list[str], flat: np.ndarray, lengths: np.ndarray
) -> tuple[list[str], np.ndarray, bool]:
    """The words, each spelling's word, and whether most sentences start with a capital.

    A word is spelled as it most often is inside a sentence.
    """
    is_first = np.roll(np.array([x in _STOPS for x in spellings], bool)[flat], 1)
    is_first[(np.cumsum(lengths) - lengths)[lengths > 0]] = True
    first, inside = (np.bincount(flat[x], minlength=len(spellings)) for x in (is_first, ~is_first))
    chosen: dict[str, str] = {}
    for at in sorted(range(len(spellings)), key=lambda n: (-inside[n], spellings[n])):
        word = spellings[at]
        is_plain = not inside[at] and word[1:] == word[1:].lower()
        chosen.setdefault(word.lower(), word.lower() if is_plain else word)
    numbers = {word: number for number, word in enumerate(chosen)}
    word_of = np.array([numbers[word.lower()] for word in spellings], int)
    lead = first @ np.array([x[0].isupper() - x[0].islower() for x in spellings], int)
    return list(chosen.values()), word_of, bool(lead > 0)


def _log_losses(lengths: np.ndarray, max_words: int, encoded: np.ndarray, needed: int) -> None:
    if cut := int((lengths > max_words).sum()):
        log.warning(
            f"{cut:,} of {len(lengths):,} training comments are cut at {max_words} words. "
            f"data.max_words={lengths.max()} would keep them whole."
        )
    if unknown := int((encoded == UNKNOWN).sum()):
        log.warning(
            f"{unknown:,} words in {(encoded == UNKNOWN).any(axis=1).sum():,} training comments "
            f"are made unknown. data.vocabulary_size={needed} would keep them."
        )
