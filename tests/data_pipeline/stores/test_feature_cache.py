import numpy as np

from jaxnor.data_pipeline.stores.feature_cache import FeatureCache


def test_features_are_computed_once_for_each_content(tmp_path):
    asked = []

    def fetch(hashes, **options):
        def compute(positions):
            asked.extend(hashes[at] for at in positions)
            return {"x": np.array([[ord(hashes[at])] for at in positions])}

        return (
            FeatureCache(tmp_path, "test").fetch(hashes, compute, **options)["x"].ravel().tolist()
        )

    assert [fetch("aba"), fetch("cb", keep=False), fetch("ca")] == [
        [97, 98, 97],
        [99, 98],
        [99, 97],
    ]
    assert asked == ["a", "b", "c", "c"]
