"""Refusing a change that would take much of a shop off sale, as a download cut short does."""

from collections.abc import Collection
from pathlib import Path

from ..errors import InputError

MOST_LOST = 1 / 5


def check(before: Collection[str], after: Collection[str], source: str | Path) -> None:
    """Raises if over a fifth of the items on sale `before` are not on sale `after`."""
    lost = sorted(set(before) - set(after))
    if len(lost) > MOST_LOST * len(before):
        raise InputError(
            f"{source} would take {len(lost):,} of the {len(before):,} items on sale off it, such "
            f"as {lost[0]!r}. That is more than a fifth, so nothing was changed, and what has sold "
            "out since is still offered. Check that it is whole; if it is right, add --confirm"
        )
