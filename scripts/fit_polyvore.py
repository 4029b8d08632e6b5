"""Makes jaxnor/pretrained/polyvore.safetensors: what the names of outfits' items have in common.

scripts/env python scripts/fit_polyvore.py valid.json test.json

The files are Polyvore's outfits (Han et al., 2017; Apache 2.0), as cleaned by
WangXin93/fashion_compatibility_mcn (MIT): {outfit: {role: {"name": ...}}}.

A name is the mean of its words' SigLIP vectors. Canonical correlation finds the directions in which
the items of one outfit agree. Pictures lie in the same space, so the directions serve them too.
"""

import collections
import json
import re
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.jobs.tagging import BACKBONE
from jaxnor.pretrained import taste
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.text import TextFeatures, unit

FEWEST = 10  # Names that a word must be in.
RIDGE = 5.0  # Times the mean variance. It and the rank were chosen on MANGO's validation split.
RANK = 32


def main(paths: list[str]) -> None:
    """Writes the file."""
    outfits = [x for path in paths for x in json.loads(Path(path).read_text()).values()]
    items = [(n, role, x["name"]) for n, outfit in enumerate(outfits) for role, x in outfit.items()]
    owners, roles, names = map(np.array, zip(*items, strict=True))
    bags = [set(re.findall("[a-z]{3,}", name)) for name in names]
    counts = collections.Counter(word for bag in bags for word in bag)
    words = sorted(word for word in counts if counts[word] >= FEWEST)
    backbone = BackboneFeatures.named(BACKBONE, 224, "float32", 0, default_cache())
    vectors = TextFeatures.of(backbone)([f"{word} clothing" for word in words])
    has = np.array([[word in bag for word in words] for bag in bags], np.float32)
    named = unit(has @ (vectors - vectors.mean(axis=0)))
    for role in set(roles):
        named[roles == role] -= named[roles == role].mean(axis=0)

    sums = np.zeros((len(outfits), named.shape[1]), np.float32)
    np.add.at(sums, owners, named)
    within = named.T @ named
    across = sums.T @ sums - within
    variances, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(variances.clip(0) + RIDGE * variances.mean())
    agreement, directions = np.linalg.eigh(whitening.T @ across @ whitening)
    kernel = whitening @ directions[:, -RANK:] * np.sqrt(agreement[-RANK:])
    arrays = {backbone.digest: np.ascontiguousarray(kernel / np.abs(kernel).max(), np.float16)}
    credit = {"source": "Polyvore (Han et al., 2017; Apache 2.0), cleaned by WangXin93 (MIT)"}
    taste.POLYVORE.write_bytes(safetensors.numpy.save(arrays, credit))


if __name__ == "__main__":
    main(sys.argv[1:])
