"""From an item as Python and the command line give it, to a piece."""

import os
from collections.abc import Sequence
from pathlib import Path

from jaxnor.data_pipeline.catalogue.items import read_folder
from jaxnor.data_pipeline.catalogue.kinds import kind_named, known_kind
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.files.spelling import on_disk
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import Piece, check_count, piece_of
from jaxnor.storage.index import Index

# An id, the path of a picture, or a picture file's content. A string is tried as an id first.
Item = str | Path | bytes
# One or several. A picture's kind may be stated: ("shoes", picture), or "shoes=picture.jpg".
Items = Item | Sequence[Item | tuple[str, Item]]


def resolved(
    engine: Engine,
    given: Item,
    kind: str | None = None,
    name: str = "photo",
    *,
    trusted: bool = False,
) -> Piece:
    """One item, which must be of `kind` if that is given. `name` is for a file's content."""
    if isinstance(given, str) and engine.knows(given):
        return engine.piece(given, kind)
    if isinstance(given, bytes):
        return engine.piece(engine.reader.decode(given)._replace(name=name, trusted=trusted), kind)
    if os.path.isfile(on_disk(Path(given))):  # noqa: PTH113 (`Path` raises on long names)
        try:
            photo = engine.reader.decode(pictures.read_bytes(Path(given)))
        except InputError as error:
            raise InputError(f"{given}: {error}") from error
        return engine.piece(photo._replace(name=str(given), trusted=trusted), kind)
    stated, equals, rest = str(given).partition("=")
    if equals and not kind and kind_named(stated) in engine.kinds:
        return resolved(engine, rest, stated, trusted=trusted)
    raise InputError(f"{str(given)!r} is neither an item's id nor a picture file")


def resolved_all(
    engine: Engine, items: Items, data: str | Path | None = None, first: int = 0
) -> list[Piece]:
    """Several. Ids are sought in the catalogue `data` first, and nameless photos are numbered."""
    listed = [items] if isinstance(items, str | Path | bytes) else list(dict.fromkeys(items))
    check_count(len(listed))
    others = (
        _from_catalogue(engine, data, [x for x in listed if isinstance(x, str)]) if data else {}
    )
    pieces = []
    for number, entry in enumerate(listed, first + 1):
        kind, given = entry if isinstance(entry, tuple) else (None, entry)
        pieces.append(others.get(entry) or resolved(engine, given, kind, f"photo {number}"))
    return pieces


def _from_catalogue(engine: Engine, data: str | Path, names: Sequence[str]) -> dict[object, Piece]:
    table = read_folder(local_path(data), None, engine.kinds)
    numbers = {name: table.named[name] for name in names if name in table.named}
    for number in numbers.values():
        known_kind(table.kinds[number], engine.kinds)
    index = Index(list(engine.reader.segments(table.select(numbers.values()))))
    return {name: piece_of(index, at) for at, name in enumerate(numbers)}
