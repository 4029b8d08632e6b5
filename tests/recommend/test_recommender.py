import csv
import io
import json
import shutil

import numpy as np
import pytest

import jaxnor
from jaxnor.scoring import scorer
from tests import equations, support
from tests.support import cli

BOTTOMS = [f"bottom-{n:04d}" for n in range(120)]


@pytest.fixture(scope="module")
def recommender(run):
    return jaxnor.Recommender(run)


def test_the_score_is_the_logit_difference_of_equation_12(recommender, wardrobe):
    from jaxnor.data_pipeline.files import pictures

    loaded, pair = recommender.run, ("top-0003", "bottom-0007")
    pixels = [
        pictures.to_pixels(pictures.decode((wardrobe / f"images/{x}.jpg").read_bytes()), 16)
        for x in pair
    ]
    params = loaded.trained.params
    v_t, v_b, _ = equations.represent(params, 8, pixels, [loaded.items.numbers[x] for x in pair])
    no, yes = equations.match_probabilities(params["matcher"], v_t, v_b)
    [score] = recommender.score([pair])
    assert (score.dtype, score) == (np.float32, pytest.approx(np.log(yes / no), abs=0.02))


def test_recommend_ranks_as_score_does_in_a_moved_run(recommender, run, tmp_path, capsys):
    moved = shutil.copytree(run, tmp_path / "moved", ignore=shutil.ignore_patterns("checkpoints"))
    status, out, _ = cli(
        capsys, "recommend", "--workdir", moved, "--top", "top-0001", "--k", 5, "--json"
    )
    found, scores = json.loads(out), recommender.score([("top-0001", name) for name in BOTTOMS])
    assert status == 0
    assert [each["id"] for each in found] == [BOTTOMS[n] for n in np.argsort(-scores)[:5]]
    assert [each["score"] for each in found] == pytest.approx(np.sort(scores)[::-1][:5], abs=1e-4)
    assert all(list(each) == ["id", "score", "comment"] and each["comment"] for each in found)


@pytest.mark.parametrize(("limit", "most"), [("MOST_LISTED", 100), ("MOST_PAIRS", 250)])
def test_ten_lists_in_small_pieces_are_each_scored_once(recommender, monkeypatch, limit, most):
    monkeypatch.setattr(scorer, limit, most)
    loaded, rng = recommender.run, np.random.default_rng(0)
    tops, bottoms = (np.flatnonzero(loaded.items.kinds.are(kind)) for kind in ("top", "bottom"))
    lengths = rng.integers(1, 60, size=10)
    starts, listed = np.cumsum([0, *lengths]), rng.choice(tops, lengths.sum())
    found = loaded.scorer.lists(loaded.items.items, bottoms[:10], starts, listed, False)
    expected = loaded.scorer.match(
        loaded.items.items(listed), loaded.items.items(bottoms[:10].repeat(lengths))
    )
    np.testing.assert_allclose(found, expected.score, atol=1e-4)


def test_a_new_photo_against_a_folder_of_three_bottoms(run, wardrobe, tmp_path, capsys):
    (tmp_path / "photo.png").write_bytes(support.picture_bytes())
    (tmp_path / "mine").mkdir()
    for name in "abc":
        shutil.copy(
            wardrobe / f"images/bottom-000{'abc'.index(name)}.jpg",
            tmp_path / "mine" / f"{name}.JPG",
        )
    (tmp_path / "mine" / "notes.txt").write_text("Not a picture.")
    command = [
        "recommend",
        "--workdir",
        run,
        "--top",
        tmp_path / "photo.png",
        "--among",
        tmp_path / "mine",
        "--json",
    ]
    found = json.loads(cli(capsys, *command)[1])
    assert sorted(each["id"] for each in found if each["comment"]) == ["a", "b", "c"]
    assert found == sorted(found, key=lambda each: -each["score"])
    (tmp_path / "mine" / "d.jpg").write_bytes(b"")
    status, _, err = cli(capsys, *command)
    assert (status, "d.jpg (id d): an empty file" in err) == (2, True)


def test_latent_factors_need_the_same_id_and_picture(recommender, wardrobe, tmp_path):
    own = recommender.run.items
    top, bottom = (
        own.ids[int(np.argmax(own.kinds.are("top")))],
        own.ids[0],
    )  # Both have training pairs.
    content = (wardrobe / f"images/{top}.jpg").read_bytes()
    as_photo, trained = (
        recommender.explain(content, bottom).score,
        recommender.score([(top, bottom)])[0],
    )
    assert abs(as_photo - trained) > 0.01
    other = support.copy_catalogue(wardrobe, tmp_path / "other")
    with (other / "items.csv").open("a") as file:
        file.write(f"twin,top,images/{top}.jpg\n")
    assert recommender.score([(top, bottom), ("twin", bottom)], data=other) == pytest.approx(
        [trained, as_photo], abs=1e-3
    )
    (other / f"images/{top}.jpg").write_bytes(content + b"\0")
    assert recommender.score([(top, bottom)], data=other) == pytest.approx([as_photo], abs=1e-3)
    assert not own.items(np.arange(recommender.run.trained.model.spec.items, len(own))).vector.any()


