"""An index, ready to be asked for the items that go with others, under the shop's rules."""

import copy
import functools
from collections.abc import Sequence

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search import filters
from jaxnor.recommend.search.history import IndexKeys, Names
from jaxnor.recommend.search.ranker import RERANKED, Query, Ranked, Ranker
from jaxnor.recommend.search.retrieval import best
from jaxnor.recommend.search.rules import Held, Rules
from jaxnor.recommend.search.tilting import CONSIDERED, tilted_order
from jaxnor.recommend.stylist.traits import IndexTraits
from jaxnor.runtime.products import NONE
from jaxnor.storage.index import Index
from jaxnor.storage.rulebook import Rulebook

SPARE = 4  # This many times the items wanted are fetched, as the rules may drop some.


class Search:
    """Each kind has one ranker, made on first use."""

    def __init__(self, run: LoadedRun, index: Index, rerank: int = RERANKED) -> None:
        self.run = run
        self.index = index
        self.rules = Rules(run.config.rules, index)
        self.traits = IndexTraits(run.traits, index)
        self.keys = keys = IndexKeys(run, index)
        self.ranker = functools.cache(lambda kind: Ranker(run, index, keys, kind, rerank))

    def under(self, book: Rulebook) -> "Search":
        """The same with a merchandiser's rules. The two share their rankers."""
        other = copy.copy(self)
        other.rules = Rules(self.run.config.rules, self.index, book)
        return other

    def mask(self, where: filters.Where | None) -> np.ndarray | None:
        """The items that pass the filters; None without any."""
        return filters.matching(self.index, where) if where else None

    def for_shopper(self, query: Query, names: Names) -> Query:
        """With a history's term, and without the products that it has."""
        if (history := self.keys.history(names)) is None:
            return query
        mask = self.rules.without(self.rules.products[history.owned], query.mask)
        return query._replace(history=history, mask=mask)

    def allowed(self, query: Query) -> np.ndarray | None:
        """Which of its kind's items pass the query's filters and the rules."""
        if query.kind not in self.index.kinds.names:
            raise InputError(f"there is no item of the kind {query.kind} to choose from")
        mask = self.rules.allowed(self.rules.held(query.given).gender, query.mask)
        return None if mask is None else mask[self.ranker(query.kind).numbers]

    def best(self, queries: Sequence[Query]) -> list[Ranked]:
        """Answers queries together, with one retrieval for each kind."""
        found: dict[int, Ranked] = {}
        spare = SPARE if self.rules.may_drop else 1
        counts = {n: self._count(query, spare * query.k) for n, query in enumerate(queries)}
        while counts:
            kind = queries[next(iter(counts))].kind
            asking = [n for n in counts if queries[n].kind == kind]
            fetched = self.fetch([queries[n] for n in asking], [counts[n] for n in asking])
            for n, ranked in zip(asking, fetched, strict=True):
                count = counts.pop(n)
                ordered = self.pinned_first(queries[n], self._tilted(queries[n], ranked))
                found[n] = self._admitted(self.rules.held(queries[n].given), ordered, queries[n].k)
                if len(found[n][0]) < queries[n].k and len(ranked[0]) == count:
                    counts[n] = SPARE * count
        return [found[n] for n in range(len(queries))]

    def fetch(self, queries: Sequence[Query], counts: Sequence[int]) -> list[Ranked]:
        """The best allowed items for queries of one kind, before any is dropped as a repeat."""
        masks = [self.allowed(query) for query in queries]
        return self.ranker(queries[0].kind).top(queries, counts, masks)

    def shortlist(self, query: Query) -> Ranked:
        """The best `k`, with repeats of a product left in."""
        [ranked] = self.fetch([query], [self._count(query, query.k)])
        numbers, scores = self._tilted(query, ranked)
        return numbers[: query.k], scores[: query.k]

    def alike(self, query: Query) -> Ranked:
        """The items of its own kind that look most like the query's one piece."""
        allowed = self.allowed(query)
        ranker = self.ranker(query.kind)
        likeness = ranker.likeness(query.given[0].features)
        places = np.arange(len(likeness)) if allowed is None else np.flatnonzero(allowed)
        places = places[best(likeness[places], RERANKED)]
        held = self.rules.held(query.given).apart()
        return self._admitted(held, (ranker.numbers[places], likeness[places]), query.k)

    def pinned_first(self, query: Query, ranked: Ranked) -> Ranked:
        """After the allowed items that are pinned to a given one. Those may then stand twice."""
        pins = self.rules.owners.pinned_to(self.rules.held(query.given).items.tolist())
        pinned = [n for piece in pins for n in piece if self.index.kinds[n] == query.kind]
        if not pinned:
            return ranked
        mask = np.zeros(len(self.index), bool)
        mask[pinned] = True if query.mask is None else query.mask[pinned]
        [(numbers, scores)] = self.fetch([query._replace(mask=mask)], [len(pinned)])
        return np.append(numbers, ranked[0]), np.append(scores, ranked[1])

    def weights(self, numbers: np.ndarray) -> np.ndarray | None:
        """By how much the owner boosts or buries these items; None if none is."""
        weights = self.rules.owners.weights
        return None if weights is None else weights[numbers]

    def tilts(self, query: Query) -> bool:
        """Whether the best matches are reordered."""
        return query.words is not None or self.rules.owners.weights is not None

    def _tilted(self, query: Query, ranked: Ranked) -> Ranked:
        """Without what may not join the given items, and as words and boosts would have them."""
        numbers, scores = ranked
        order = np.flatnonzero(self.rules.may_join(self.rules.held(query.given), numbers))
        if self.tilts(query) and len(order):
            cosines = query.words.cosines(self.index, numbers[order])[None] if query.words else None
            weights = self.weights(numbers[order][None])
            order = order[tilted_order(cosines, scores[order][None], query.k, weights)[0]]
        return numbers[order], scores[order]

    def _admitted(self, held: Held, ranked: Ranked, k: int) -> Ranked:
        numbers, scores = ranked
        if not len(numbers):
            return ranked
        [kept] = self.rules.admitted(held, numbers[None], k)
        return numbers[kept[kept != NONE]], scores[kept[kept != NONE]]

    def _count(self, query: Query, wanted: int) -> int:
        count = wanted + sum(piece.kind == query.kind for piece in query.given)
        return max(count, CONSIDERED) if self.tilts(query) else count
