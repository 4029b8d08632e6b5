import numpy as np
import pytest

import jaxnor
from jaxnor.recommend.search import ranker, retrieval


def test_best_by_hand():
    values = np.float32([1, 5, 3, 5, 3])
    assert [retrieval.best(values, n).tolist() for n in (3, 9)] == [[1, 3, 2], [1, 3, 2, 4, 0]]


@pytest.mark.parametrize("kind", [retrieval.ExactRetrieval, retrieval.QuantisedRetrieval])
@pytest.mark.parametrize("width", [32, 33])
def test_the_highest_products_are_found_among_allowed_candidates(kind, width):
    rng = np.random.default_rng(width)
    vectors, queries = (rng.standard_normal((n, width), np.float32) for n in (3001, 10))
    masks = [None, *(rng.random(3001) < share for share in (1, 0.3, 0.004, 0))] * 2
    found = kind(vectors).nearest(queries, [40] * 10, masks)
    for query, mask, places in zip(queries, masks, found, strict=True):
        allowed = np.arange(3001) if mask is None else np.flatnonzero(mask)
        expected = allowed[np.argsort(-vectors[allowed] @ query)][:40]
        assert len(set(places)) == len(expected)
        assert set(places) <= set(allowed)
        exact = 40 if kind is retrieval.ExactRetrieval else 10
        assert places[:exact].tolist() == expected[:exact].tolist()


def test_copies_of_one_vector_still_fill_the_list():
    vectors = np.ones((2000, 8), np.float32)
    [places] = retrieval.QuantisedRetrieval(vectors).nearest(vectors[:1], [30], [None])
    assert len(set(places)) == 30


def test_a_server_searches_codes_and_agrees_with_the_exact_scan(plus_run, monkeypatch):
    monkeypatch.setattr(ranker, "QUANTISED_FROM", 100)
    shops = [jaxnor.Recommender(plus_run, rerank=20, serving=serving) for serving in (True, False)]
    filters = [None, {"pattern": "plain"}, {"pattern": "none"}]
    served, exact = (
        shop.answer([shop.partner_query("top-0001", None, 5, x, None, False) for x in filters])
        for shop in shops
    )
    assert (served, list(map(len, served))) == (exact, [5, 5, 0])
    kinds = [type(shop.search.ranker("bottom")._retrieval) for shop in shops]
    assert kinds == [retrieval.QuantisedRetrieval, retrieval.ExactRetrieval]
