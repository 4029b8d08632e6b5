"""What each release stored opens, and gives the answers that it gave. Never regenerate a folder."""

import dataclasses
import json
import shutil
from pathlib import Path
from unittest import mock

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import pytest
from flax import traverse_util

import jaxnor
from jaxnor import config as configs
from jaxnor.data_pipeline.catalogue.items import read_items
from jaxnor.data_pipeline.prepare import dataset
from jaxnor.jobs import tagging
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.storage import migrate
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import devices
from jaxnor.training.loop import Loop
from tests import support
from tests.support import cli, differences

TOP, BOTTOM = "top-0001", "bottom-0005"
PAIRS = [(TOP, BOTTOM), ("top-0007", "bottom-0002")]


def read(path):
    return json.loads(Path(path).read_text())


def assert_same(found, expected):
    found = json.loads(json.dumps(found, default=dataclasses.asdict))
    assert not list(differences(found, expected))


def enter(name, tmp_path, monkeypatch):
    folder = shutil.copytree(support.DATA / name, tmp_path / name)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("JAXNOR_CACHE", str(folder / "cache"))
    return read("answers.json")


@pytest.fixture
def first(tmp_path, monkeypatch):
    """In a copy of what 8447cda stored: its answers."""
    return enter("format-1", tmp_path, monkeypatch)


@pytest.fixture
def second(tmp_path, monkeypatch):
    """The same for 40a2a8c."""
    return enter("format-2", tmp_path, monkeypatch)


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Loop, "run", lambda *_: pytest.fail("it trained again"))


def test_nor_and_its_index(first):
    for index in (None, "index"):
        found = jaxnor.Recommender("run", index=index).recommend(top=TOP, k=3)
        assert_same(found, read("recommendations.json"))
    assert_same(jaxnor.evaluate("run")["test"], read("run/metrics.json")["test"])


def test_nor_plus_and_its_index(first):
    shop = jaxnor.Recommender("plus", index="plus-index", rerank=0)
    expected = first["recommender"]
    assert shop.comment_source == expected["comment_source"]
    assert_same(shop.recommend(top=TOP, k=20, comments=False), expected["by id"])
    where = {"type": ["jeans", "skirt"]}
    photo = "catalogue/images/top-0003.jpg"
    assert_same(shop.recommend(top=photo, k=3, where=where), expected["by path"])
    assert_same(shop.comment(PAIRS, data="catalogue"), expected["comment"])
    assert_same(shop.swap(TOP, expected["by id"][-1]["id"], change=0.5), expected["swap"])


def test_a_runs_own_items_are_indexed_without_the_backbone(first, monkeypatch, capsys):
    monkeypatch.delattr(BackboneFeatures, "params")
    printed = cli(capsys, "index", "--workdir", "plus", "--data", "catalogue", "--out", "again")[1]
    assert "24 items: 24 read" in printed


def test_an_index_of_version_1_takes_changes_and_its_run_heeds_the_rules(first):
    shop = jaxnor.Recommender("run", index="index")
    best, *others = read("recommendations.json")
    shop.update({best["id"]: {"stock": 0}})
    assert_same(jaxnor.Recommender("run", index="index").recommend(top=TOP, k=2), others)
    assert read("index/index.json")["format_version"] == 3


class Sided(jaxnor.OutfitModel):
    """A user's model. Its scores change if it is told the wrong side, row or popularity."""

    def setup(self):
        self.tower = nn.Dense(4)
        self.sides = nn.Embed(2, 4)

    def embed(self, inputs, rows, is_top):
        colour = inputs["pictures"].mean(axis=(1, 2)) / 255
        facts = jnp.stack([inputs["popularity"] / 4, rows < self.spec.items], axis=1)
        side = self.sides(jnp.where(~is_top, 0, 1))
        return jaxnor.Items.of(self.tower(jnp.hstack([colour, facts])) + side)

    def prepare(self, items, is_top):
        return jaxnor.Items(regions=items.regions, vector=items.vector + (0.5 if is_top else 0))

    def match(self, top, bottom):
        return jaxnor.Match(score=top.vector @ jnp.tanh(bottom.vector))


def test_a_users_own_model(first):
    shop = jaxnor.Recommender("comparison/runs/mine/seed-0", model=Sided)
    photo = "catalogue/images/top-0003.jpg"
    found = [shop.recommend(top=photo, k=3), shop.recommend(bottom=BOTTOM, k=3)]
    assert_same(found, first["own_model"]["recommend"])


