"""A shop's later models: their splits, their trial, and the switch under a server."""

import concurrent.futures
import json
import threading

import pytest

import jaxnor
from jaxnor.evaluation import looks
from jaxnor.jobs.recommender import lineage
from jaxnor.jobs.recommender.trial import Showing, Trial
from jaxnor.serving import api, watching
from jaxnor.storage.run_folder import RunFolder
from tests import support
from tests.serving.conftest import served
from tests.serving.test_watching import until

TOP, BAG = "top-0001", "bag-0001"
GOOD = dict.fromkeys(looks.LIMITS, 0.0) | {"answered": 1, "dress_the_body": 1, "have_shoes": 1}


def splits_of(folder):
    return dict(lineage.after(RunFolder(folder)))


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        ({"mean": 0.6}, {"mean": 0.6}, None),
        ({"mean": 0.6}, {"mean": 0.599}, "does worse"),
        ({"mean": 0.6}, {"mean": 0.9, "have_shoes": 0.9}, "fail a check"),
        ({"mean": 0.6}, {"mean": 0.9, "commonest_item": 0.3}, "fail a check"),
        ({"mean": 0.6, "have_shoes": 0.5}, {"mean": 0.9, "have_shoes": 0.5}, None),
    ],
)
def test_a_candidate_must_be_no_worse_and_its_looks_must_pass(old, new, objection):
    found = Trial(50, Showing(GOOD | old, {}), Showing(GOOD | new, {})).objections
    assert [objection in each for each in found] == [True] * bool(objection)


def test_new_orders_train_a_model_that_a_server_switches_to_and_back_from(shop, monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(looks, "LIMITS", {})  # Four anchors are too few for shares.
    first = splits_of(shop.run)
    done = threading.Event()
    app = api.create(jaxnor.Recommender(shop.run, serving=True))
    with served(app) as http, concurrent.futures.ThreadPoolExecutor(1) as pool:

        def bags():
            answer = http.post("api/complete", json={"items": [TOP], "kind": "bag", "k": 99})
            return {each["id"]: each["score"] for each in answer.raise_for_status().json()}

        def keep_asking():
            while not done.wait(0.05):
                bags()

        asking = pool.submit(keep_asking)
        before = bags()
        try:
            shop.night(orders=shop.orders(600), overrides={"train.epochs": 3})
            until(lambda: app.state.service.recommender.run.name == "models/2")
            assert bags() != pytest.approx(before, abs=1e-3)
            jaxnor.Recommender(shop.run).update({BAG: {"stock": 0}})
            assert jaxnor.status(shop.run)["rollback"] == "model"
            jaxnor.rollback(shop.run)
            del before[BAG]
            until(lambda: bags() == pytest.approx(before, abs=1e-4))
        finally:
            done.set()
        asking.result()

    candidate = shop.run / "models" / "2"
    second = splits_of(candidate)
    assert second.items() > first.items()
    trial = json.loads((candidate / "run.json").read_text())["trial"]
    assert trial["candidate"]["mean"] > trial["live"]["mean"]
    on_trial = {ids for ids, split in lineage.before(RunFolder(candidate)) if split == "trial"}
    days = {}
    for row in support.rows_of(shop.root / "run-catalogue" / "outfits.csv"):
        days.setdefault((row["outfit"], row["date"]), []).append(row["item"])
    days = {tuple(sorted(ids)): day for (_, day), ids in days.items()}
    assert (len(on_trial), on_trial & second.keys()) == (trial["outfits"], set())
    assert min(days[ids] for ids in on_trial) >= max(days[ids] for ids in second)
    assert "<th>Old</th><th>New</th>" in support.self_contained(shop.run / "report.html")

    shop.night()  # A model that was taken back is not trained again on the same orders.
    assert (RunFolder(shop.run).models(), RunFolder(shop.run).model_of()) == (["", "models/2"], "")


def test_the_live_index_follows_more_epochs(shop, no_evaluation, monkeypatch):
    asked = jaxnor.Recommender(shop.run)
    asked.update({BAG: {"stock": 0}})
    asked.remove(["bag-0002"])
    before = shop.shown()
    config, data = RunFolder(shop.run).config(), shop.root / "run-catalogue"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("jaxnor.jobs.training.sync", support.interrupt)
        jaxnor.train(config, data=data, workdir=shop.run, overrides={"train.epochs": 8})
    assert jaxnor.Recommender(shop.run).run.trained.digest != asked.run.trained.digest
    assert shop.shown() == before
    asked.restore("bag-0002")  # One that was open all along does not put its old model back.
    assert asked.run.trained.digest == jaxnor.Recommender(shop.run).run.trained.digest


def test_a_run_that_starts_from_another_is_tested_on_nothing_that_it_was_trained_on(
    shop, no_evaluation
):
    shop.night(orders=shop.orders(5))
    config, data = RunFolder(shop.run).config(), shop.root / "run-catalogue"
    jaxnor.train(config, data=data, workdir=shop.root / "next", init_from=shop.run)
    (shop.root / "next" / ".earlier-splits.json").unlink()
    assert splits_of(shop.root / "next").items() > splits_of(shop.run).items()
