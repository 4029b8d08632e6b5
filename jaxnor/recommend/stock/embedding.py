"""Giving out items' features: the backbone's, exactly as it made them, and the model's own."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from jaxnor.data_pipeline.catalogue.embeddings import MAIN, Embeddings
from jaxnor.data_pipeline.catalogue.items import ItemTable, read_folder
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.folders import is_unused, local_path
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model.interface import Items
from jaxnor.pretrained import embedded
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.recommend.items.lookup import Given, Lookup, listed
from jaxnor.recommend.items.pieces import Piece, appearance, features_of
from jaxnor.storage.generations import ledger_in
from jaxnor.storage.index import Index, read_manifest
from jaxnor.storage.ledger import item_table

Sources = Callable[[Sequence[str]], ItemTable]  # The files of those of some ids that have any.


def embedded_items(
    lookup: Lookup, folder: Path, items: Given | None, data: str | Path | None
) -> Embeddings:
    """Some items, or all that are in `data` or else in the index, which is stored in `folder`."""
    reader = lookup.reader
    backbone = reader.trained.backbone
    table = None if data is None else read_folder(local_path(data), None, reader.trained.kinds)

    def sources(ids: Sequence[str]) -> ItemTable:
        if table is not None:
            return table.select(table.numbers[x] for x in ids if x in table.numbers)
        stored = reader.trained.folder / "items" if is_unused(folder) else folder
        ledger = ledger_in(stored, read_manifest(stored))
        return item_table([ledger[x] for x in map(composed, ids) if x in ledger])

    if items is None:
        index = lookup.indexes[0] if table is None else reader.index(reader.of_known_kinds(table))
        return _of_items(backbone, index, np.arange(len(index)), sources)
    lookup = lookup.with_catalogue(data, items)
    parts = []
    for entry in listed(items):
        [piece], _ = lookup.pieces([entry])
        if piece.is_photo:
            parts.append(_of_photo(backbone, piece))
        else:
            index = next(x for x in lookup.indexes if piece.id in x.numbers)
            parts.append(_of_items(backbone, index, np.array([index.numbers[piece.id]]), sources))
    if not parts:
        raise InputError("give at least one item to embed")
    return _joined(parts)


def _of_items(
    backbone: BackboneFeatures | None, index: Index, numbers: np.ndarray, sources: Sources
) -> Embeddings:
    """Features that have left the cache are made again from their `sources`."""
    ids = [index.ids[number] for number in numbers]
    if not (frozen := _frozen(backbone)):
        return _embeddings(None, ids, index.items(numbers), {}, None)
    hashes = [index.hash(number) for number in numbers]
    if lacking := [x for x, key in zip(ids, hashes, strict=True) if key not in frozen.cache]:
        embedded.EmbeddedItems(frozen, sources(lacking))
    if gone := [x for x, key in zip(ids, hashes, strict=True) if key not in frozen.cache]:
        raise InputError(
            "the files of these items have changed or moved; give the catalogue as --data:"
            f"{listing(gone)}"
        )
    vectors = Items.of(index.vectors(numbers, None))
    return _embeddings(frozen, ids, vectors, frozen.cache.get(hashes), hashes)


def _of_photo(backbone: BackboneFeatures | None, photo: Piece) -> Embeddings:
    """Under the name that it was given."""
    frozen = _frozen(backbone)
    raw = frozen.of_pixels(photo.pixels[None]) if frozen else {}
    return _embeddings(frozen, [photo.id], features_of([photo]), raw, [""] if frozen else None)


def _joined(parts: Sequence[Embeddings]) -> Embeddings:
    """One run's, in order."""
    ids = [name for part in parts for name in part.ids]
    hashes = [key for part in parts for key in part.hashes or ()]
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0].arrays}
    return Embeddings(ids, arrays, hashes or None, parts[0].made_by)


def _frozen(backbone: BackboneFeatures | None) -> BackboneFeatures | None:
    return backbone.plain if backbone and backbone.spec.tuned_blocks else backbone


def _embeddings(
    backbone: BackboneFeatures | None,
    ids: list[str],
    items: Items,
    raw: Arrays,
    hashes: list[str] | None,
) -> Embeddings:
    """Without a backbone, the embedding is how the model's own encoder sees the picture."""
    arrays = dict(raw) | {"vector": np.asarray(items.vector)}
    arrays[MAIN] = arrays.pop("summary") if backbone else appearance(items)
    if backbone and backbone.is_given:  # The others only stand in for what the user's file lacks.
        arrays = {name: arrays[name] for name in (MAIN, "vector")}
    flat = {k: np.float32(x).reshape(len(ids), -1) for k, x in arrays.items() if x.size}
    return Embeddings(ids, flat, hashes, embedded.made_by(backbone) if backbone else None)
