import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from jaxnor import InputError
from jaxnor.data_pipeline import colours, pictures
from tests.support import picture_bytes


def png_claiming(width, height):
    """A valid header with next to no data behind it."""
    content = bytearray(picture_bytes())
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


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


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    picture = pictures.decode(picture_bytes(size=(40, 20), kind="JPEG", exif=exif))
    assert picture.size == Image.open(io.BytesIO(pictures.thumbnail(picture))).size == (20, 40)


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
