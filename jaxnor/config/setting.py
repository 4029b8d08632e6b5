"""The description of one setting: its default, the values that it takes, and what it means."""

import contextlib
import dataclasses
import json
import math
import os
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number"}


@dataclasses.dataclass(frozen=True)
class Values:
    """A type, narrowed to some choices or, for numbers, to a range that starts at zero."""

    type: type
    may_be_zero: bool = False
    below: float = math.inf
    choices: tuple[str, ...] = ()
    signed: bool = False


COUNT = Values(int)
COUNT_OR_ZERO = Values(int, may_be_zero=True)
AMOUNT = Values(float)
AMOUNT_OR_ZERO = Values(float, may_be_zero=True)
SHARE = Values(float, may_be_zero=True, below=1)
SWITCH = Values(bool)
TEXT = Values(str)
TEXTS = Values(tuple)


def one_of(*choices: str) -> Values:
    """One of these words."""
    return Values(str, choices=choices)


class Setting(NamedTuple):
    """A default of None leaves the value to the program, mostly to `runtime/hardware.py`."""

    default: Any
    values: Values
    meaning: str

    def checked(self, name: str, given: Any) -> Any:
        """The value to use. Text, as on a command line, is parsed."""
        values = self.values
        kind = values.type
        given = _plain(given)
        value: Any = _parsed(given) if isinstance(given, str) and kind is not str else given
        if value is None and self.default is None:
            return None
        widens = (kind, type(value)) in ((float, int), (tuple, list))
        if widens or (kind is bool and value in (0, 1)):
            value = kind(value)
        if type(value) is not kind or (values.choices and value not in values.choices):
            wanted = " or ".join(values.choices) or _TYPE_NAMES.get(kind, "text")
            raise InputError(f"{name} must be {wanted}, not {given!r}")
        if kind in (int, float) and isinstance(value, int | float):
            is_low = value < 0 or (value == 0 and not values.may_be_zero)
            if not math.isfinite(value) or (is_low and not values.signed):
                least = "0 or above 0" if values.may_be_zero else "above 0"
                raise InputError(f"{name} must be {least}, not {given}")
            if value >= values.below:
                raise InputError(f"{name} must be below {values.below}, not {given}")
        return value


def _plain(given: Any) -> Any:
    """NumPy's or JAX's number as Python's, and a path as text."""
    if getattr(given, "shape", None) == ():
        number = np.asarray(given)
        return float(str(number)) if number.dtype.kind == "f" else number.item()
    return os.fspath(given) if isinstance(given, os.PathLike) else given


def _parsed(text: str) -> Any:
    """JSON, or a number in a form that JSON lacks, such as ".5"; otherwise the text itself."""
    with contextlib.suppress(ValueError):
        return json.loads(text.lower())
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


Settings = dict[str, Setting]


def group(prefix: str, **settings: tuple[Any, Values, str]) -> Settings:
    """Settings by dotted name, each given as its default, its values and its meaning."""
    return {f"{prefix}.{name}".lstrip("."): Setting(*parts) for name, parts in settings.items()}
