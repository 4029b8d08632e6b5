"""Numbers as any locale types them. The rest of a file settles an ambiguous one."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from ..errors import InputError

_LONGEST = 100  # Characters.
# "Rs. 500", "15.00 USD" and "500,-" are amounts between words and signs; "#DIV/0!" is none.
_AMOUNT = re.compile(r"(?:[^\d.,(#-]+(?:(?<=[a-z])\.\s*)?)?(?P<number>-?[.,]?\d(?:.*\d)?)\D*")
_NUMBER = {
    mark: re.compile(
        rf"-?(?:\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
        rf"(?:[{mark}]\d+)?(?:e[+-]?\d\d?)?"
    )
    for mark, group in ((".", "[, '\u2019]"), (",", "[. '\u2019]"))
}
_IN_THOUSANDTHS = re.compile("BHD|JOD|KWD|OMR|TND")  # Currencies with three decimals.


def readings(text: str) -> dict[str, Decimal]:
    """The number for each decimal mark with which the text is one: "1.299" has two readings."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-")
    if (plain[:1], plain[-1:]) == ("(", ")") or re.search(r"\d-$", plain):  # As in accounts.
        plain = f"-{plain.strip('()-')}"
    if len(plain) > _LONGEST or not (amount := _AMOUNT.fullmatch(plain)):
        return {}
    return {
        mark: Decimal(re.sub(rf"[^\de+{mark}-]", "", amount["number"]).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(amount["number"])
    }


class Prices:
    """Reads the prices of one file."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._readings = {text: readings(text) for text in set(texts)}
        self._marks = {mark for its in self._readings.values() if len(its) == 1 for mark in its}

    def amount(self, text: str) -> Decimal | None:
        """None for a blank, or for words such as "on request"."""
        if not any(map(str.isdigit, text)):
            return None
        found = self._readings[text]
        if len(set(found.values())) > 1:
            if _IN_THOUSANDTHS.search(text.upper()):
                return min(found.values())
            if len(self._marks) != 1:
                low, high = sorted(found.values())
                advice = f"write it as {low}0 or {high}"
                raise InputError(f"the price {text!r} may be {low} or {high}; {advice}")
            return found[min(self._marks)]
        if not found or min(found.values()) < 0:
            raise InputError(f"{text[:_LONGEST]!r} is not a price")
        return min(found.values())


def plain(amount: Decimal) -> str:
    """A price as a catalogue has it, with two decimals or as many as it needs."""
    whole, _, decimals = f"{amount:f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}"