def test_a_comparison(first, no_training, monkeypatch):
    monkeypatch.setattr("jaxnor.evaluation.significance.RESAMPLES", 10)  # Only means are compared.
    sizes = {"data.picture_size": 8, "data.max_words": 6, "train.batch_size": 8, "train.epochs": 1}
    jaxnor.compare(
        "comparison",
        data="catalogue",
        methods=["random", "colour", "pop", "frequent", "nor_lf"],
        seeds=1,
        reference="pop",
        overrides=sizes | {"model.item_width": 4, "model.match_width": 8},
        own={"mine": Sided},
    )
    names = ("method", "task", "subset", "metric")
    rows = support.rows_of("comparison/results.csv")
    figures = {" ".join(row[name] for name in names): float(row["mean"]) for row in rows}
    assert_same(figures, first["comparison"]["figures"])


@pytest.mark.parametrize("release", [1, 2])
def test_an_editor(first, release):
    """Each release's second renderer is gone, so the paper's draws the same codes."""
    if release == 2:  # As it recorded this run when it resumed it.
        record = RunFolder("editor").record()
        record["config"]["edit"]["real_cloth"] = record["demo_overrides"]["edit.real_cloth"] = True
        record["config"]["demo"].append("edit.real_cloth=true")
        record["pinned"] = [*record["pinned"], "edit.real_cloth"]
        Path("editor/run.json").write_text(json.dumps(record))
        assert "real_cloth" not in json.dumps(RunFolder("editor").record())
    expected = read("edit.json")
    found = jaxnor.Editor("editor").edit("figure.jpg").save("out")
    for name in ("garment", "nearest"):
        assert found[name] == expected[name]
    for name in ("score_before", "scores", "outline_change"):
        assert found[name] == pytest.approx(expected[name], rel=0.02, abs=0.01)
    assert found["sentence"] == "Make the top shorter and slimmer."


def test_an_editor_keeps_the_settings_that_its_config_has_since_changed(first, monkeypatch):
    monkeypatch.setattr("jaxnor.jobs.editor.job.train", lambda config, *_: config)
    run = RunFolder("editor")
    today = configs.override(run.config("editor"), {"data.true_skirts": True, "parser.epochs": 99})

    def differences_in(workdir, overrides=None):
        used = jaxnor.train(today, data="catalogue", workdir=workdir, overrides=overrides)
        return [line.split()[0] for line in run.differences(used)]

    assert differences_in("editor") == []
    assert differences_in("editor", {"parser.epochs": 98}) == ["parser.epochs"]
    assert differences_in("new") == ["data.true_skirts", "parser.epochs"]


def test_the_sparse_gradients_old_name_becomes_the_encoder(first):
    record = read("run/run.json")
    record["config"]["compute"]["sparse_gradient"] = False
    Path("run/run.json").write_text(json.dumps(record))
    assert RunFolder("run").config().compute.encoder == "dense"


def resume(data, settings):
    """The steps that it had saved, and its progress at the end."""
    saved = max(int(path.name) for path in Path("stopped/checkpoints").iterdir())
    jaxnor.train(RunFolder("stopped").config(), data=data, workdir="stopped", overrides=settings)
    return saved, read("stopped/run.json")["progress"]


def test_a_stopped_nor_resumes(first, no_evaluation):
    saved, progress = resume("catalogue", {})
    expected = first["stopped_run"]
    assert saved < progress["step"] == expected["step"]
    assert_same(progress["epochs"][0], expected["epochs"][0])


def test_a_run_that_began_with_lower_case_words_keeps_them(tmp_path, cache):
    tables = {"comments": "top,bottom,comment\na,c,From H&M"}
    data = support.write_catalogue(tmp_path, "ab", "cd", "top,bottom,split\na,c,train", **tables)
    spec = dataset.DataSpec(picture_size=8)
    today = dataset.prepare(data, spec, cache)
    words = [*today.vocabulary.words[:4], "&", "from", "h", "m"]
    saved = today.fingerprints() | {"words": dataset.digest(words)}
    found, fingerprints = migrate.data_as_recorded(saved, today, spec)
    assert (found.vocabulary.words, fingerprints) == (words, saved)
    assert today.vocabulary.words[4:] == ["from", "H&M"]


