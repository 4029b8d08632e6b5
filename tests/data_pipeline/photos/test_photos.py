"""Outfit photos and masks: label sets, layouts, splits and framing."""

import io

import numpy as np
import pytest
import scipy.io
from PIL import Image

from jaxnor import InputError
from jaxnor.data_pipeline.demo import figures
from jaxnor.data_pipeline.photos import labels, layouts, photo_set
from jaxnor.data_pipeline.photos.framing import Frame, parser_views
from jaxnor.data_pipeline.photos.labels import ATR, CCP

SPEC = photo_set.PhotoSpec(height=16, width=8, parsed_size=16)


def saved(values, kind="PNG", mode=None):
    buffer = io.BytesIO()
    if kind == "MAT":
        scipy.io.savemat(buffer, {"groundtruth": values}, do_compression=True)
    else:
        Image.fromarray(values).convert(mode).save(buffer, kind)
    return buffer.getvalue()


def ccp_person():
    """Hair, face, a blazer, a hand, jeans and boots, from the top down."""
    return np.repeat(np.array([0, 19, 41, 4, 41, 25, 7], np.uint8), 8)[:, None].repeat(12, axis=1)


@pytest.mark.parametrize(
    ("kind", "mode"), [("MAT", None), ("PNG", "L"), ("PNG", "P"), ("PNG", "RGB"), ("TIFF", "I")]
)
def test_ccp_values_become_labels_and_only_skin_by_the_hair_is_the_face(kind, mode):
    found = labels.read_mask(saved(ccp_person(), kind, mode), CCP, (12, 56))
    names = [CCP.labels[n] for n in found[::8, 0]]
    assert names == ["background", "hair", "face", "top", "skin", "pants", "shoes"]


@pytest.mark.parametrize(
    ("content", "scheme", "cause"),
    [
        (
            saved(np.full((56, 12), 255, np.uint8)),
            ATR,
            "label 255; it must use ATR's labels, 0 to 17",
        ),
        (saved(ccp_person()), ATR, "label 19, 25, 41"),
        (saved(ccp_person() % 18), CCP, "another label scheme"),
        (saved(ccp_person()[1:]), CCP, "12 x 55 pixels for a photo of 12 x 56"),
        (saved(ccp_person() + 0.5, "MAT"), CCP, "label 0.5|41.5"),
        (saved(np.dstack([ccp_person(), *[ccp_person() * 0] * 2])), CCP, "in colours"),
        (saved(ccp_person(), "JPEG"), CCP, "save the mask as a PNG"),
        (saved(ccp_person(), "MAT")[:150], CCP, "MATLAB file"),
        (saved(np.zeros((6000, 6000), np.uint8), "MAT"), CCP, "25 megapixels"),
    ],
    ids=range(9),
)
def test_a_bad_mask_is_refused_with_its_cause(content, scheme, cause):
    with pytest.raises(InputError, match=cause):
        labels.read_mask(content, scheme, (12, 56))


def test_ccp_is_split_by_number_and_copies_stay_together():
    names = ["0001", "0750", "0751", "0800", "0801", "0900"]
    assert layouts.split(CCP, names, list("abcdea")) == [0, 0, 1, 1, 2, 0]


def test_other_photos_are_split_by_content_whatever_their_order():
    hashes = [f"{n:02}" for n in range(40)]
    places = layouts.split(ATR, hashes, hashes)
    assert [places.count(split) for split in range(3)] == [32, 4, 4]
    assert layouts.split(ATR, hashes, hashes[::-1]) == places[::-1]


def test_the_ccp_layout_is_read(tmp_path, cache):
    for place in layouts.LAYOUTS[CCP]:
        (tmp_path / place).mkdir(parents=True)
    for n in range(745, 805):
        Image.new("L", (12, 56), 3 * (n - 745)).save(tmp_path / f"photos/{n:04}.JPG")
        (tmp_path / f"annotations/pixel-level/{n:04}.mat").write_bytes(saved(ccp_person(), "MAT"))
    Image.new("L", (12, 56)).save(tmp_path / "photos/1005.jpg")  # CCP has photos without masks.
    blank = saved(0 * ccp_person(), "MAT")  # And one whose mask is blank.
    (tmp_path / "annotations/pixel-level/0746.mat").write_bytes(blank)
    found = photo_set.prepare(tmp_path, SPEC, cache)
    assert [len(numbers) for numbers in found.splits.values()] == [5, 50, 4]
    assert labels.worn(*found.column("labels", [0])).tolist() == [True, False, True, False]


def test_unusable_files_are_named_together_or_skipped(tmp_path, cache):
    figures.write(tmp_path / "data", 16)
    (tmp_path / "data/JPEGImages/figure-0003.jpg").write_bytes(b"<html>")
    Image.new("L", figures.SIZE, 255).save(tmp_path / "data/SegmentationClassAug/figure-0007.png")
    with pytest.raises(InputError, match=r"(?s)0003.*not a picture.*0007.*label 255"):
        photo_set.prepare(tmp_path / "data", SPEC, cache)
    found = photo_set.prepare(tmp_path / "data", photo_set.PhotoSpec(16, 8, 16, True), cache)
    assert (len(found.keys), len(found.skipped)) == (14, 2)
    with pytest.raises(InputError, match="JPEGImages/ with SegmentationClassAug/"):
        photo_set.prepare(tmp_path, SPEC, cache)


@pytest.mark.parametrize("seed", range(5))
def test_a_frame_holds_its_region_and_lays_it_back(seed):
    rng = np.random.default_rng(seed)
    inside = np.zeros((60, 50), bool)
    top, left = rng.integers(20, size=2)
    inside[top : top + rng.integers(8, 40), left : left + rng.integers(8, 30)] = True
    frame = Frame.around(inside, 0.5)
    shape = frame.height, frame.width
    assert abs(shape[0] - 2 * shape[1]) <= 1
    window = frame.crop(inside.astype(np.uint8), shape)
    np.testing.assert_array_equal(frame.restore(window[..., None], inside.shape)[..., 0], inside)


@pytest.mark.parametrize(("start", "expected"), [(20, labels.DRESS), (45, labels.SKIRT)])
def test_a_dress_that_starts_below_the_waist_is_a_skirt(start, expected):
    person = np.pad(np.full((100, 10), labels.TOP, np.uint8), 200)
    person[200 + start : 280, 200:210] = labels.DRESS
    assert np.unique(labels.with_true_skirts(person)).tolist() == [0, labels.TOP, expected]


def test_each_photo_gives_the_parser_a_close_up_and_a_mirrored_view(tmp_path):
    figures.write(tmp_path / "data", 12)
    spec = photo_set.PhotoSpec(16, 8, 48, close_up_width=24)
    photos = photo_set.prepare(tmp_path / "data", spec, tmp_path / "cache")
    photo, mask = photos.whole(3)
    first, second = photos.views("scene", np.array([6, 7]))
    np.testing.assert_array_equal(first, Frame.of_person(mask, (48, 24)).crop(photo, (48, 24)))
    assert second.shape == first.shape
    mask[:, mask.shape[1] // 2 :] = np.where(mask[:, mask.shape[1] // 2 :], labels.HAT, 0)
    views = parser_views(photo, mask, spec)["scene_labels"]
    sides = [np.nonzero(x == labels.HAT)[1].mean() for x in views]
    assert sides[0] > 11.5 > sides[1]
