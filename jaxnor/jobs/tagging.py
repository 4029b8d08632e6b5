"""Tagging picture files, and making a catalogue of a plain folder of them."""

import os
from collections import Counter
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
    before = len(catalogue.rows)
    for path, tags in zip(new, _tagged(list(new), named, backbone, merges), strict=True):
        if isinstance(tags, Tags) and tags.kind:
            catalogue.add(path, path.relative_to(source), new[path], tags)
        else:
            left_out[path] = tags if isinstance(tags, str) else "it shows no garment"
    problems = sorted((os.fsencode(x).decode(errors="replace"), why) for x, why in left_out.items())
    if not catalogue.rows:
        reasons = listing([f"{path}: {why}" for path, why in problems])
        raise InputError(f"{source} has no usable picture of a garment:{reasons}")
    catalogue.write([(tables.inert(path), why) for path, why in problems])
    kinds = Counter(row["kind"] for row in catalogue.rows)
    counts = ", ".join(f"{kind} {kinds[kind]:,}" for kind in sorted(kinds))
    lines = [f"{out}: {kinds.total():,} items, {kinds.total() - before:,} of them new ({counts})"]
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
    found: dict[int, Tags | str] = {}

    def tag(numbers: Sequence[int], features: BackboneFeatures) -> None:
        files = reading.read(features, [paths[number] for number in numbers])
        found.update((numbers[at], problem) for at, problem in files.problems.items())
        for kind in set(kinds):
            of_kind = np.array([at for at in files.hashes if kinds[numbers[at]] == kind])
            for part in chunks(of_kind, "tagging"):
                raw = features.cache.get([files.hashes[at] for at in part])
                tags = tagger(raw, [kind] if kind else KINDS)
                found.update(zip((numbers[at] for at in part), tags, strict=True))

    tag(range(len(paths)), backbone)
    doubtful = [n for n, x in sorted(found.items()) if isinstance(x, Tags) and x.is_doubtful]
    if doubtful and backbone.recipe.kept:  # Its tokens were merged.
        tag(doubtful, backbone.plain)
    return [found[number] for number in range(len(paths))]
