"""`rules.toml`: what a merchandiser decides about looks. docs/rules.md describes it."""

import contextlib
import dataclasses
import json
import re
import shutil
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock

from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.storage.run_folder import RunFolder

NAME = "rules.toml"
APPROVED = "approved"
REJECTED = "rejected"
MAX_BYTES = 4 * 2**20
MOST_BOOST = 10
_COPY = ".rules.toml"  # In the run, so that the rules hold where it is moved without its catalogue.
_KEYS = {
    "shop": ("address", "currency", "public"),
    "block": ("where",),
    "boost": ("where", "by"),
    "bury": ("where",),
    "never_together": ("one", "other"),
    "pin": ("anchor", "piece"),
    "look": ("items", "verdict"),
}
_NAMING = ("anchor", "piece")

Texts = tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Rule:
    """One table of the file, such as the second `[[boost]]`. Its sort says which fields it has."""

    sort: str
    number: int
    filters: tuple[Texts, ...] = ()  # Its `where`, or its `one` and its `other`.
    names: Texts = ()  # An anchor and its piece, or a look's items.
    by: float = 1.0
    verdict: str = ""

    @property
    def place(self) -> str:
        """How a message points to it."""
        return f"[[{self.sort}]] number {self.number}"


@dataclasses.dataclass(frozen=True)
class Rulebook:
    """The rules, and what `[shop]` says that an export does not."""

    path: Path = Path(NAME)
    rules: tuple[Rule, ...] = ()
    address: str = ""
    currency: str = ""
    public: Texts = ()

    def of(self, sort: str) -> list[Rule]:
        """The rules of one sort, in the file's order."""
        return [rule for rule in self.rules if rule.sort == sort]

    def verdicts(self) -> dict[frozenset[str], Rule]:
        """The last one on each look."""
        return {_look(rule.names): rule for rule in self.of("look")}


def _look(names: Sequence[str]) -> frozenset[str]:
    return frozenset(folded(name.strip()) for name in names)


def places(run: RunFolder) -> list[Path]:
    """Where a run's rules may be: with its catalogue, if that is there, or in the run."""
    return [folder / NAME for folder in (run.catalogue(), run.path) if folder]


def path_of(run: RunFolder) -> Path:
    """Where they are, or would be."""
    found = [path for path in places(run) if path.exists()]
    if len(found) > 1:
        raise InputError(f"there are rules in both {found[0]} and {found[1]}; keep one file")
    return [*found, *places(run)][0]


def _held(run: RunFolder, path: Path) -> bytes:
    """The file's content or, in a run that has neither it nor its catalogue, that of the copy."""
    return _content(path if path.exists() or path.parent != run.path else run.path / _COPY)


def read(run: RunFolder) -> Rulebook:
    """A run's rules. Without the file there are none."""
    path = path_of(run)
    content = _held(run, path)
    book = parsed(content, path)
    copy = b"" if path.exists() and path.parent == run.path else content
    if copy != _content(run.path / _COPY):
        with contextlib.suppress(OSError), replacing(run.path / _COPY) as scratch:
            scratch.write_bytes(copy)
    return book


def add_verdict(run: RunFolder, ids: Sequence[str], verdict: str) -> bool:
    """Appends a `[[look]]`, and leaves the rest as it was typed. False if that is known already."""
    path = path_of(run)
    with filelock.FileLock(path.with_name(".rules.lock")):
        content = _held(run, path)
        earlier = parsed(content, path).verdicts().get(_look(ids))
        if earlier and earlier.verdict == verdict:
            return False
        items = json.dumps(list(ids), ensure_ascii=False)  # TOML reads JSON's strings.
        content += f'\n[[look]]\nitems = {items}\nverdict = "{verdict}"\n'.encode()
        parsed(content, path)
        with replacing(path.resolve()) as scratch:
            scratch.write_bytes(content)
            if path.exists():
                shutil.copymode(path, scratch)
    return True


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return b""


def parsed(content: bytes, path: Path) -> Rulebook:
    """Checks the form of every rule. Its filters are checked against an index later."""
    with located(path):
        if len(content) > MAX_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
        try:
            document = tomllib.loads(content.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise InputError(f"it is not TOML in UTF-8: {error}") from error
        settings: dict[str, Any] = {}
        rules = []
        for sort, tables in _known(document, tuple(_KEYS)).items():
            for number, table in enumerate(tables if isinstance(tables, list) else [tables], 1):
                if sort == "shop":
                    with located("[shop]"):
                        settings |= _settings(_known(table, _KEYS[sort]))
                else:
                    with located(Rule(sort, number).place):
                        rules.append(_rule(sort, number, _known(table, _KEYS[sort])))
        return Rulebook(path, tuple(rules), **settings)


@contextlib.contextmanager
def located(place: object) -> Iterator[None]:
    """Puts a place before an error's message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def _known(table: Any, keys: Texts) -> dict[str, Any]:
    """With its keys in their one spelling."""
    if not isinstance(table, dict):
        raise InputError(f"it needs a table with {', '.join(keys)}")
    found: dict[str, Any] = {}
    for typed, value in table.items():
        key = re.sub("[ -]", "_", typed.lower())
        if key not in keys:
            raise InputError(f"{typed[:50]!r} is not one of {', '.join(keys)}")
        if key in found and not (isinstance(value, list) and isinstance(found[key], list)):
            raise InputError(f"{key} is given twice")
        found[key] = found[key] + value if key in found else value
    return found


def _rule(sort: str, number: int, table: dict[str, Any]) -> Rule:
    if sort == "pin":
        return Rule(sort, number, names=tuple(_text(table, key) for key in _NAMING))
    if sort == "look":
        names = tuple(dict.fromkeys(_texts(table, "items")))
        if not 2 <= len(names) <= MOST_ITEMS:
            raise InputError(f"a look has from 2 to {MOST_ITEMS} items")
        if (verdict := _text(table, "verdict").lower()) not in (APPROVED, REJECTED):
            raise InputError(f'the verdict must be "{APPROVED}" or "{REJECTED}"')
        return Rule(sort, number, names=names, verdict=verdict)
    by = table.get("by", 1.0)
    if type(by) not in (int, float) or not 0 < by <= MOST_BOOST:
        raise InputError(f"by must be a number above 0, and at most {MOST_BOOST}")
    filters = tuple(_texts(table, key) for key in _KEYS[sort] if key != "by")
    return Rule(sort, number, filters, by=by)


def _settings(table: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if "address" in table:
        found["address"] = _text(table, "address")
        if not re.fullmatch(r"(?i)https?://[^\s/?#\[\]]+(/\S*)?", found["address"]):
            raise InputError('the address must be such as "https://shop.example"')
    if "currency" in table:
        found["currency"] = _text(table, "currency").upper()
        if not re.fullmatch("[A-Z]{3}", found["currency"]):
            raise InputError('the currency must be a code of three letters, such as "EUR"')
    if table.get("public"):
        found["public"] = tuple(map(folded, _texts(table, "public")))
    return found


def _texts(table: dict[str, Any], key: str) -> Texts:
    """One text or a list of them. A SKU of digits may be typed without quotes."""
    if key not in table:
        raise InputError(f"it lacks {key}")
    values = table[key] if isinstance(table[key], list) else [table[key]]
    if not values or any(type(x) not in (str, int) or not str(x).strip() for x in values):
        raise InputError(f"{key} must be text in quotes, or a list of such, and not empty")
    return tuple(str(value).strip() for value in values)


def _text(table: dict[str, Any], key: str) -> str:
    first, *others = _texts(table, key)
    if others:
        raise InputError(f"{key} takes one value, not a list")
    return first
