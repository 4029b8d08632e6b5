"""What a variant costs today, and in which currency."""

import datetime
import functools
import logging
import re
from collections.abc import Sequence
from decimal import Decimal

from ..errors import InputError, listing
from ..files.dates import Dates
from . import numbers
from .products import Offer

_CODES = """AED ARS AUD BDT BGN BHD BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR
    ISK JOD JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD OMR PEN PHP PKR PLN QAR RON RSD RUB SAR
    SEK SGD THB TND TRY TWD UAH USD VND ZAR"""
# Signs such as "$" and "kr" stand for several currencies, and say nothing.
_CURRENCIES = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₺": "TRY", "ZŁ": "PLN"}
_CURRENCIES |= {code: code for code in _CODES.split()}

log = logging.getLogger("jaxnor")


def prices(offers: Sequence[Offer], today: datetime.date) -> list[str]:
    """Each one's price with today's sale, or a blank. The offers are all those of one file."""
    amounts = numbers.Prices(text for x in offers for text in (x.price, x.sale_price))
    dates = Dates(text for x in offers for text in x.sale_dates)
    doubts = []

    changes = numbers.Prices(text for x in offers for text in (_unsigned(x.surcharge), x.discount))

    def adjusted(offer: Offer) -> Decimal | None:
        if (amount := price(offer)) is None or not (offer.surcharge or offer.discount):
            return amount
        sign = -1 if offer.surcharge.startswith("-") else 1
        amount += sign * (changes.amount(_unsigned(offer.surcharge)) or 0)
        off = changes.amount(offer.discount) or Decimal(0)
        amount -= amount * off / 100 if offer.discount.endswith("%") else off
        return max(round(amount, 2), Decimal(0))

    def price(offer: Offer) -> Decimal | None:
        regular, sale = map(amounts.amount, (offer.price, offer.sale_price))
        if not sale or (regular is not None and sale >= regular):
            return regular
        starts, ends = (dates.days(x) if x else {today} for x in offer.sale_dates)
        is_on = {start <= today <= end for start in starts for end in ends}
        if len(is_on) > 1:
            doubts.append(f"{offer.where}: {' to '.join(offer.sale_dates)}")
        return sale if all(is_on) else regular

    found = []
    for offer in offers:
        try:
            amount = adjusted(offer)
        except InputError as error:
            raise InputError(f"{offer.where}: {error}") from error
        found.append("" if amount is None else numbers.plain(amount))
    if doubts:
        log.warning(
            "These sales' dates may have the day or the month first, so the regular price is used. "
            "Write them as year-month-day.%s",
            listing(doubts),
        )
    return found


def _unsigned(surcharge: str) -> str:
    return surcharge.lstrip("+-")


@functools.lru_cache(4096)
def currency(price: str) -> str:
    """The ISO code of the currency that a price names, or a blank."""
    words = re.findall(r"[^\W\d_]+|[^\w\s]", price.upper())
    return next((_CURRENCIES[word] for word in words if word in _CURRENCIES), "")
