import numpy as np
import pytest

import jaxnor
from jaxnor.recommend.search import filters, ranker


def ranked(run, folder=None, **options):
    found = jaxnor.Recommender(run, index=folder, **options).recommend(
        top="top-0001", k=500, comments=False
    )
    return {each.id: each.score for each in found}


@pytest.mark.parametrize("where", [{}, {"pattern": "plain"}])
def test_two_stages_rerank_the_best_dot_products_among_allowed_items(plus_run, where):
    staged = jaxnor.Recommender(plus_run, rerank=20)
    own, width = staged.run.items, staged.run.trained.model.retrieval_width()
    vectors, allowed = (
        own.vectors(np.arange(len(own)), width),
        own.kinds.are("bottom") & filters.matching(own, where),
    )
    for top in ("top-0001", "top-0002", "top-0003"):
        products = np.where(allowed, vectors @ vectors[own.numbers[top]], -np.inf)
        retrieved = [own.ids[n] for n in np.argsort(-products)[:20]]
        expected = np.argsort(-staged.score([(top, name) for name in retrieved]))[:5]
        found = staged.recommend(top=top, k=5, comments=False, where=where)
        assert [each.id for each in found] == [retrieved[n] for n in expected]


def test_a_catalogue_too_large_to_keep_prepared_is_still_exact(run, monkeypatch):
    expected = ranked(run)
    for module in ("recommend.search.ranker", "scoring.scorer"):
        monkeypatch.setattr(f"jaxnor.{module}.CANDIDATE_CHUNK", 32)
    monkeypatch.setattr(ranker, "PREPARED_BYTES", 40_000)
    recommender = jaxnor.Recommender(run)
    for _ in range(2):
        found = recommender.recommend(top="top-0001", k=500, comments=False)
        assert {each.id: each.score for each in found} == pytest.approx(expected, abs=1e-4)
    assert 0 < len(recommender.search.ranker("bottom")._prepared) < 4
