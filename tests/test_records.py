import numpy as np

from jaxnor.data_pipeline import tfds_records
from jaxnor.data_pipeline.errors import InputError


def test_a_store_larger_than_the_memory_of_tfds_needs_no_tensorflow(tmp_path, monkeypatch):
    monkeypatch.setattr("tensorflow_datasets.core.shuffle.MAX_MEM_BUFFER_SIZE", 100)
    monkeypatch.setattr(tfds_records, "SHARD", 7)
    keys = [str(n) for n in np.random.default_rng(0).permutation(30)]

    def make(key):
        if key == "13":
            raise InputError("unlucky")
        return {"pixels": np.full((4, 4), int(key), np.uint8), "name": key.encode()}

    for maker in (make, None):  # The second time, it is found.
        store = tfds_records.Records(keys, {"pixels": (4, 4), "name": None}, maker, tmp_path, "")
        assert store.problems == {"13": "unlucky"}
        assert store.column("name", keys) == [k.encode() * (k != "13") for k in keys]
        assert [x[0, 0] for x in store.column("pixels", keys)] == [
            int(k) * (k != "13") for k in keys
        ]
    assert len(list(tmp_path.rglob("*.array_record-*"))) == 5
