"""Fashion improvement against amount of change (supplement, section IV), on spoiled outfits."""

from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnor.model.editor import fashionability
from jaxnor.model.editor.codes import Outfits
from jaxnor.model.editor.fashionability import STEPS, EditSpec
from jaxnor.runtime.chunks import in_chunks

SWAPS_EACH = 4  # Held-out negatives for each garment worn.
MOST_NEGATIVES = 3240  # The paper's number, as reported by others.
SENSITIVITY = (5, 20)  # Other sizes of the ground-truth set.

_score = jax.jit(fashionability.score)


def scores(params: Any, codes: np.ndarray) -> np.ndarray:
    """The classifier's logit for any number of outfits."""
    return in_chunks(lambda x: _score(params, x), 256, codes)


def balanced_accuracy(params: Any, outfits: Outfits, swaps: np.ndarray) -> float | None:
    """The mean of the shares of real and of spoiled outfits that are judged rightly."""
    if not len(swaps):
        return None
    real = scores(params, outfits.codes[outfits.worn.any(axis=1)])
    return float(
        ((real > 0).mean() + (scores(params, outfits.spoiled(swaps).codes) <= 0).mean()) / 2
    )


def ground_truth(held: Outfits, swap: np.ndarray) -> np.ndarray:
    """The swapped label's garments in other held-out outfits, those most like the rest first.

    The outfit itself and its donor are left out: the donor's garment would be at distance zero.
    """
    outfit, garment, donor = swap
    others = np.setdiff1d(np.flatnonzero(held.worn[:, garment]), (outfit, donor))
    gaps = np.delete(held.codes[others] - held.codes[outfit], garment, axis=1)
    return held.codes[others[np.argsort((gaps**2).sum(axis=(1, 2)), kind="stable")], garment]


def _fashion_only(params: Any, inventory: Outfits, outfit: np.ndarray, garment: int) -> np.ndarray:
    options = inventory.codes[inventory.worn[:, garment], garment]
    tried = np.tile(outfit, (len(options), 1, 1))
    tried[:, garment] = options
    return options[scores(params, tried).argmax()]


class Proposal(NamedTuple):
    """A method's answer to each spoiled outfit. `declined` is where it calls the outfit fine."""

    garments: np.ndarray  # The label changed.
    codes: np.ndarray  # The new garment: [outfit, step, code].
    declined: np.ndarray | np.bool_ = np.False_


def _edited(
    spec: EditSpec, params: Any, inventory: Outfits, outfits: Outfits, allowed: np.ndarray
) -> tuple:
    free = np.broadcast_to(allowed[..., None], outfits.codes.shape)
    return jax.device_get(
        fashionability.edit(spec, params, outfits.codes, free, inventory.typical())
    )


def called_fine(spec: EditSpec, params: Any, inventory: Outfits, outfits: Outfits) -> float:
    """The share of outfits that the editor sees no need to change."""
    return float(spec.is_fine(_edited(spec, params, inventory, outfits, outfits.worn)[2]).mean())


def _proposals(
    spec: EditSpec, params: Any, inventory: Outfits, spoiled: Outfits, swapped: np.ndarray
) -> dict[str, Proposal]:
    rows, rng = np.arange(len(swapped)), np.random.default_rng(0)

    def retrieved(garments: np.ndarray, wanted: np.ndarray) -> Proposal:
        found = [
            inventory.codes[inventory.nearest(g, x, 1)[:, 0], g]
            for g, x in zip(garments.tolist(), wanted, strict=True)
        ]
        return Proposal(garments, np.stack(found))

    def edited(allowed: np.ndarray, *, may_decline: bool) -> Proposal:
        garments, path, logits = _edited(spec, params, inventory, spoiled, allowed)
        found = retrieved(garments, path[rows, 1:, garments])
        return found._replace(declined=spec.is_fine(logits) & may_decline)

    best = [
        _fashion_only(params, inventory, x, g) for x, g in zip(spoiled.codes, swapped, strict=True)
    ]
    drawn = [rng.choice(inventory.codes[inventory.worn[:, g], g]) for g in swapped]
    return {
        "fashionpp": edited(np.eye(4, dtype=bool)[swapped], may_decline=False),
        "automatic": edited(spoiled.worn & inventory.worn.any(axis=0), may_decline=True),
        "similarity_only": retrieved(swapped, spoiled.codes[rows, swapped, None]),
        "fashion_only": Proposal(swapped, np.stack(best)[:, None]),
        "random": Proposal(swapped, np.stack(drawn)[:, None]),
    }


def evaluate(
    spec: EditSpec,
    params: Any,
    inventory: Outfits,
    held: Outfits,
    swaps: np.ndarray,
    neighbours: int,
) -> dict[str, Any] | None:
    """Medians for each method, which is scored on the inventory garment that it retrieves.

    Improvement is the swapped garment's least distance to its ground truth before the edit, over
    that after; editing another garment, or calling the outfit fine, leaves it at 1. Change is the
    distance moved, less the distance to the nearest inventory garment.
    """
    usable = (held.worn.sum(axis=0) > 2) & inventory.worn.any(axis=0)
    swaps = np.random.default_rng(0).permutation(swaps[usable[swaps[:, 1]]])[:MOST_NEGATIVES]
    if not len(swaps):
        return None
    spoiled, rows, swapped = held.spoiled(swaps), np.arange(len(swaps)), swaps[:, 1]
    truths = [ground_truth(held, swap)[: max(neighbours, *SENSITIVITY)] for swap in swaps]

    def distance(garments: np.ndarray, size: int) -> np.ndarray:
        gaps = (
            np.linalg.norm(x[:, None] - truth[:size], axis=-1)
            for x, truth in zip(garments, truths, strict=True)
        )
        return np.stack([each.min(axis=1) for each in gaps]) + 1e-9

    results: dict[str, Any] = {"negatives": len(swaps)}
    proposals = _proposals(spec, params, inventory, spoiled, swapped)
    for method, (garments, after, declined) in proposals.items():
        is_right = (garments == swapped) & ~declined
        before = spoiled.codes[rows, garments, None]
        least = [
            inventory.codes[inventory.nearest(g, x, 1)[0], g]
            for g, x in zip(garments.tolist(), before, strict=True)
        ]
        change = np.linalg.norm(after - before, axis=-1) - np.linalg.norm(least - before, axis=-1)
        gains = {
            size: np.where(is_right[:, None], distance(before, size) / distance(after, size), 1)
            for size in (neighbours, *SENSITIVITY)
        }
        results[method] = {
            "improvement": float(np.median(gains[neighbours][:, -1])),
            "change": float(np.median(change[:, -1])),
            "improved": float((gains[neighbours][:, -1] > 1).mean()),
            "right_garment": float(is_right.mean()),
            "called_fine": float(declined.mean()),
            "improvement_by_set_size": {
                str(m): float(np.median(gains[m][:, -1])) for m in sorted(gains)
            },
        }
        if after.shape[1] == STEPS:
            curves = {"improvement": gains[neighbours], "change": change}
            results[method]["by_step"] = {
                k: np.median(x, axis=0).tolist() for k, x in curves.items()
            }
    return results
