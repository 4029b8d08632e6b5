import csv
import json

import pytest

from jaxnor import InputError
from jaxnor.data_pipeline.catalogue.items import read_items
from jaxnor.data_pipeline.catalogue.reading import LEFT_OUT
from jaxnor.jobs import tagging
from jaxnor.pretrained.tagging import KINDS, Tags
from tests import support, toy_text


def by_brightness(_):
    """A tagger for which a white picture has no garment, and any other is a red top."""

    def tag(raw, among):
        shirt = Tags(among[0], 0.9, "red", 0.8, "shirt", 0.7, "plain", 0.6)
        return [Tags(None, 1.0) if x[-1] > 0.9 else shirt for x in raw["colours"]]

    return tag


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return str(toy_text.write(tmp_path_factory.mktemp("toy")))


@pytest.fixture
def run_import(toy, tmp_path, monkeypatch):
    """Adds photos of plain colours, imports the folder, and gives the rows by id."""
    monkeypatch.setattr(tagging, "Tagger", by_brightness)

    def run(photos=()):
        for name, colour in dict(photos).items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(support.picture_bytes(colour) if colour else b"<html>")
        tagging.import_photos(tmp_path / "in", tmp_path / "out", toy)
        return {row["id"]: row for row in table(tmp_path / "out" / "items.csv")}

    return run


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_folder_becomes_a_catalogue_and_the_rest_is_listed(run_import, tmp_path):
    photos = {"a.png": "red", "a.jpg": "blue", "My Things/Jeans/=b.png": "navy", "=c.png": "pink"}
    rows = run_import(photos | {"copy.png": "red", "wall.png": "white", "page.png": None})
    kinds = {name: row["kind"] for name, row in rows.items()}
    assert kinds == {"a": "top", "a-2": "top", "My Things/Jeans/=b": "bottom", "'=c": "top"}
    assert list(rows["a"].values())[2:] == "../in/a.jpg 0.90 red 0.80 shirt 0.70 plain 0.60".split()
    assert all(path.is_file() for path in read_items(tmp_path / "out").paths)
    reasons = [row["reason"][:13] for row in table(tmp_path / "out" / LEFT_OUT)]
    assert reasons == ["a copy of a.p", "not a picture", "it shows no g"]


def test_a_rerun_keeps_corrections_and_follows_moved_photos(run_import, tmp_path):
    run_import({"a.png": "red", "b.png": "blue", "c.png": "navy"})
    edited = "id;kind;image;price\nmine;bottom;../in/a.png;20\nb;top;../in/b.png;5\n"
    (tmp_path / "out" / "items.csv").write_text(edited)
    (tmp_path / "in" / "a.png").rename(tmp_path / "in" / "moved.png")
    (tmp_path / "in" / "b.png").unlink()
    rows = run_import({"d.png": "green"})
    assert list(rows) == ["mine", "d"]
    assert list(rows["mine"].values())[:4] == ["mine", "bottom", "../in/moved.png", "20"]
    assert run_import({"b.png": "blue"})["b"]["price"] == "5"
    assert list(run_import()) == ["mine", "d", "b"]


def test_a_deleted_row_stays_out_if_its_stored_hash_has_a_suffix(run_import, tmp_path):
    run_import({"a.png": "red", "b.png": "blue"})
    record = json.loads((path := tmp_path / "out" / "photos.json").read_text())
    record["hashes"] = {cell: f"{digest}+icc" for cell, digest in record["hashes"].items()}
    path.write_text(json.dumps(record))
    (tmp_path / "out" / "items.csv").write_text("id,kind,image\nb,top,../in/b.png\n")
    assert list(run_import()) == ["b"]


def test_a_folder_without_garments_is_refused_and_nothing_is_written(run_import, tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        run_import()
    with pytest.raises(InputError, match=r"wall\.png: it shows no garment"):
        run_import({"wall.png": "white"})
    assert not (tmp_path / "out").exists()


def test_kinds_come_through_the_text_tower(toy, backbone, tmp_path):
    (tmp_path / "a.png").write_bytes(support.picture_bytes())
    missing, sight = tagging.sights_of([tmp_path / "none.png", tmp_path / "a.png"], toy)
    assert missing is None
    assert sight.chances.keys() <= {*KINDS, "other"}
    assert sum(sight.chances.values()) == pytest.approx(1, abs=0.01)
    with pytest.raises(InputError, match="text tower"):
        tagging.sights_of([tmp_path / "a.png"], str(backbone))


def test_a_doubtful_kind_is_told_again_from_all_tokens(toy, tmp_path, monkeypatch):
    asked = []

    def tag(raw, among):
        """At first it is sure of the red picture alone."""
        asked.append(raw["summary"])
        if len(asked) > 1:
            return [Tags("bag", 0.5)] * len(raw["summary"])
        return [Tags("top", 0.9 if x[180] > 0.9 else 0.7) for x in raw["colours"]]

    monkeypatch.setattr(tagging, "Tagger", lambda _: tag)
    paths = [tmp_path / "red.png", tmp_path / "blue.png"]
    for path in paths:
        path.write_bytes(support.picture_bytes(path.stem))
    assert [x.kind for x in tagging._tagged(paths, [None] * 2, toy, True)] == ["top", "bag"]
    tagging._tagged(paths[1:], [None], toy, False)
    merged, again, plain = asked
    assert again.tolist() == plain.tolist() != merged[1:].tolist()
