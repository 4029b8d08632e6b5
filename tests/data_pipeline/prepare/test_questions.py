from pathlib import Path

import numpy as np
import pytest

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.catalogue.outfits import Blank, Outfit
from jaxnor.data_pipeline.catalogue.reading import Catalogue
from jaxnor.data_pipeline.prepare import questions, splits
from jaxnor.data_pipeline.prepare.batches import BatchSpec, OutfitBatches

COUNT = 90
ITEMS = ItemTable(
    [str(n) for n in range(COUNT)],
    Kinds.of("abc"[n % 3] for n in range(COUNT)),
    [Path()] * COUNT,
    {"group": [str(n % 2) for n in range(COUNT)]},
)


def drawn(seed, count=200):
    rng = np.random.default_rng(seed)
    members = [
        sorted(rng.choice(COUNT, rng.integers(2, 6), replace=False).tolist()) for _ in range(count)
    ]
    return Catalogue(
        ITEMS, outfits={f"{n // 2}#{n}": Outfit(tuple(x), None) for n, x in enumerate(members)}
    )


def rows(table):
    return [tuple(sorted(row[row >= 0].tolist())) for row in table]


@pytest.mark.parametrize("seed", range(3))
def test_drawn_questions_keep_kind_and_group_and_are_never_real(seed):
    catalogue = drawn(seed)
    split_of = splits.assign(catalogue, seed).outfits
    of_name = [split_of[outfit.items] for outfit in catalogue.outfits.values()]
    assert of_name[::2] == of_name[1::2]
    assert [of_name.count(split) for split in ("train", "valid", "test")] == [160, 20, 20]
    asked = questions.ask(catalogue, split_of, "test", seed, np.arange(COUNT))
    for real, fake in zip(rows(asked.real), rows(asked.fakes), strict=True):
        assert sorted(ITEMS.pools[list(real)]) == sorted(ITEMS.pools[list(fake)])
        assert fake not in split_of
    assert len(asked.rest) == (asked.real >= 0).sum()
    assert (ITEMS.pools[asked.answers] == ITEMS.pools[asked.answers[:, :1]]).all()
    completed = np.array([split_of.get(x, "") for x in rows(asked.completed())]).reshape(-1, 4)
    assert (completed == ["test", "", "", ""]).all()


def test_a_fixed_blank_is_never_trained_on_and_feedback_only_changes_training():
    outfits = {"x": Outfit((0, 1), None), "y": Outfit((2, 3), None), "z": Outfit((4, 5), None)}
    feedback = {(0, 1): True, (2, 3): False, (6, 7): True}
    blanks = [Blank("test", "x", 1, (7,))]
    catalogue = Catalogue(
        ITEMS, {(5, 4): "valid"}, outfits=outfits, blanks=blanks, feedback=feedback
    )
    assert splits.assign(catalogue, 0).outfits == {(0, 1): "test", (4, 5): "valid", (6, 7): "train"}


def test_an_epoch_holds_each_outfit_once_however_many_processes_share_it():
    outfits = questions.packed(x.items for x in drawn(0, 21).outfits.values())
    rejected = questions.packed([(1, 2)])

    def batches(shard):
        return OutfitBatches(BatchSpec(0, 8, shard=shard), outfits, rejected, ITEMS)

    steps = [batches((0, 1))(step) for step in range(3)]
    found = [
        (members, liked)
        for step in steps
        for members, liked in zip(
            rows(np.where(step["present"], step["items"], -1)), step["liked"], strict=True
        )
        if members
    ]
    assert sorted(found) == sorted([*((x, True) for x in rows(outfits)), ((1, 2), False)])
    halves = [batches((process, 2))(1)["items"] for process in (0, 1)]
    np.testing.assert_array_equal(np.concatenate(halves), steps[1]["items"])


def test_a_batch_names_the_other_items_that_complete_an_outfit():
    outfits = questions.packed([(0, 1), (0, 4), (3, 5, 7)])
    batch = OutfitBatches(BatchSpec(0, 3, max_items=2), outfits, questions.packed([]), ITEMS)(0)
    slots = zip(batch["items"].ravel().tolist(), rows(batch["others"].reshape(6, -1)), strict=True)
    assert {item: others for item, others in slots if others} == {1: (1, 4), 4: (1, 4)}
    assert batch["present"].all()
