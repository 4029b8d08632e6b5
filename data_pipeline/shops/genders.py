"""Whom an item is for, from the words of its own column, its categories and tags, or its title."""

import functools
import re
from collections.abc import Iterable

from ..files.spelling import folded
from . import words
from .naming import words_in

GENDERS = ("women", "men", "girls", "boys", "unisex")
_YOUNGER = {"women": "girls", "men": "boys"}
_MEANT = {
    phrase: (meaning, language == "en", is_weak)
    for meaning in (*GENDERS, "kids")
    for phrase, language, is_weak in words.listed(meaning)
    if len(phrase) > 1  # A letter is a size.
}
_ENGLISH_AGES = {phrase for phrase, language, _ in words.listed("kids") if language == "en"}
# German and Dutch join it to the garment, as in "Herrenhemd".
_JOINED = re.compile(r"(damen|herren|mädchen|kinder(?!g)|dames|heren|meisjes|jongens)\w{3}")
# What a label says otherwise, unless it is the whole label: "baby tees" and "barn jackets".
_ONLY_ALONE = ("baby", "barn", "child", "lady", "fete", "gutter", "garçons")


def audience(
    stated: str, age: str, labels: Iterable[str], title: str, is_english: bool = True
) -> tuple[str, str]:
    """Its gender and its age, either of which may be blank. Both genders make unisex."""
    labelled = set().union(*map(_of_label, labels))
    sources = of_column(stated), labelled, _of_title(title, is_english)
    found = next((x - {"kids"} for x in sources if x - {"kids"}), set())
    if not words.meaning_of(age, "kids", "adult"):
        age = age or "kids" * any("kids" in source for source in sources)
    elif age not in _ENGLISH_AGES:
        age = words.meaning_of(age, "kids", "adult")  # "Toddler" and the like say more.
    if words.meaning_of(age, "kids"):
        found = {_YOUNGER.get(name, name) for name in found}
    return "unisex" if len(found) > 1 else "".join(found), age


@functools.lru_cache(4096)
def of_column(cell: str) -> frozenset[str]:
    """What a gender's own cell says. It is empty if that is not understood."""
    meanings = (words.meaning_of(word, *GENDERS, "kids") for word in words_in(cell))
    return frozenset(filter(None, meanings))


@functools.lru_cache(4096)
def _of_label(label: str) -> frozenset[str]:
    said = (x for x in _words(label) if x not in _ONLY_ALONE or x == folded(label))
    return frozenset(_MEANT[word][0] for word in said if word in _MEANT)


def _of_title(title: str, is_english: bool) -> frozenset[str]:
    """A "Donna dress" and "boy shorts" say nothing."""
    meant = (_MEANT[x] for x in _words(title) if x in _MEANT and x not in _ONLY_ALONE)
    return frozenset(x for x, english, weak in meant if not (weak and (english or is_english)))


def _words(text: str) -> list[str]:
    return [joined[1] if (joined := _JOINED.match(x)) else x for x in words_in(text)]