def test_nor_plus_trains_on_from_its_checkpoint(first, monkeypatch):
    """It is stopped before its first step, which would only compile what other tests do."""
    place = mock.Mock(side_effect=KeyboardInterrupt)
    monkeypatch.setattr(devices.Trainer, "place", place)
    data = support.copy_catalogue("catalogue", "uncommented", without="comments.csv")
    longer = read("plus-settings.json") | {"train.epochs": 13}
    with pytest.raises(KeyboardInterrupt):
        jaxnor.train("nor_plus", data=data, workdir="plus", overrides=longer)
    [state] = place.call_args.args
    assert state.step == 36
    averaged = traverse_util.flatten_dict(devices.weights_in_use(state), sep="/")
    np.testing.assert_equal(averaged, support.weights(Path("plus")))


def test_a_stopped_set_model_resumes_on_its_own_data_alone(second, no_evaluation):
    with pytest.raises(jaxnor.InputError, match="differ from those it was started with"):
        resume("shop-catalogue", {})
    saved, progress = resume("first-catalogue", read("settings.json"))
    assert (saved, progress["step"], len(progress["epochs"])) == (11, 33, 3)


def test_a_shop_with_its_live_index(second):
    shop = jaxnor.Recommender("shop")
    outfit = ["top-0001", "bottom-0001", "shoes-0000"]
    found = {
        "scores": shop.score_outfits(
            [outfit, outfit[:2], ["top-0002-M", "bottom-0000", "bag-0001"]]
        ),
        "shoes": shop.complete(outfit[:2], kind="shoes", k=20),
        "words": shop.complete(outfit[:1], kind="bottom", k=3, where="price<50", text="red"),
        "swap": shop.swap_outfit(outfit, change=1),
        "reasons": shop.explain_outfit(outfit),
        "similar": shop.similar(Path("images/top-0002.jpg"), kind="top", k=3),
    }
    looks = second.pop("looks")  # Today's are other looks, but those score as they did.
    rated = shop.score_outfits([[item["id"] for item in look["items"]] for look in looks])
    assert [x.score for x in rated] == pytest.approx([x["score"] for x in looks], abs=1e-3)
    [look] = shop.complete("top-0001", k=1)
    assert {item.kind for item in look.items} >= {"top", "bottom", "shoes"}
    sentence = "The trousers are in another style than the rest. Try other trousers instead."
    second["reasons"]["sentence"] = sentence  # It named them by their titles.
    assert_same(found, second)
    assert_same(jaxnor.evaluate("shop"), read("shop/metrics.json"))


def test_an_imported_shop_keeps_its_correction_and_reads_nothing_again(second, no_training, capsys):
    status, _, err = cli(capsys, "shop", "products.csv", "--images", "images", "--workdir", "shop")
    assert status == 0, err
    assert "35 items: 0 read, 35 with new attributes, 0 removed" in err  # Such as kind_from.
    items = read_items(Path("shop-catalogue"))
    assert items.attributes_of(items.numbers[TOP])["title"] == "Corrected by the owner"


def test_an_older_index_refuses_a_sheet_by_size_until_its_next_import(second, capsys):
    Path("sheet.csv").write_text("sku,stock\ntop-0002-M,0\n")
    sheet = "index", "--workdir", "shop", "--update", "sheet.csv"
    before = jaxnor.Recommender("shop").search.index.attribute_rows()
    status, _, err = cli(capsys, *sheet)
    assert (status, "knows only the total" in err, "export again" in err) == (2, True, True)
    assert jaxnor.Recommender("shop").search.index.attribute_rows() == before
    assert cli(capsys, "index", "--workdir", "shop", "--data", "products.csv")[0] == 0
    assert cli(capsys, *sheet)[0] == 0
    assert jaxnor.Recommender("shop").lookup.piece("top-0002").attributes["size"] == "S"


def test_imported_photos_are_followed_when_they_move(second):
    Path("photos/wall.png").unlink()
    Path("photos/a.png").rename("photos/moved.png")
    assert "2 items, 0 of them new" in tagging.import_photos(
        Path("photos"), Path("photos-catalogue"), "toy"
    )
    items = read_items(Path("photos-catalogue"))
    assert items.paths[items.numbers["a"]].name == "moved.png"


def test_only_new_fields_and_rounding_count_as_the_same():
    expected = {"a": [1.0, "x"], "b": None}
    assert not list(differences({"a": [1.001, "x"], "b": None, "c": 1}, expected))
    for wrong in ({"a": [1.01, "x"]}, {"a": [1.0, "y"]}, {"a": [1.0]}, {"a": None}, {"b": 0}):
        assert len(list(differences(expected | wrong, expected))) == 1
    assert list(differences({"a": [1.0, "x"]}, expected))
