"""The first stage of a search: the candidates whose vectors have the highest dot products."""

import functools
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Float
from jaxnor.runtime.chunks import padded

QUERIES_AT_ONCE = 8  # An exact scan is bound by reading the vectors, so several queries cost one.
SHORTLIST = 4  # Codes choose this many times the candidates wanted; exact products then cut them.
FEWEST = 1000  # They choose at least so many, which costs little beside the scan.
COPIED_BELOW = 20_000  # Vectors. With fewer, a second block would be much of a scan's time.
ADDED_AT_ONCE = 2**16
FITTED_ON = 5000  # The vectors that the codes' centroids are fitted to.

Vectors = Float[np.ndarray, "query width"]
Masks = Sequence[np.ndarray | None]  # For each query, the candidates that it allows.


@jax.jit
def _inner(blocks: Sequence[Array], queries: Array) -> Array:
    """The product of vectors that lie in blocks of columns. It is float32 on any platform."""
    parts = jnp.hsplit(queries, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
    products = (jnp.inner(*x, precision="highest") for x in zip(blocks, parts, strict=True))
    return functools.reduce(jnp.add, products)


def best(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest values, highest first; among equals, the earliest."""
    if len(values) > count:
        kept = np.flatnonzero(values >= np.partition(values, -count)[-count])
        return kept[np.argsort(-values[kept], stable=True)[:count]]
    return np.argsort(-values, stable=True)


class ExactRetrieval:
    """Scans all vectors on the device. They may come as several blocks of columns."""

    def __init__(self, *blocks: Float[np.ndarray | Array, "candidate _"]) -> None:
        self._blocks = jax.device_put(blocks)

    def widened(self, more: Float[np.ndarray, "candidate _"]) -> "ExactRetrieval":
        """Of vectors with further entries. The two share those that both have, if they are many."""
        if len(more) < COPIED_BELOW:
            return type(self)(np.hstack([*self._blocks, more]))
        return type(self)(*self._blocks, more)

    @functools.cached_property
    def _on_host(self) -> list[np.ndarray]:
        """On a CPU that is no copy."""
        return [np.asarray(block) for block in self._blocks]

    def rows(self, places: np.ndarray | slice) -> Float[np.ndarray, "row width"]:
        """Some of the vectors, on the host."""
        parts = [block[places] for block in self._on_host]
        return np.hstack(parts) if len(parts) > 1 else parts[0]

    def products(self, queries: Vectors) -> Iterator[Float[np.ndarray, " candidate"]]:
        """Each query's dot products with all candidates."""
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            some = queries[start : start + QUERIES_AT_ONCE]
            # With the candidates first, a CPU reads them in place, which is twice as fast.
            found = np.asarray(_inner(self._blocks, padded(some, QUERIES_AT_ONCE)))
            yield from found.T[: len(some)]

    def nearest(self, queries: Vectors, counts: Sequence[int], masks: Masks) -> list[np.ndarray]:
        """The places of each query's best candidates."""
        return [
            best(row, count) if mask is None else np.flatnonzero(mask)[best(row[mask], count)]
            for row, count, mask in zip(self.products(queries), counts, masks, strict=True)
        ]


class QuantisedRetrieval(ExactRetrieval):
    """Scans Faiss's product-quantised codes, a sixteenth of the vectors' size. For a CPU.

    Every allowed code is scanned, so recall depends neither on clusters nor on a filter's size.
    """

    def __init__(self, *blocks: Float[np.ndarray | Array, "candidate _"]) -> None:
        import faiss

        super().__init__(*blocks)
        count = len(blocks[0])
        width = sum(block.shape[1] for block in blocks)
        # Four bits for two numbers. Only an inverted file takes a filter, hence one with one list.
        kind = f"IVF1,PQ{width if width % 2 else width // 2}x4fsr"
        self._codes = faiss.index_factory(width, kind, faiss.METRIC_INNER_PRODUCT)
        self._codes.train(self.rows(np.random.default_rng(0).permutation(count)[:FITTED_ON]))
        for start in range(0, count, ADDED_AT_ONCE):
            self._codes.add(self.rows(np.s_[start : start + ADDED_AT_ONCE]))

    def nearest(self, queries: Vectors, counts: Sequence[int], masks: Masks) -> list[np.ndarray]:
        """A query at a time, so that its answer never depends on the others."""
        found = []
        for query, count, mask in zip(queries, counts, masks, strict=True):
            places = self._shortlist(query, max(SHORTLIST * count, FEWEST), mask)
            products = np.einsum("cw,w->c", self.rows(places), query)
            found.append(places[best(products, count)])
        return found

    def _shortlist(self, query: np.ndarray, count: int, mask: np.ndarray | None) -> np.ndarray:
        import faiss

        if mask is not None and np.count_nonzero(mask) <= count:
            return np.flatnonzero(mask)
        options = faiss.SearchParametersIVF()
        if mask is not None:
            # Faiss keeps only pointers, so both objects need names until the search returns.
            bits = np.packbits(mask, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options.sel = selector
        [places] = self._codes.search(query[None], count, params=options)[1]
        return np.sort(places[places >= 0])
