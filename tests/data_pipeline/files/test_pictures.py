import hashlib
import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from jaxnor import InputError
from jaxnor.data_pipeline.catalogue import items
from jaxnor.data_pipeline.files import pictures
from jaxnor.model import colours
from tests.support import (
    heic_bytes,
    large_jpeg,
    picture_bytes,
    png_claiming,
    warnings_logged,
)

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
RED_FOR_BLUE = SRGB.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        (picture_bytes((0, 255, 255, 0), mode="CMYK", kind="JPEG"), (255, 0, 0)),
        (picture_bytes(90, mode="L", kind="JPEG"), (90, 90, 90)),
        (picture_bytes((0, 0, 0, 0), mode="RGBA"), (255, 255, 255)),
        (picture_bytes((0, 0), mode="LA"), (255, 255, 255)),
        (picture_bytes(0, mode="P", transparency=0), (255, 255, 255)),
        (picture_bytes(128 * 256, mode="I;16"), (128, 128, 128)),
        (picture_bytes("blue", kind="WEBP", lossless=True), (0, 0, 255)),
    ],
    ids=["cmyk", "grey", "transparent", "grey and alpha", "palette", "16 bits", "webp"],
)
def test_pictures_look_as_in_a_viewer(content, colour):
    pixels = pictures.to_pixels(pictures.decode(content), 8)
    assert pixels.shape == (8, 8, 3)
    np.testing.assert_allclose(pixels[4, 4], colour, atol=2)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "shown"),
    list(enumerate(["ab/cd", "ba/dc", "dc/ba", "cd/ab", "ac/bd", "ca/db", "db/ca", "bd/ac"], 1)),
)
def test_exif_orientation_is_applied(kind, orientation, shown):
    """The file's quarters are `ab/cd`, each of its own grey."""
    stored = Image.fromarray(np.uint8([[0, 80], [160, 240]]).repeat(16, 0).repeat(32, 1))
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored.save(buffer := io.BytesIO(), kind, exif=exif)
    picture = pictures.decode(buffer.getvalue())
    assert picture.size == ((64, 32) if orientation < 5 else (32, 64))
    small = Image.open(io.BytesIO(pictures.thumbnail(picture, 32)))
    assert small.size == (picture.width // 2, picture.height // 2)
    for each in (picture, small):
        quarters = np.asarray(each.resize((2, 2), Image.Resampling.BOX))[..., 0]
        assert "/".join("".join("abcd"[round(x / 80)] for x in row) for row in quarters) == shown


def test_a_heic_photo_is_read_upright():
    picture = pictures.decode(heic_bytes())
    assert picture.size == (32, 64)
    np.testing.assert_allclose(np.asarray(picture)[[8, 56], 16], [(255, 0, 0), (0, 0, 255)], atol=8)
    converted = pictures.decode(heic_bytes(icc_profile=RED_FOR_BLUE))
    np.testing.assert_allclose(converted.getpixel((16, 8)), (0, 0, 255), atol=8)
    with pytest.raises(InputError):
        pictures.decode(heic_bytes()[:-80])


@pytest.mark.filterwarnings("ignore")
def test_a_200_megapixel_jpeg_is_decoded_at_a_quarter_of_its_sides():
    content = large_jpeg((16_320, 12_240))
    picture = pictures.decode(content)
    assert (picture.size, picture.getpixel((9, 9))) == ((4080, 3060), (90, 90, 90))
    larger = content.replace(struct.pack(">HH", 12_240, 16_320), struct.pack(">HH", 14_000, 16_320))
    with pytest.raises(InputError, match="200 for a JPEG"):
        pictures.decode(larger)


def test_an_editors_long_metadata_and_a_cameras_odd_tags_are_no_damage():
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "history " * 2**18, zip=True)
    assert pictures.decode(picture_bytes(pnginfo=notes)).size == (20, 20)
    turned, resolution_as_text = (0x0112, 3, 1, b"\6"), (0x011A, 2, 3, b"72")
    tags = b"".join(struct.pack("<HHI4s", *tag) for tag in (turned, resolution_as_text))
    exif = b"Exif\0\0II*\0\x08\0\0\0\2\0" + tags + bytes(4)
    assert pictures.decode(picture_bytes(size=(40, 20), kind="JPEG", exif=exif)).size == (20, 40)


@pytest.mark.parametrize(
    ("kind", "mode"), [("PNG", "RGB"), ("PNG", "RGBA"), ("JPEG", "RGB"), ("TIFF", "RGB")]
)
def test_a_colour_profile_is_applied(kind, mode):
    content = picture_bytes((200, 30, 40), mode=mode, kind=kind, icc_profile=RED_FOR_BLUE)
    np.testing.assert_allclose(pictures.decode(content).getpixel((5, 5)), (40, 30, 200), atol=2)
    assert pictures.Resize(4)(content).hash == hashlib.sha256(content).hexdigest()[:32]
    np.testing.assert_allclose(pictures.Resize(4)(content).pixels[2, 2], (40, 30, 200), atol=2)


@pytest.mark.parametrize("profile", [SRGB, SRGB[:200]], ids=["sRGB", "damaged"])
def test_other_pictures_keep_their_pixels(profile):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype="u1")
    Image.fromarray(noise).save(buffer := io.BytesIO(), "PNG", icc_profile=profile)
    np.testing.assert_array_equal(pictures.decode(buffer.getvalue()), noise)


def test_a_folder_scan_counts_what_it_leaves_out(tmp_path):
    (folder := tmp_path / "phone").mkdir()
    for name in ("IMG_1.jfif", "IMG_2.HEIC", "IMG_2.MOV", "IMG_3.DNG", ".DS_Store", "Thumbs.db"):
        (folder / name).touch()
    (folder / "linked").symlink_to(tmp_path)
    with warnings_logged() as said:
        assert items.read_folder(folder, "top").ids == ["IMG_1", "IMG_2"]
    assert said.getvalue().endswith(": 3.\n  IMG_2.MOV\n  IMG_3.DNG\n  linked/\n")


@pytest.mark.parametrize("side", [8100, 22_400])
def test_a_huge_picture_is_refused_from_its_header(side):
    with pytest.raises(InputError, match="limit of 64 megapixels"):
        pictures.decode(png_claiming(side, side))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_decodes_or_is_bad_input(kind):
    rng, whole, refused = np.random.default_rng(0), picture_bytes(kind=kind), 0
    for _ in range(150):
        content = np.frombuffer(whole, np.uint8).copy()[
            : rng.integers(len(whole) // 2, 2 * len(whole))
        ]
        content[rng.integers(min(len(content), 200), size=3)] = rng.integers(256, size=3)
        try:
            assert pictures.decode(content.tobytes(), 10**6).mode == "RGB"
        except InputError:
            refused += 1
    assert refused


def test_the_histogram_sees_the_garment_and_not_the_backdrop():
    shots = np.stack([np.full((56, 56, 3), grey, np.uint8) for grey in (255, 225)])
    shots[:, 10:40, 10:40] = (255, 0, 0)
    for shot in shots:
        assert colours.histogram(shot).reshape(6, 6, 6)[5, 0, 0] == pytest.approx(1)
    assert colours.histogram(np.full((56, 56, 3), 255, np.uint8))[-1] == pytest.approx(1)
