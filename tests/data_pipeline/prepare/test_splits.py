import tracemalloc

import numpy as np

from jaxnor.data_pipeline.catalogue import items
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.catalogue.outfits import Outfit
from jaxnor.data_pipeline.catalogue.reading import Catalogue
from jaxnor.data_pipeline.prepare import splits


def test_given_splits_make_lists_in_a_few_bytes_a_candidate():
    count = 3000
    table = items.ItemTable(
        [str(n) for n in range(count)], Kinds.of(["top", "bottom"] * (count // 2)), [], {}
    )
    catalogue = Catalogue(table, {(n, n + 1): "test" for n in range(0, count, 2)}, {}, {})
    assigned = splits.assign(catalogue, 0)
    tracemalloc.start()
    lists = splits.candidate_lists(catalogue, assigned, 100, 0, np.arange(count, dtype=np.int32))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [np.diff(x.starts).tolist() for x in lists["test"].values()] == [[101] * 1500] * 2
    assert peak < 25 * 101 * count


def test_no_outfit_changes_its_split_as_others_are_added():
    rng = np.random.default_rng(0)
    ids = [f"{n:02}" for n in range(60)]
    table = items.ItemTable(ids, Kinds.of(["top", "bottom", "shoes"] * 20), [], {})
    outfits, settled = {}, {}
    for day in range(6):
        for order in range(60):
            members = tuple(sorted((3 * rng.integers(20, size=3) + np.arange(3)).tolist()))
            outfits[f"{rng.random()}-{day}-{order}"] = Outfit(members, None)
        drawn = splits.assign(Catalogue(table, outfits=outfits), 0, tuple(settled.items())).outfits
        today = {tuple(ids[n] for n in members): split for members, split in drawn.items()}
        assert today.items() >= settled.items()
        settled = today
    assert 30 <= list(settled.values()).count("test") <= 40
