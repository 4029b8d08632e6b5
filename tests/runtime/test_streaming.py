import flax.linen as nn
import jax
import numpy as np
import pytest

from jaxnor.runtime.placement import local_sharding
from jaxnor.runtime.streaming import Streamer

COMPUTED = []


class Scaled(nn.Module):
    def __call__(self, rows):
        jax.debug.callback(lambda x: COMPUTED.extend(x[:, 0].tolist()), rows)
        factor = self.get_variable("params", "factor")
        return {"twice": factor * rows, "at_once": rows[:, 0] * 0 + len(rows)}


@pytest.mark.parametrize("sizes", [[1], [8], [8, 3, 8, 2, 7], [3] * 7])
def test_every_row_is_computed_once_and_none_is_padding(sizes):
    COMPUTED.clear()
    streamer = Streamer(Scaled(), jax.device_put({"factor": np.int32(2)}, local_sharding()), each=4)
    total = sum(sizes)
    parts = np.split(np.arange(total, dtype=np.int32), np.cumsum(sizes)[:-1])
    found = list(streamer.stream((part.tolist(), part[:, None]) for part in parts))
    jax.effects_barrier()
    assert sorted(COMPUTED) == list(range(total))
    twice = {key: x for keys, its in found for key, x in zip(keys, its["twice"][:, 0], strict=True)}
    assert twice == {n: 2 * n for n in range(total)}
    at_once = np.concatenate([its["at_once"] for _, its in found]).tolist()
    assert at_once == [4] * (total // 8 * 8) + [1] * (total % 8)
    in_order = streamer(np.arange(total, dtype=np.int32)[:, None])["twice"]
    assert in_order[:, 0].tolist() == list(range(0, 2 * total, 2))
