"""Which orders are one shopper's. Nothing about a customer is kept, not even a hash.

A shopper is named after their first order. So two files join a shopper's orders only if they
have one of them in common.
"""

import re
from collections.abc import Iterable, Mapping

from ..files.spelling import folded
from .rows import Row, key

# Columns, as `key` spells them. The first that names somebody counts.
_CUSTOMER = """customer_id customer_user_id customer_user customer_number customer_no user_id
    buyer_user_id buyer_id client_id shopper_id member_id kundennummer kunden_id id_client
    id_cliente klantnummer customer_email email e_mail email_address billing_email email_billing
    billing_email_address buyer_email contact_email customer shopper buyer client kunde cliente
    klant""".split()
_NOBODY = re.compile(
    r"[0_]*|n_?a|nan|null|none|unknown|anonymous|not_logged_in|no_?e?mail|no_?reply|no_customer"
    r"|(guest|walk_?in)(_customer|_checkout|_user)?|gast|invité|invitado|ospite|convidado|gość"
)


def are_named_in(names: Iterable[str]) -> bool:
    """Whether a table with these columns says who bought something."""
    return not set(map(key, names)).isdisjoint(_CUSTOMER)


def customer_of(row: Row) -> str:
    """What tells a row's customer from others within one file, or a blank for a guest."""
    for cell in (row[column] for column in _CUSTOMER if column in row):
        if not _NOBODY.fullmatch(key(cell.partition("@")[0])) and not re.match(r"-\d", cell):
            return folded(cell)
    return ""


def named(earlier: Mapping[str, str], groups: Iterable[Iterable[str]]) -> dict[str, str]:
    """Each order's shopper, from the `earlier` ones and the groups of orders that a file joins.

    Orders come oldest first, in `earlier` and in each group. Shoppers who turn out to be one
    take the name of the oldest.
    """
    age = {name: n for n, name in enumerate(dict.fromkeys(earlier.values()))}
    became: dict[str, str] = {}

    def latest(name: str) -> str:
        while name in became:
            name = became[name]
        return name

    found = dict(earlier)
    for orders in map(list, groups):
        known = {latest(found[order]) for order in orders if order in found}
        shopper = min(known, key=lambda name: age.get(name, len(age)), default=orders[0])
        became |= dict.fromkeys(known - {shopper}, shopper)
        found |= dict.fromkeys(orders, shopper)
    return {order: latest(name) for order, name in found.items()}
