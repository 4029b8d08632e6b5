"""Refusing a change that would take much of a shop off sale, as a download cut short does."""

from collections.abc import Mapping
from pathlib import Path

from ..errors import InputError
from .availability import is_sold_out

MOST_LOST = 1 / 5

Rows = Mapping[str, Mapping[str, str]]  # Items' cells, by id.


def on_sale(rows: Rows) -> set[str]:
    """The ids of those that are not sold out."""
    return {name for name, cells in rows.items() if not is_sold_out(cells.get("stock", ""))}


def check(before: Rows, after: Rows, source: str | Path) -> None:
    """Raises if over a fifth of the items on sale `before` are missing or sold out `after`."""
    had = on_sale(before)
    lost = sorted(had - on_sale(after))
    if len(lost) > MOST_LOST * len(had):
        raise InputError(
            f"{source} would take {len(lost):,} of the {len(had):,} items on sale off it, such "
            f"as {lost[0]!r}. That is more than a fifth, so nothing was changed, and what has sold "
            "out since is still offered. Check that it is whole; if it is right, add --confirm"
        )
