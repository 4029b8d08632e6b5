import os
import shutil

import numpy as np
import pytest

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.stores import example_store
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache
from tests.support import cut_in_half, warnings_logged


def test_a_store_larger_than_the_memory_of_tfds_needs_no_tensorflow(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorflow_datasets.core.shuffle.MAX_MEM_BUFFER_SIZE", 100)
    monkeypatch.setattr(example_store, "SHARD", 7)
    keys = [str(n) for n in np.random.default_rng(0).permutation(30)]

    def make(key):
        if key == "13":
            raise InputError("unlucky")
        return {"pixels": np.full((4, 4), int(key), np.uint8), "name": key.encode()}

    for maker in (make, None):  # The second time, it is found.
        store = example_store.ExampleStore(
            keys, {"pixels": (4, 4), "name": None}, maker, tmp_path, ""
        )
        assert store.problems == {"13": "unlucky"}
        assert store.column("name", keys) == [k.encode() * (k != "13") for k in keys]
        assert [x[0, 0] for x in store.column("pixels", keys)] == [
            int(k) * (k != "13") for k in keys
        ]
    assert len(list(tmp_path.rglob("*.array_record-*"))) == 5


def numbered(cache, keys="0123456789"):
    def make(key):
        return {"name": key.encode()}

    return example_store.ExampleStore(keys, {"name": None}, make, cache, "")


@pytest.mark.parametrize("name", ["*array_record*", "dataset_info.json", "meta*"])
def test_a_truncated_store_is_made_again(tmp_path, name):
    numbered(tmp_path)
    cut_in_half(next(tmp_path.rglob(name)))
    with warnings_logged() as said:
        assert numbered(tmp_path).column("name", "71") == [b"7", b"1"]
    assert "is damaged" in said.getvalue()


def test_a_store_that_is_damaged_inside_says_what_to_delete(tmp_path):
    numbered(tmp_path)
    with next(tmp_path.rglob("*array_record*")).open("r+b") as file:
        file.seek(70)
        file.write(bytes(400))
    with pytest.raises(OSError, match=r"Delete .*stores"):
        numbered(tmp_path).column("name", "0123456789")


def test_a_store_of_an_earlier_format_is_replaced(tmp_path):
    numbered(tmp_path, "01")
    [whole] = tmp_path.rglob("2.0.0")
    earlier = whole.rename(whole.with_name("1.0.0"))  # Its colours may be unconverted.
    store = example_store.ExampleStore("01", {"name": None}, lambda _: {"name": b"x"}, tmp_path, "")
    assert store.column("name", "01") == [b"x", b"x"]
    assert not earlier.exists()


def test_what_a_killed_build_left_is_removed(tmp_path):
    numbered(tmp_path, "01")
    [whole] = tmp_path.rglob("2.0.0")
    left = shutil.copytree(whole, whole.with_name("incomplete.AB12CD_2.0.0"))
    assert numbered(tmp_path, "23").column("name", "3") == [b"3"]
    assert (left.exists(), whole.exists()) == (False, True)


def test_reading_many_shards_keeps_few_files_open(tmp_path, monkeypatch):
    monkeypatch.setattr(example_store, "SHARD", 1)
    monkeypatch.setattr(example_store, "MOST_OPEN", 4)
    keys = [str(n) for n in range(40)]
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    store = numbered(tmp_path, keys)
    assert store.column("name", keys * 2) == [key.encode() for key in keys * 2]
    assert len(os.listdir("/dev/fd")) - before <= 4  # noqa: PTH208


@pytest.mark.parametrize("zeroed", [False, True])
def test_a_truncated_feature_cache_is_computed_again(tmp_path, zeroed):
    def fetch():
        found = FeatureCache(tmp_path, "test").fetch(
            "abc", lambda positions: {"x": np.outer(positions, np.ones(5000))}
        )
        return found["x"][:, -1].tolist()

    fetch()
    cut_in_half(next(tmp_path.rglob("*.arrow")), zeroed=zeroed)
    with warnings_logged() as said:
        assert fetch() == fetch() == [0, 1, 2]
    assert said.getvalue().count("is damaged") == 1
