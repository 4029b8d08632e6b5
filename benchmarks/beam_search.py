"""Beam search of width 3 over the paper's vocabulary, beside PyTorch.

python benchmarks/beam_search.py [--json]
"""

import functools
import itertools
from typing import Any

import harness
import numpy as np
import ranking
import torch
import torch_nor
import workload
from torch_nor import END, PAD, START, UNKNOWN

from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Items
from jaxnor.model.nor import Nor
from jaxnor.scoring.scorer import Scorer

BEAMS = 3
SLICE = 4096 if torch_nor.DEVICE == "cpu" else 92_160  # Words: in the cache, or aligned.


def with_a_clock(params: Any) -> Any:
    """Drawn weights never end a comment. This makes one state unit a clock that raises the end
    mark's logit, from a start that varies by pair, so comments are about as long as real ones."""
    decoder = params["decoder"]
    state = len(params["decoder"]["from_state"])
    for name in ("from_word", "from_context", "from_state"):
        decoder[name][:, ::state] = 0
    decoder["bias"][::state] = (0, 2.3, 5)
    decoder["embedding"] *= 200
    decoder["output"] *= 150
    decoder["output"][0] = 0
    decoder["output"][:, END] = 0
    decoder["output"][0, END] = 52
    return params


def _of_slice(hidden: torch.Tensor, kernel: torch.Tensor, banned: torch.Tensor | None) -> Any:
    logits = (hidden @ kernel).float()
    normaliser = logits.logsumexp(-1, keepdim=True)
    if banned is not None:
        logits.index_fill_(1, banned, -torch.inf)
    return normaliser, *logits.topk(BEAMS)


def _likeliest(of_slice: Any, hidden: Any, slices: tuple, banned: torch.Tensor) -> Any:
    """Takes the vocabulary in slices. The banned words are in the first."""
    parts = [of_slice(hidden, x, None if n else banned) for n, x in enumerate(slices)]
    normalisers, values, words = (torch.cat(x, 1) for x in zip(*parts, strict=True))
    values, at = values.topk(BEAMS)
    words = words.gather(1, at) + at // BEAMS * slices[0].shape[1]
    return values - normalisers.logsumexp(-1, keepdim=True), words


@torch.no_grad()
def torch_search(
    w: Any, regions: Any, latents: Any, steps: int, compiled: bool, width: int
) -> tuple[Any, Any]:
    """The same search, with attention maps, and with the output layer on live beams only."""
    advance, of_slice = (
        torch.compile(f) if compiled else f for f in (torch_nor.advance, _of_slice)
    )
    slices = w["output"].split(width, 1)
    _, both, state, context = torch_nor.start(w, regions, latents)
    pairs = len(both)
    on = {"device": torch_nor.DEVICE}
    state = state.repeat(1, BEAMS, 1)
    context = context.repeat(1, BEAMS, 1)
    row = torch.arange(pairs, **on)[:, None]
    totals = torch.tensor([0] + [-torch.inf] * (BEAMS - 1), **on).repeat(pairs, 1)
    ended = torch.zeros(pairs, BEAMS, dtype=torch.bool, **on)
    word = torch.full((pairs, BEAMS), START, **on)
    history = []
    lengths = torch.zeros(pairs, BEAMS, **on)
    while len(history) < steps and (live := ~ended & totals.isfinite()).any():
        gates = w["embedding"][word] @ w["from_word"] + w["bias"]
        state, context, attention = advance(w, both, state, context, gates)
        banned = torch.tensor([PAD, START, UNKNOWN, PAD if history else END], **on)
        gains, words = _likeliest(of_slice, torch.cat([state, context], -1)[live], slices, banned)
        options = totals.new_full((pairs, BEAMS, BEAMS), -torch.inf)
        names = word.new_zeros(pairs, BEAMS, BEAMS)
        options[live] = totals[live][:, None] + gains
        names[live] = words
        options[..., 0].masked_fill_(ended, torch.inf)
        best, at = options.flatten(1).topk(BEAMS)
        parent = at // BEAMS
        word = names.flatten(1).gather(1, at)
        was_ended = ended[row, parent]
        totals = torch.where(was_ended, totals[row, parent], best)
        ended = was_ended | (word == END)
        state = state[row, parent]
        context = context[row, parent]
        lengths = lengths[row, parent] + ~was_ended
        history.append((parent, word, attention))
    slot = (totals / lengths - 1e6 * ~ended).argmax(1)
    row = row[:, 0]
    words = word.new_zeros(pairs, steps)
    maps = both.new_zeros(pairs, steps, both.shape[1])
    for at, (parent, word, attention) in reversed(list(enumerate(history))):
        words[:, at] = word[row, slot]
        slot = parent[row, slot]
        maps[:, at] = attention[row, slot]
    return words.cpu().numpy(), maps.cpu().numpy()


def run(sizes: workload.Sizes, rounds: int) -> dict[str, Any]:
    """From stored features to words and attention maps on the host."""
    harness.require_one_device()
    rng = np.random.default_rng(0)
    spec = sizes.spec()
    params = with_a_clock(workload.weights(sizes))
    pairs, batches = (128, (32, 128)) if torch_nor.DEVICE == "cpu" else (2048, (512, 2048))
    tops = ranking.features(rng, pairs, sizes)
    bottoms = ranking.features(rng, pairs, sizes)
    scorer = Scorer(Nor(spec), params, SearchSpec(BEAMS, sizes.max_words))
    weights = torch_nor.weights_from(params)
    joined = Items(
        *(torch.from_numpy(np.stack(both, 1)) for both in zip(tops, bottoms, strict=True))
    )

    def peer(batch: int, compiled: bool, width: int) -> np.ndarray:
        parts = zip(*(x.to(torch_nor.DEVICE).split(batch) for x in joined), strict=True)
        with torch_nor.precision(spec.dtype):
            return np.concatenate(
                [torch_search(weights, *x, sizes.max_words + 1, compiled, width)[0] for x in parts]
            )

    compiling = (False,) if sizes is workload.TINY else (False, True)
    settings = itertools.product(batches, compiling, {sizes.vocabulary, SLICE})
    options = {key: lambda key=key: functools.partial(peer, *key) for key in settings}
    key = harness.fastest("PyTorch's search (batch, compiled, slice)", options, trials=1)
    contenders = {
        "jaxnor": lambda: scorer.comment(tops, bottoms).words,
        "torch": functools.partial(peer, *key),
    }
    results = harness.race(contenders, rounds)
    ours, theirs = (work() for work in contenders.values())
    same = float((ours == theirs).all(axis=1).mean())
    seconds = results["seconds"]
    if spec.dtype == "float32" and same < 0.95:
        raise SystemExit(f"The two searches agree on only {same:.0%} of comments.")
    return results | {
        "comments_per_second": {name: pairs / value for name, value in seconds.items()},
        "faster_than_torch": harness.lead(results, "torch"),
        "same_comments": same,
        "mean_words": float((ours > UNKNOWN).sum(axis=1).mean()),
        "torch_settings": f"batch {key[0]}, compiled {key[1]}, slices of {key[2]} words",
    }


if __name__ == "__main__":
    args = harness.parser(__doc__, rounds=5).parse_args()
    harness.report(run(workload.TINY if args.tiny else workload.PAPER, args.rounds), args.json)
