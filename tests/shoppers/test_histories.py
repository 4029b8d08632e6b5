"""From purchases.csv to questions and batches."""

import numpy as np
import pytest

from jaxnor import InputError
from jaxnor.data_pipeline.catalogue.purchases import Purchase, read_purchases
from jaxnor.data_pipeline.prepare.batches import BatchSpec
from jaxnor.data_pipeline.prepare.histories import NEAR_DAYS, Histories, PurchaseBatches
from jaxnor.data_pipeline.prepare.questions import NONE

DAY = 739617  # 2026-01-01
TABLE = "shopper,order,date,item\nann,7,2026-01-15,b\nann,3,2026-01-01,a\n,9,2026-01-02,c\n"
READ = [(0, DAY, 0, "a"), (0, DAY + 14, 1, "b"), (1, DAY + 1, 2, "c")]


def read(folder, text):
    (folder / "purchases.csv").write_text(text)
    return read_purchases(folder)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "shopper,order,date,item\nann,7,1/15/2026,b\nann,3,1/1/2026,a\n,9,1/2/2026,c\n",
        "shopper;order;date;item\nann;7;15.01.2026;b\nann;3;01.01.2026;a\n;9;02.01.2026;c\n",
        TABLE.replace("ann", "zed").replace(",7,", ",1,") + "zed,3,2026-01-01,a\n",
        "Sales\n\nItem;Date;Order;Shopper\nc;2026-01-02 09:30;9;\na;2026-01-01;;x\nb;2026-01-15;;x",
    ],
)
def test_only_which_rows_belong_together_is_read(tmp_path, text):
    assert read_purchases(tmp_path) == []
    assert read(tmp_path, text) == READ


@pytest.mark.parametrize(
    ("row", "problem"), [("ann,8,soon,a", "line 5: .*date"), (",,2026-01-01,a", "line 5: it needs")]
)
def test_a_wrong_row_is_named(tmp_path, row, problem):
    with pytest.raises(InputError, match=problem):
        read(tmp_path, TABLE + row)


@pytest.fixture(scope="module")
def drawn():
    """Item n is of the product n // 2 and the pool n % 3. Those from 60 on are unknown."""
    rng = np.random.default_rng(0)
    orders = sorted((rng.integers(30), rng.integers(200)) for _ in range(200))
    lines = [
        Purchase(int(shopper), int(day), order, str(item))
        for order, (shopper, day) in enumerate(orders)
        for item in rng.choice(70, rng.integers(1, 5), replace=False)
    ]
    every = np.arange(60)
    return lines, Histories(lines, {str(n): n for n in range(60)}, every // 2, every % 3)


def test_splits_follow_time(drawn):
    _, histories = drawn
    train, valid, test = (histories.days[lines] for lines in histories.splits().values())
    assert train.max() < valid.min() <= valid.max() < test.min()
    assert len(train) + len(valid) + len(test) == len(histories)
    assert len(test) / len(histories) == pytest.approx(0.1, abs=0.02)


def test_a_question_knows_only_earlier_days_and_its_own_order(drawn):
    lines, histories = drawn
    lines = [line._replace(item=int(line.item)) for line in lines if int(line.item) < 60]
    train = histories.splits()["train"]
    chosen = histories.telling(train)
    asked = histories.ask(chosen, histories.rivals(train), 10, np.random.default_rng(0))
    assert len(chosen) > 200
    for at, shopper, history, given, (right, *wrong) in zip(chosen, *asked, strict=True):
        day = histories.days[at]
        earlier = [x.item for x in lines if x.shopper == shopper and x.day < day]
        assert history[history != NONE].tolist() == list(dict.fromkeys(earlier))[::-1]
        assert set(given) - {NONE} <= {x.item for x in lines if x.order == histories.orders[at]}
        assert right // 2 not in {x // 2 for x in (*earlier, *given)}
        last = min(day + NEAR_DAYS, histories.days[train].max())
        near = {x.item for x in lines if x.shopper != shopper and day - NEAR_DAYS <= x.day <= last}
        for item in set(wrong) - {NONE}:
            assert item in near
            assert item % 3 == right % 3
            assert item // 2 not in {x // 2 for x in (right, *earlier, *given)}


def test_an_order_of_one_kind_teaches_and_a_lone_first_purchase_does_not():
    lines = [Purchase(0, 1, 0, "a"), Purchase(0, 1, 0, "b"), Purchase(1, 1, 1, "a")]
    lines += [Purchase(1, 2, 2, "b")]
    histories = Histories(lines, {"a": 0, "b": 1}, np.arange(2), np.zeros(2, int))
    assert histories.telling(np.arange(4)).tolist() == [0, 1, 3]


def test_processes_share_a_step_between_them(drawn):
    _, histories = drawn

    def batch(shard):
        spec = BatchSpec(0, 16, shard=shard)
        return PurchaseBatches(spec, histories, histories.splits()["train"], np.arange(60) % 3)(5)

    for name in ("items", "present", "same_kind", "weight"):
        halves = [batch((number, 2))[name] for number in range(2)]
        np.testing.assert_array_equal(np.concatenate(halves), batch((0, 1))[name])
