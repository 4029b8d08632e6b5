import numpy as np
import pytest

from jaxnor.data_pipeline.stores import feature_cache
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache


def rows(keys):
    codes = np.array([ord(key) for key in keys])
    return {
        "x": (codes[:, None, None] + np.arange(6).reshape(2, 3)).astype(np.float16),
        "name": np.array([key.encode() * 2 for key in keys], object),
    }


def test_features_are_computed_once_for_each_content(tmp_path):
    asked = []

    def fetch(hashes):
        def compute(positions):
            asked.extend(hashes[at] for at in positions)
            return rows([hashes[at] for at in positions])

        return FeatureCache(tmp_path, "test").fetch(hashes, compute)

    for hashes in ("aba", "cb", "cab"):
        np.testing.assert_equal(fetch(hashes), rows(hashes))
    assert asked == ["a", "b", "c"]


def test_rows_come_back_in_any_order_from_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(feature_cache, "MOST_ROWS", 7)
    keys, rng = [chr(65 + n) for n in range(50)], np.random.default_rng(0)
    with FeatureCache(tmp_path, "test").adding() as add:
        for start in range(0, 50, 4):
            add(keys[start : start + 4], rows(keys[start : start + 4]))
    wanted = rng.choice(keys, 200).tolist()
    np.testing.assert_equal(FeatureCache(tmp_path, "test").get(wanted), rows(wanted))
    assert len(list(tmp_path.rglob("*.arrow"))) == 7


def test_an_interruption_keeps_what_was_computed(tmp_path):
    with pytest.raises(KeyboardInterrupt), FeatureCache(tmp_path, "test").adding() as add:
        add(["a"], rows("a"))
        raise KeyboardInterrupt
    assert FeatureCache(tmp_path, "test").missing("abb") == ["b"]


def test_a_folder_that_cannot_be_made_leaves_rows_in_memory(tmp_path):
    (tmp_path / "file").touch()
    cache = FeatureCache(tmp_path / "file", "test")
    cache.add(["a"], rows("a"))
    np.testing.assert_equal(cache.get("a"), rows("a"))
