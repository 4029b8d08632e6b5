"""A run's shopper model: what it gains, how it is stored, and what it never stores."""

import datetime
import hashlib
import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

import jaxnor
from jaxnor.cli import summary
from jaxnor.data_pipeline.errors import DamagedError
from jaxnor.data_pipeline.files import tables
from jaxnor.jobs.recommender import departed
from jaxnor.jobs.recommender.trial import Showing, Trial
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage.run_folder import RunFolder
from tests import support
from tests.daily import conftest as daily
from tests.daily.test_learning import GOOD
from tests.shoppers.conftest import COLUMNS, customer, purchases, train

nightly = daily.shop


def metrics_of(run):
    return json.loads((run / "metrics.json").read_text())


def test_a_history_helps_and_a_strangers_does_not(personal):
    metrics = metrics_of(personal / "run")
    found = metrics["test"]["shoppers"]
    assert found["auc"] > found["without_history"] + 0.1
    assert found["with_a_strangers"] < found["without_history"] + 0.05
    assert found["interval"][0] < found["auc"] < found["interval"][1]
    assert jaxnor.evaluate(personal / "run")["test"]["shoppers"] == found
    assert f"AUC {found['auc']:.1%} with the shopper's history" in summary.of_metrics(metrics)
    assert "A history helps" in support.self_contained(personal / "run" / "report.html")


def test_the_outfit_model_is_left_as_it_was(personal, outfits_run):
    assert LoadedRun(personal / "run").trained.digest == LoadedRun(outfits_run).trained.digest
    assert (
        metrics_of(personal / "run")["test"]["outfits"]
        == metrics_of(outfits_run)["test"]["outfits"]
    )


def test_it_follows_the_purchases_and_mends_itself(personal, backbone, tmp_path, no_evaluation):
    root = shutil.copytree(personal, tmp_path / "copy")
    metric = LoadedRun(root / "run").shopper.weights.metric
    assert np.abs(metric - np.eye(len(metric))).max() > 0.01
    [weights] = (root / "run").glob("shopper-*/weights.safetensors")
    support.cut_in_half(weights, zeroed=True)
    with pytest.raises(DamagedError, match="run the training command again"):
        jaxnor.Recommender(root / "run")
    train(root, backbone, **{"compute.resident_bytes": 0})
    np.testing.assert_allclose(LoadedRun(root / "run").shopper.weights.metric, metric, atol=1e-5)

    tables.write(root / "data" / "purchases.csv", COLUMNS, [("a", 1, "2026-01-01", "top-0001")])
    train(root, backbone)
    assert not list((root / "run").glob("*shopper-*"))
    np.testing.assert_array_equal(
        LoadedRun(root / "run").shopper.weights.metric, np.eye(len(metric))
    )


def test_a_candidate_that_serves_shoppers_clearly_worse_stays_back():
    same = Showing(GOOD, {})
    assert "shoppers' histories" in Trial(0, same, same, serves_shoppers_worse=True).objections[0]


def contents(path):
    """A file's bytes, and any that Arrow has compressed in it."""
    content = path.read_bytes()
    if content.startswith(b"ARROW1"):
        content += ascii(pa.ipc.open_file(content).read_all().to_pydict()).encode()
    return content.lower()


def test_a_night_learns_from_items_that_left_and_writes_nothing_of_a_customer(
    nightly, rows, cache, tmp_path
):
    """Each order is of one item, so none gives an outfit. Its buyer is named in four ways."""
    lines = purchases([row for name, row in rows.items() if name in nightly.kinds])
    number = {customer(n): n for n in range(90)}
    people = {
        x: (f"CUST{7000 + n}X", x, f"Zelda Quux{n}", f"{n} Quince Row") for x, n in number.items()
    }
    orders = [
        (f"N{at}", date + datetime.timedelta(30), f"{item}-M", *people[who])
        for at, (who, _, date, item) in enumerate(lines)
    ]
    columns = ("order", "date", "sku", "customer_id", "email", "billing_name", "billing_address")
    tables.write(tmp_path / "orders.csv", columns, orders)
    gone = sorted({line[3] for line in lines})[::12]
    nightly.night(gone, orders=tmp_path / "orders.csv")

    candidate = RunFolder(nightly.run / "models" / "2")
    record = candidate.record()
    assert set(departed.of(candidate)[0]) == set(gone)
    assert record["shopper"]["departed"] > len(gone)
    assert record["trial"]["candidate"]["shoppers"] > 0.6
    nightly.night(gone)
    assert RunFolder(nightly.run).models() == ["", "models/2"]

    secrets = {cell.lower().encode() for person in people.values() for cell in person[:2]}
    secrets |= {hashlib.sha256(x).hexdigest()[:12].encode() for x in secrets}
    secrets |= {b"zelda", b"quince row", b"buyer.example"}
    assert b"zelda" in contents(tmp_path / "orders.csv")
    written = [*nightly.root.glob("run*/**/*"), *cache.glob("features-v2/*-titles/*")]
    assert {"purchases.csv", "questions.safetensors", "report.html"} <= {x.name for x in written}
    for path in filter(lambda x: x.is_file(), written):
        content = contents(path)
        assert not [secret for secret in secrets if secret in content], path


def test_a_catalogues_own_names_for_shoppers_stay_out_of_its_run(personal):
    assert b"buyer.example" in contents(personal / "data" / "purchases.csv")
    for path in filter(lambda x: x.is_file(), (personal / "run").rglob("*")):
        assert b"buyer.example" not in contents(path), path
