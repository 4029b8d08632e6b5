"""A tiny Fashion++ run on drawn figures, through the command line."""

import functools
import json
import shutil

import jax
import numpy as np
import pytest
import scipy.special
from PIL import Image

import jaxnor
from jaxnor import config as configs
from jaxnor.data_pipeline.demo import figures
from jaxnor.data_pipeline.photos.labels import TOP
from jaxnor.editing import maps
from jaxnor.editing.networks import Backbone
from jaxnor.model import lab
from jaxnor.model.editor import blocks
from jaxnor.model.editor.texture import TextureGan
from jaxnor.training import step
from tests import support
from tests.model.test_editor import drawn_params
from tests.support import cli


@pytest.fixture
def figure(tmp_path, monkeypatch):
    """A figure that no run has seen, in a top and pants, and larger than the working size."""
    monkeypatch.setattr("jaxnor.editing.maps.WORKING_SIDE", 360)
    drawn = (figures.draw(np.random.default_rng(seed)) for seed in range(900, 999))
    photo, mask = next(pair for pair in drawn if 6 in np.asarray(pair[1]))
    photo.resize((320, 480)).save(tmp_path / "photo.png")
    mask.resize((320, 480), Image.Resampling.NEAREST).save(tmp_path / "mask.png")
    return tmp_path


def test_every_stage_learns_and_is_reported(editor_run):
    metrics = jaxnor.evaluate(editor_run)
    test = metrics["test"]
    assert test["shape"]["iou"] > 0.5
    assert test["parser"]["iou"] > 0.2  # From pixels, with no backbone.
    assert test["classifier"]["balanced_accuracy"] > 0.65
    assert test["pictures"]["score_after"] > test["pictures"]["score_before"]
    assert set(metrics["valid"]["ablation"]) == {"shape 8", "texture 8", "texture 8 and shape 8"}
    report = support.self_contained(editor_run / "report.html")
    assert all(text in report for text in ("synthetic", "Fashion only", "Edits of test photos"))


def test_an_edit_raises_the_score_and_changes_only_its_garment(editor_run, figure, capsys):
    bare = shutil.copytree(
        editor_run, figure / "moved", ignore=shutil.ignore_patterns("checkpoints")
    )
    given = "--photo", figure / "photo.png", "--mask", figure / "mask.png", "--garment", "pants"
    status, out, _ = cli(capsys, "edit", "--workdir", bare, *given, "--out", figure / "out")
    record = json.loads((figure / "out/edit.json").read_text())
    assert (status, record["garment"]) == (0, "pants")
    assert record["sentence"] in out
    assert record["score_before"] < record["score_after"] == record["scores"][9]
    photo, mask, edited, changed = (
        np.asarray(Image.open(figure / f"{name}.png"))
        for name in ("photo", "mask", "out/edited", "out/changed")
    )
    np.testing.assert_array_equal(edited[changed == 0], photo[changed == 0])
    assert changed[mask == 6].all()
    assert not changed[np.isin(mask, (2, 11))].any()
    assert (edited != photo).any()
    assert all(Image.open(figure / "out" / each["file"]).width for each in record["nearest"])
    assert Image.open(figure / "out/steps.png").width == 11 * 200


def test_a_photo_without_a_mask_is_parsed_and_texture_alone_keeps_the_outline(editor_run, figure):
    found = jaxnor.Editor(editor_run).edit(
        figure / "photo.png", garment="top", change="texture", steps=3
    )
    top = np.asarray(Image.open(figure / "mask.png")) == 4
    assert np.asarray(found.changed)[top].mean() > 0.6 * 255
    assert (found.outline_change, found.score_after) == (0, found.scores[2])


def test_an_aimed_edit_ends_at_that_garments_code(editor_run, figure):
    editor = jaxnor.Editor(editor_run)
    row = int(editor.stored.inventory.worn[:, 0].argmax())
    plan = editor.plan(*arrays(figure), "top", like=editor.stored.names[row])
    np.testing.assert_allclose(plan.path[-1], editor.stored.inventory.codes[row, 0], atol=1e-5)
    [last] = editor.steps(plan, [10])
    assert (next(iter(last.nearest)), plan.fine) == (editor.stored.names[row], False)


def arrays(folder):
    return [np.asarray(Image.open(folder / f"{name}.png")) for name in ("photo", "mask")]


def test_an_outfit_is_called_fine_only_when_no_edit_gains_enough(editor_run, figure):
    editor = jaxnor.Editor(editor_run)
    for garment, start in ((None, "This outfit is fine."), ("top", "The choice of top is fine.")):
        before, after = scipy.special.expit(editor.plan(*arrays(figure), garment).scores[[0, -1]])
        for share, is_fine in ((0.99, False), (1.01, True)):
            editor.config.edit.least_gain = float(share * (after - before))
            plan = editor.plan(*arrays(figure), garment)
            [last] = editor.steps(plan, [10])
            assert plan.fine == last.sentence.startswith(start) == is_fine


