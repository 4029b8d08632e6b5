"""Decoding pictures the way a viewer shows them."""

import contextlib
import functools
import hashlib
import io
import struct
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import ExifTags, Image, PngImagePlugin
from tqdm import tqdm

from ..errors import InputError, TooLargeError
from . import profiles
from .spelling import on_disk

MAX_BYTES = 128 * 2**20
MAX_PIXELS = 64_000_000  # That are decoded. A larger JPEG is decoded at a fraction of its size.
MAX_JPEG_PIXELS = 202_000_000  # A "200-megapixel" sensor has up to 16,384 x 12,288.
JPEG_REDUCTION = 4
THUMBNAIL_SIDE = 192
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .avif .heic .heif .hif .gif .bmp .tif .tiff".split()
)
# Ends the hash of a picture whose colours are converted. Under its plain hash, an older cache or
# index holds them unconverted.
CONVERTED = "+icc"
_DAMAGE = (OSError, ValueError, TypeError, SyntaxError, EOFError, RuntimeError, struct.error)
# By EXIF orientation. `ImageOps.exif_transpose` also rewrites the tags, and fails on odd ones.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# Pillow warns only above MAX_PIXELS, where `upright` reduces the picture or refuses it. It refuses
# at twice its own limit, and a PNG with over 1 MiB of metadata, which photo editors write.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_JPEG_PIXELS // 2)
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 32 * 2**20)


def read_bytes(path: Path) -> bytes:
    """The file's content, unless it is past the size limit."""
    path = on_disk(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLargeError(f"larger than the limit of {MAX_BYTES // 2**20} MiB a picture")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from error
    except ValueError as error:  # A name that the system cannot spell.
        raise InputError(f"cannot be read ({error})") from error


def content_hash(content: bytes) -> str:
    """What identifies a picture's pixels in stores, caches and indexes."""
    with contextlib.suppress(InputError), _opened(content) as picture:
        return _hash(content, picture)
    return _hash(content, None)


def _hash(content: bytes, picture: Image.Image | None) -> str:
    is_converted = picture is not None and profiles.to_srgb(picture) is not None
    return hashlib.sha256(content).hexdigest()[:32] + CONVERTED * is_converted


def file_hash(digest: str) -> str:
    """The part of a `content_hash`, or of several joined, that identifies the file to a run."""
    return digest.replace(CONVERTED, "")


def read_again(path: Path, digest: str) -> bytes:
    """A file that was hashed earlier. What is made of it will be stored under that hash."""
    content = on_disk(path).read_bytes()
    if content_hash(content) != digest:
        raise OSError(f"{path} changed while it was being read; run the command again")
    return content


@functools.cache
def _with_heif() -> tuple[str, ...]:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return (*FORMATS, "HEIF")


def _too_large(max_pixels: int) -> TooLargeError:
    return TooLargeError(
        f"larger than the limit of {max_pixels // 10**6} megapixels (200 for a JPEG photo)"
    )


@contextlib.contextmanager
def _opened(content: bytes, max_pixels: int = MAX_PIXELS) -> Iterator[Image.Image]:
    """A picture with only its header read. Pillow's errors inside become `InputError`."""
    if not content:
        raise InputError("an empty file")
    formats = _with_heif() if content[4:8] == b"ftyp" else FORMATS
    try:
        yield Image.open(io.BytesIO(content), formats=formats)
    except Image.DecompressionBombError as error:
        raise _too_large(max_pixels) from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"not a picture ({', '.join(FORMATS)} and HEIC are read)") from error
    except _DAMAGE as error:
        raise InputError(f"a damaged picture ({str(error).strip()})") from error


def upright(content: bytes, max_pixels: int = MAX_PIXELS, least_side: int = 0) -> Image.Image:
    """A picture in its file's own mode, turned as its EXIF data says.

    With `least_side`, a JPEG is decoded at a half, a quarter or an eighth if that leaves so much.
    """
    with _opened(content, max_pixels) as picture:
        wanted = (least_side, least_side) if least_side else picture.size
        if max_pixels < picture.width * picture.height:
            width, height = (max(1, side // JPEG_REDUCTION) for side in picture.size)
            wanted = min(wanted[0], width), min(wanted[1], height)
        if wanted != picture.size and picture.width * picture.height <= MAX_JPEG_PIXELS:
            picture.draft(None, wanted)  # Other formats ignore this.
        if picture.width * picture.height > max_pixels:
            raise _too_large(max_pixels)
        picture.load()
        turn = _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
        return picture if turn is None else picture.transpose(turn)


def decode(content: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """An upright sRGB picture, with white behind whatever was transparent."""
    return _in_srgb(upright(content, max_pixels))


def _in_srgb(picture: Image.Image) -> Image.Image:
    to_srgb = profiles.to_srgb(picture)
    if picture.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    if to_srgb:
        return to_srgb.apply(picture.convert(to_srgb.input_mode))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def to_pixels(picture: Image.Image, size: int) -> UInt8[np.ndarray, "size size 3"]:
    """The resize rule: the whole picture, stretched to a square with a bicubic filter."""
    return np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC))


def thumbnail(picture: Image.Image, side: int = THUMBNAIL_SIDE) -> bytes:
    """A small JPEG in the picture's own proportions."""
    return _shrunk(picture.copy(), side)


def _shrunk(picture: Image.Image, side: int) -> bytes:
    picture.thumbnail((side, side))
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


class Decoded(NamedTuple):
    """What is made of a file. The hash is its `content_hash`."""

    hash: str
    pixels: UInt8[np.ndarray, "size size 3"]
    thumbnail: bytes


class Resize(NamedTuple):
    """How files become pixels. A `reduced` JPEG is decoded no larger than it has to be."""

    size: int
    reduced: bool = False

    def __call__(self, content: bytes) -> Decoded:
        """All from one decoding."""
        stored = upright(content, least_side=max(self.size, THUMBNAIL_SIDE) * self.reduced)
        picture = _in_srgb(stored)
        digest, pixels = _hash(content, stored), to_pixels(picture, self.size)
        return Decoded(digest, pixels, _shrunk(picture, THUMBNAIL_SIDE))


def hash_files(paths: Sequence[Path]) -> tuple[dict[int, str], dict[int, str]]:
    """By position: the hash of each file that can be read, and the reason for each that cannot."""
    hashes, problems = {}, {}
    for number, path in enumerate(tqdm(paths, "reading", unit=" files", delay=2)):
        try:
            hashes[number] = content_hash(read_bytes(path))
        except InputError as error:
            problems[number] = str(error)
    return hashes, problems
