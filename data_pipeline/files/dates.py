"""Dates as any locale types them. The rest of a file settles an ambiguous one."""

import contextlib
import datetime
import itertools
import logging
import re
from collections.abc import Iterable, Mapping

from dateutil import parser

from ..errors import InputError

_LONGEST = 100  # Characters.
_YEAR_LAST = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-]\d\d")
_MONTHS = """jan january januar jänner janv janvier ene enero gen gennaio janeiro januari,
    feb february februar févr février febrero febbraio fev fevereiro februari,
    mar march mär märz mrz mars marzo março mrt maart marts, apr april avr avril abr abril aprile,
    may mai mayo mag maggio maio mei maj, jun june juni juin junio giu giugno junho,
    jul july juli juil juillet julio lug luglio julho, aug august août ago agosto augustus augusti,
    sep sept september septembre septiembre set settembre setembro,
    oct october okt oktober octobre octubre ott ottobre out outubro,
    nov november novembre noviembre novembro,
    dec december dez dezember déc décembre dic diciembre dicembre dezembro des desember"""

log = logging.getLogger("jaxnor")


class _Months(parser.parserinfo):
    """In English, German, French, Spanish, Italian, Portuguese, Dutch and the Nordic languages."""

    JUMP = [*parser.parserinfo.JUMP, "de", "um", "à", "uhr"]  # noqa: RUF012
    MONTHS = [tuple(names.split()) for names in _MONTHS.split(",")]  # type: ignore[misc]  # noqa: RUF012


class Dates:
    """Reads the dates of one file. `day_first` has the orders that they may be written in."""

    _parser = parser.parser(_Months())

    def __init__(self, texts: Iterable[str]) -> None:
        starts = [match for text in set(texts) if (match := _YEAR_LAST.match(text))]
        orders = {int(match[1]) > 12 for match in starts if max(map(int, match.groups())) > 12}
        has_dots = starts and all(match[0].count(".") == 2 for match in starts)  # As in Europe.
        self.day_first = orders or ({True} if has_dots else {False, True})

    def days(self, text: str) -> set[datetime.date]:
        """The day, or both that "1/2/26" may be."""
        return {self.day(text, day_first) for day_first in self.day_first}

    def day(self, text: str, day_first: bool) -> datetime.date:
        """One of those."""
        if day := _serial(text):
            return day
        if re.search(r"\d{4}\D|\D\d{4}|\d{8}|\d[/.-]\w+[/.-]\d", text[:_LONGEST]):
            day_first &= bool(_YEAR_LAST.match(text))
            with contextlib.suppress(ValueError, OverflowError):
                return self._parser.parse(text, dayfirst=day_first, ignoretz=True).date()
        raise InputError(f"{text[:_LONGEST]!r} is not a date; write it as year-month-day")


def plain_days(texts: Iterable[str]) -> dict[str, str]:
    """Each date as year-month-day, or a blank. It only puts orders in order, so none is refused.

    If all could have either the day or the month first, they are read as they lie closer together.
    """
    found = dict.fromkeys(texts, "")
    dates = Dates(found)
    readings: dict[bool, dict[str, datetime.date]] = {x: {} for x in sorted(dates.day_first)}
    for text, day_first in itertools.product(filter(None, found), readings):
        with contextlib.suppress(InputError):
            readings[day_first][text] = dates.day(text, day_first)
    likeliest = min(readings.values(), key=_spread)
    if len(readings) > 1 and readings[False] != readings[True]:
        text = min(x for x in likeliest if readings[False].get(x) != readings[True].get(x))
        log.warning(
            f"The date {text!r} may have the day or the month first, and is read as "
            f"{likeliest[text]}. If that is wrong, write dates as year-month-day."
        )
    return found | {text: day.isoformat() for text, day in likeliest.items()}


def _spread(days: Mapping[str, datetime.date]) -> tuple[int, ...]:
    """A reading is worse if it leaves dates unread, or puts them in the future or long ago."""
    ordinals = [day.toordinal() for day in days.values()] or [0]
    to_come = sum(day > datetime.date.today() for day in days.values())
    return -len(days), to_come, max(ordinals) - min(ordinals), -max(ordinals)


def _serial(text: str) -> datetime.date | None:
    """From a spreadsheet's count of days, or Unix's of seconds or milliseconds."""
    if re.fullmatch(r"[3-9]\d{4}([.,]\d+)?", text):
        return datetime.date(1899, 12, 30) + datetime.timedelta(int(text[:5]))
    if re.fullmatch(r"1\d{9}(\d{3})?", text):
        return datetime.datetime.fromtimestamp(int(text[:10]), datetime.UTC).date()
    return None
