"""Tagging picture files, and making a catalogue of a plain folder of them."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxnor.data_pipeline.catalogue.reading import LEFT_OUT
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import scanning, tables
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.jobs.loading import chunks
from jaxnor.jobs.photo_catalogue import PhotoCatalogue
from jaxnor.pretrained import prompts, reading, weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.tagging import KINDS, Tagger, Tags
from jaxnor.pretrained.text import TextFeatures
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.neighbours import start_devices

BACKBONE = "google/siglip-base-patch16-224"


def kinds_of(
    paths: Sequence[Path], backbone: str = BACKBONE, merges: bool | None = None
) -> list[str | None]:
    """Each picture's kind; None for one that shows no garment or cannot be read."""
    found = _tagged(paths, [None] * len(paths), backbone, merges)
    return [tags.kind if isinstance(tags, Tags) else None for tags in found]


def import_photos(
    source: Path, out: Path, backbone: str = BACKBONE, merges: bool | None = None
) -> str:
    """Writes a catalogue that points at a folder's photos, or adds the new ones to it."""
    if not source.is_dir():
        raise InputError(f"{source} is not a folder")
    if not (paths := scanning.pictures_in(source)):
        raise InputError(f"{source} has no pictures")
    catalogue = PhotoCatalogue(out)
    new, left_out = catalogue.unseen(paths)
    named = [_named_kind(path.relative_to(source)) for path in new]
    added = 0
    for path, tags in zip(new, _tagged(list(new), named, backbone, merges), strict=True):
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


def _tagged(
    paths: Sequence[Path], kinds: Sequence[str | None], name: str, merges: bool | None
) -> list[Tags | str]:
    """Each picture's tags, or why it cannot be read. `kinds` has those that are known."""
    if not paths:
        return []
    start_devices()
    size = weights.own_size(weights.locate(name, default_cache()))
    backbone = BackboneFeatures.named(
        name, size, default_tuning().dtype, 0, default_cache(), summary_only=True, merges=merges
    )
    if (text := TextFeatures.of(backbone)) is None:
        raise InputError(f"tagging needs a SigLIP with its text tower and tokenizer, unlike {name}")
    tagger = Tagger(text)
    found = _with_backbone(tagger, backbone, paths, kinds)
    again = [at for at, tags in enumerate(found) if isinstance(tags, Tags) and tags.is_doubtful]
    if again and backbone.recipe.kept:
        doubtful = [paths[at] for at in again], [kinds[at] for at in again]
        for at, tags in zip(again, _with_backbone(tagger, backbone.plain, *doubtful), strict=True):
            found[at] = tags
    return found


def _with_backbone(
    tagger: Tagger, backbone: BackboneFeatures, paths: Sequence[Path], kinds: Sequence[str | None]
) -> list[Tags | str]:
    files = reading.read(backbone, paths)
    found: dict[int, Tags | str] = dict(files.problems)
    for kind in set(kinds):
        of_kind = np.array([number for number in files.hashes if kinds[number] == kind])
        for numbers in chunks(of_kind, "tagging"):
            raw = backbone.cache.get([files.hashes[number] for number in numbers])
            found.update(zip(numbers.tolist(), tagger(raw, [kind] if kind else KINDS), strict=True))
    return [found[number] for number in range(len(paths))]