def test_the_papers_renderer_shows_the_gans_picture_of_the_edited_code(editor_run, figure):
    editor = jaxnor.Editor(editor_run)
    plan = editor.plan(*arrays(figure), "top", "texture")
    texture = plan.texture.copy()
    texture[0, TOP] = (plan.path[10] * editor.stored.scale)[:8]
    small = plan.frame.crop(plan.labels, (32, 16))
    generated = plan.frame.restore(plan.gan("generate", texture, small[None])[0], plan.photo.shape)
    inside = maps.depth(plan.labels == TOP) > 4
    expected = lab.to_rgb(generated * lab.SCALE + lab.CENTRE)[inside]
    unedited, edited = (x.rendering.pixels[inside] for x in editor.steps(plan, [0, 10]))
    np.testing.assert_allclose(edited, expected, atol=1)
    assert np.abs(unedited - expected).max() > 5


def test_a_narrow_picture_gives_the_middle_and_the_last_blocks_tokens(tmp_path):
    folder = support.write_backbone(tmp_path, "dinov2")
    changes = {"backbone.name": str(folder), "data.parsed_size": 28, "backbone.middle_block": 1}
    config = configs.override(configs.load("fashionpp"), changes)
    scenes = support.backbone_pictures()
    middle, last = np.split(Backbone(config).tokens(scenes), 2, axis=-1)
    np.testing.assert_allclose(
        last[:, -1, -1], support.backbone_case("dinov2")["last_token"], atol=2e-3
    )
    assert np.abs(middle - last).max() > 0.1
    config.data.close_up_width = 12
    assert Backbone(config).tokens(scenes[:, :, :12]).shape == (2, 7, 3, 32)
    config.data.close_up_width = 13
    with pytest.raises(jaxnor.InputError, match=r"close_up_width=13 .* a multiple of 4"):
        Backbone(config).tokens(scenes)


def test_what_cannot_be_edited_gets_one_clear_error(editor_run, figure, capsys):
    mask = np.asarray(Image.open(figure / "mask.png"))
    Image.fromarray(mask * ~np.isin(mask, (4, 6))).save(figure / "undressed.png")
    Image.fromarray(mask[1:]).save(figure / "short.png")
    Image.new("RGB", (300, 200), (225, 225, 225)).save(figure / "wall.png")
    shutil.copy(figure / "photo.png", figure / "edited.png")
    for more, cause in {
        ("--photo", figure / "wall.png"): "no person was found",
        ("--photo", figure / "absent.png"): "absent.png: cannot be read",
        ("--mask", figure / "undressed.png"): "no garment that can be edited",
        ("--mask", figure / "short.png"): "short.png: a mask of 320 x 479",
        ("--mask", figure / "mask.png", "--garment", "dress"): "only: top and pants",
        ("--like", "nobody"): "no training photo is named 'nobody'",
        ("--index", figure): "go with --shop",
        ("--steps", 11): "from 1 to 10",
        ("--photo", figure / "edited.png", "--out", figure): "would overwrite",
    }.items():
        usual = "--workdir", editor_run, "--photo", figure / "photo.png", "--out", figure / "out"
        status, _, error = cli(capsys, "edit", *usual, *more)
        assert (status, cause in error, (figure / "out").exists()) == (2, True, False), error


def test_each_system_refuses_the_others_run(editor_run, run):
    with pytest.raises(jaxnor.InputError, match="not of a recommender"):
        jaxnor.Recommender(editor_run)
    with pytest.raises(jaxnor.InputError, match="not of the Fashion"):
        jaxnor.train("fashionpp", workdir=run)


def test_a_run_that_stopped_in_a_stage_resumes_to_the_same_weights(editor_run, tmp_path):
    """The GAN and the classifier are lost and trained again; the others have checkpoints."""
    run = shutil.copytree(
        editor_run,
        tmp_path / "run",
        ignore=shutil.ignore_patterns("texture", "classifier", "model"),
    )
    support.train_editor(editor_run.parent / "figures", run, {"compute.resident_bytes": 0})
    for name in ("model/weights.safetensors", "metrics.json"):
        assert (run / name).read_bytes() == (editor_run / name).read_bytes()


def test_a_backbone_gives_tokens_and_a_perceptual_gradient(tmp_path):
    changes = {
        "data.parsed_size": 28,
        "texture.perceptual_size": 28,
        "texture.perceptual_blocks": 2,
    }
    changes["backbone.name"] = str(support.write_backbone(tmp_path, "dinov2"))
    backbone = Backbone(configs.override(configs.load("fashionpp"), changes))
    pictures = support.backbone_pictures()
    tokens = backbone.cached_tokens(["a", "b"], lambda at: pictures[at])
    np.testing.assert_array_equal(backbone.cached_tokens(["b"], None), tokens[1:])
    perceive = backbone.perceive()
    assert len(jax.eval_shape(perceive, pictures)) == 2
    gradient = jax.jit(jax.grad(lambda x: perceive(x)[1][..., 0].sum()))
    assert np.abs(gradient(jax.device_put(pictures[:, ::2] / 1.0))).min() > 0

    gan = TextureGan(2, perceive, 8, 2, 2, 2, halvings=1, residuals=0)
    inputs = {"pixels": pictures[:, :16, :16], "labels": np.ones((2, 16, 16), np.uint8)}
    batch = blocks.PhotoBatch(np.arange(2, dtype=np.int32), np.ones(2, np.float32), inputs)
    params = drawn_params(gan)
    gradients = functools.partial(step.gradients, gan)
    loss = jax.jit(lambda *given: gradients(*given)[1]["perceptual"])  # Only this is compiled.
    assert loss(params, batch, jax.random.key(0)) > 0
