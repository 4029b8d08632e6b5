"""The errors that a user is shown as one message, with no traceback."""

from collections.abc import Sequence

MOST_LISTED = 20


class InputError(Exception):
    """A file, flag or setting that cannot be used. The message names the cause."""


class TooLargeError(InputError):
    """A picture past a stated limit."""


class UnknownItemError(InputError):
    """An id that no item has."""


class DamagedError(InputError):
    """A file that jaxnor stored and that is now missing, cut short or altered."""


class TrainingError(Exception):
    """Training could not go on. The checkpoints on disk are still good."""


def listing(problems: Sequence[str]) -> str:
    """Formats problems one to a line, counting those that would overflow a screen."""
    lines = list(problems[:MOST_LISTED])
    if len(problems) > MOST_LISTED:
        lines.append(f"and {len(problems) - MOST_LISTED:,} more")
    return "".join(f"\n  {line}" for line in lines)
