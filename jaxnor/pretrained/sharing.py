"""Each process of a run computes a share of the features, and then all have all of them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np
import pyarrow as pa

from jaxnor.data_pipeline.stores.feature_cache import FeatureCache, keys_of, packed, rows_of
from jaxnor.runtime.placement import bytes_from_every_process

BYTES_AT_ONCE = 2**24  # That each process sends.


def own_share(count: int) -> range:
    """This process's numbers among so many."""
    return range(jax.process_index(), count, jax.process_count())


def gathered(values: Iterable[Any]) -> list[Any]:
    """The values of all processes, which must suit JSON. All must call this together."""
    parts = bytes_from_every_process(json.dumps(list(values)).encode())
    return [value for part in parts for value in json.loads(part)]


def exchange(cache: FeatureCache, own: Iterable[str], wanted: Sequence[str]) -> None:
    """Sends those of this process's `own` rows that another wants and lacks, and takes theirs."""
    cache.refresh()  # Processes on one host share the folder.
    lacking = set(gathered(cache.missing(wanted)))
    keys = [key for key in dict.fromkeys(own) if key in lacking]
    at_once = 1 + BYTES_AT_ONCE // packed(keys[:1], cache.get(keys[:1])).nbytes if keys else 1
    needed = set(wanted)
    with cache.adding() as add:
        for turn in range(max(gathered([-(-len(keys) // at_once)]))):
            sent = _serialised(cache, keys[turn * at_once : (turn + 1) * at_once])
            for content in filter(None, bytes_from_every_process(sent)):
                part = pa.ipc.open_stream(content).read_next_batch()
                rows = {key: at for at, key in enumerate(keys_of(part)) if key in needed}
                if new := cache.missing(rows):
                    add(new, rows_of(part, np.array([rows[key] for key in new])))


def _serialised(cache: FeatureCache, keys: Sequence[str]) -> bytes:
    if not keys:
        return b""
    part = packed(keys, cache.get(keys))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, part.schema) as writer:
        writer.write_batch(part)
    return sink.getvalue().to_pybytes()
