"""Tagging picture files, and making a catalogue of a plain folder of them."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxnor.data_pipeline.catalogue.reading import LEFT_OUT
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import pictures, scanning, tables
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.jobs.loading import chunks
from jaxnor.jobs.photo_catalogue import PhotoCatalogue
from jaxnor.pretrained import prompts, weights
from jaxnor.pretrained.features import BackboneFeatures, pictures_at_once
from jaxnor.pretrained.tagging import KINDS, Tagger, Tags
from jaxnor.pretrained.text import TextFeatures
from jaxnor.runtime.hardware import default_tuning

BACKBONE = "google/siglip-base-patch16-224"


def kinds_of(paths: Sequence[Path], backbone: str = BACKBONE) -> list[str | None]:
    """Each picture's kind; None for one that shows no garment or cannot be read."""
    found = _tagged(paths, [None] * len(paths), backbone)
    return [tags.kind if isinstance(tags, Tags) else None for tags in found]


def import_photos(source: Path, out: Path, backbone: str = BACKBONE) -> str:
    """Writes a catalogue that points at a folder's photos, or adds the new ones to it."""
    if not source.is_dir():
        raise InputError(f"{source} is not a folder")
    if not (paths := scanning.pictures_in(source)):
        raise InputError(f"{source} has no pictures")
    catalogue = PhotoCatalogue(out)
    new, left_out = catalogue.unseen(paths)
    named = [_named_kind(path.relative_to(source)) for path in new]
    added = 0
    for path, tags in zip(new, _tagged(list(new), named, backbone), strict=True):
        if isinstance(tags, Tags) and tags.kind:
            cells = {
                k: f"{x:.2f}" if isinstance(x, float) else x for k, x in tags._asdict().items()
            }
            catalogue.add(path, path.relative_to(source), new[path], cells)
            added += 1
        else:
            left_out[path] = tags if isinstance(tags, str) else "it shows no garment"
    problems = sorted((os.fsencode(x).decode(errors="replace"), why) for x, why in left_out.items())
    if not catalogue.rows:
        reasons = listing([f"{path}: {why}" for path, why in problems])
        raise InputError(f"{source} has no usable picture of a garment:{reasons}")
    catalogue.write([(tables.inert(path), why) for path, why in problems])
    kinds = np.unique([row["kind"] for row in catalogue.rows], return_counts=True)
    counts = ", ".join(f"{kind} {count:,}" for kind, count in zip(*kinds, strict=True))
    lines = [f"{out}: {len(catalogue.rows):,} items, {added:,} of them new ({counts})"]
    if problems:
        lines.append(f"Pictures left out: {len(problems):,}. See {out / LEFT_OUT}")
    return "\n".join(lines)


def _named_kind(file: Path) -> str | None:
    """The kind that the nearest of its folders plainly names, such as `Dresses` or `jeans`."""
    words = {name: kind for kind, types in prompts.TYPES.items() for name in (kind, *types)}
    words |= {"accessories": "accessory", "jewelry": "jewellery", "pants": "bottom"}
    names = (folder.lower() for folder in reversed(file.parts[:-1]))
    forms = (x for name in names for x in (name, name.removesuffix("s"), name.removesuffix("es")))
    return next((words[form] for form in forms if form in words), None)


def _tagged(paths: Sequence[Path], kinds: Sequence[str | None], name: str) -> list[Tags | str]:
    """Each picture's tags, or why it cannot be read. `kinds` has those that are known."""
    if not paths:
        return []
    size = weights.own_size(weights.locate(name, default_cache()))
    backbone = BackboneFeatures.named(
        name, size, default_tuning().dtype, 0, default_cache(), finds_garment=True
    )
    if (text := TextFeatures.of(backbone)) is None:
        raise InputError(f"tagging needs a SigLIP with its text tower and tokenizer, unlike {name}")
    tagger, found = Tagger(text), dict[int, Tags | str]()
    for numbers in chunks(np.arange(len(paths)), "tagging", 4 * pictures_at_once(), slow=True):
        read: dict[int, tuple[str, np.ndarray]] = {}
        for number in numbers:
            try:
                content = pictures.read_bytes(paths[number])
                pixels = pictures.to_pixels(pictures.decode(content), size)
                read[number] = pictures.content_hash(content), pixels
            except InputError as error:
                found[number] = str(error)
        if read:
            hashes, stack = [x for x, _ in read.values()], np.stack([x for _, x in read.values()])
            raw = backbone.raw(hashes, stack.__getitem__)
            for kind in {kinds[number] for number in read}:
                tags = zip(read, tagger(raw, [kind] if kind else KINDS), strict=True)
                found |= {number: x for number, x in tags if kinds[number] == kind}
    return [found[number] for number in range(len(paths))]