def test_score_keeps_the_row_order_and_names_bad_lines(recommender, run, tmp_path, capsys):
    pairs = [("top-0009", "bottom-0001"), ("top-0002", "bottom-0005"), ("top-0009", "bottom-0001")]
    path = tmp_path / "pairs.csv"
    path.write_text("Note;Bottom;Top\n" + "".join(f"x;{bottom};{top}\n" for top, bottom in pairs))
    rows = list(
        csv.DictReader(
            io.StringIO(cli(capsys, "score", "--workdir", run, "--pairs", path, "--comments")[1])
        )
    )
    assert [(row["top"], row["bottom"]) for row in rows] == pairs
    assert [np.float32(row["score"]) for row in rows] == list(recommender.score(pairs))
    assert all(row["comment"] for row in rows)
    path.write_text("top,bottom\n")
    assert cli(capsys, "score", "--workdir", run, "--pairs", path)[:2] == (0, "top,bottom,score\n")
    path.write_text("top,bottom\ntop-0001,bottom-0001\ntop-0001,nothing")
    status, out, err = cli(capsys, "score", "--workdir", run, "--pairs", path)
    assert (status, out, "line 3: no item has the id 'nothing'" in err) == (2, "", True)


def test_filters_keep_only_matching_items(recommender):
    index = recommender.search.index
    found = recommender.recommend(
        bottom="bottom-0001",
        k=500,
        where={"Colour": ["RED", "blue"], "pattern": "plain"},
        comments=False,
    )
    wanted = {
        name
        for n, name in enumerate(index.ids)
        if index.kinds[n] == "top"
        and index.attributes_of(n)["colour"] in ("red", "blue")
        and index.attributes_of(n)["pattern"] == "plain"
    }
    assert {each.id for each in found} == wanted != set()
    assert recommender.recommend(top="top-0001", where={"colour": "plaid"}) == []


def test_a_poor_match_is_marked_and_not_praised(plus_run):
    recommender = jaxnor.Recommender(plus_run)
    best, *_, worst = recommender.recommend(top="top-0001", k=120)
    assert not best.comment.startswith("Poor")
    assert worst.comment.startswith("Poor match: ")
    assert len(worst.comment.split()) <= 9
    found = recommender.explain("top-0001", worst.id)
    assert (found.poor, found.probability < 0.25) == (True, True)
    np.testing.assert_allclose(found.mutual_attention.sum(axis=(1, 2)), 1, atol=1e-5)
    np.testing.assert_allclose(
        found.word_attention.sum(axis=(1, 2, 3)), [1] * len(found.words), atol=1e-5
    )


def test_the_swap_dial_runs_from_most_alike_to_best(recommender):
    top = "top-0001"
    bottom = recommender.recommend(top=top, k=120, comments=False)[-1].id
    swaps = [recommender.swap(top, bottom, change=change) for change in (0, 0.3, 0.6, 1)]
    after = [swap.score_after for swap in swaps]
    assert swaps[0].score_before < after[0]
    assert after == sorted(after)
    assert swaps[0].likeness_rank < swaps[-1].likeness_rank
    best = [
        recommender.recommend(k=1, comments=False, **query)[0].score
        for query in ({"top": top}, {"bottom": bottom})
    ]
    assert after[-1] == pytest.approx(max(best), abs=1e-4)
    changed = (swaps[1].id, bottom) if swaps[1].replace == "top" else (top, swaps[1].id)
    assert recommender.score([changed])[0] == pytest.approx(after[1], abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["recommend", "--top", "nothing"], "neither an item's id nor a picture file"),
        (["recommend", "--top", "bottom-0001"], "is a bottom, not a top"),
        (["recommend", "--top", __file__], "not a picture"),
        (["recommend", "--top", "top-0001", "--k", "0"], "at least 1"),
        (["recommend", "--top", "top-0001", "--where", "size=9"], "no attribute 'size'"),
        (["swap", "--top", "top-0001", "--bottom", "bottom-0001", "--change", "2"], "from 0 to 1"),
        (["export", "--out", "top.xlsx"], ".csv or .parquet"),
        (["evaluate", "--workdir", "absent"], "is not a run"),
    ],
)
def test_bad_requests_get_one_error(run, capsys, arguments, message):
    status, out, err = cli(capsys, arguments[0], "--workdir", run, *arguments[1:])
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True), err
