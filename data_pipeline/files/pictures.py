"""Decoding pictures the way a viewer shows them."""

import functools
import hashlib
import io
import struct
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from ..errors import InputError, TooLargeError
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
_ROUNDING = 4  # Of 255. The many profiles that describe sRGB differ from each other by less.
_DAMAGE = (OSError, ValueError, TypeError, SyntaxError, EOFError, RuntimeError, struct.error)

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
    """What identifies a picture in stores, caches and indexes."""
    return hashlib.sha256(content).hexdigest()[:32]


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


def upright(content: bytes, max_pixels: int = MAX_PIXELS, least_side: int = 0) -> Image.Image:
    """A picture in its file's own mode, turned as its EXIF data says.

    With `least_side`, a JPEG is decoded at a half, a quarter or an eighth if that leaves so much.
    """
    if not content:
        raise InputError("an empty file")
    formats = _with_heif() if content[4:8] == b"ftyp" else FORMATS
    try:
        picture = Image.open(io.BytesIO(content), formats=formats)
        wanted = (least_side, least_side) if least_side else picture.size
        if max_pixels < picture.width * picture.height:
            width, height = (max(1, side // JPEG_REDUCTION) for side in picture.size)
            wanted = min(wanted[0], width), min(wanted[1], height)
        if wanted != picture.size and picture.width * picture.height <= MAX_JPEG_PIXELS:
            picture.draft(None, wanted)  # Other formats ignore this.
        if picture.width * picture.height > max_pixels:
            raise Image.DecompressionBombError
        picture.load()
        picture.getexif()  # Read and then dropped, since Pillow fails to write odd tags back.
        picture.info = {name: x for name, x in picture.info.items() if "exif" not in str(name)}
        ImageOps.exif_transpose(picture, in_place=True)
    except Image.DecompressionBombError as error:
        limit = f"{max_pixels // 10**6} megapixels (200 for a JPEG photo)"
        raise TooLargeError(f"larger than the limit of {limit}") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"not a picture ({', '.join(FORMATS)} and HEIC are read)") from error
    except _DAMAGE as error:
        raise InputError(f"a damaged picture ({str(error).strip()})") from error
    return picture


def decode(content: bytes, max_pixels: int = MAX_PIXELS, least_side: int = 0) -> Image.Image:
    """An `upright` sRGB picture, with white behind whatever was transparent."""
    picture = upright(content, max_pixels, least_side)
    profile = picture.info.get("icc_profile")
    to_srgb = _to_srgb(profile, picture.mode) if isinstance(profile, bytes) else None
    if picture.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    if to_srgb:
        return to_srgb.apply(picture.convert(to_srgb.input_mode))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


@functools.lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for an ICC profile that is sRGB's, is damaged, or is for other channels."""
    if mode != "CMYK":
        mode = "L" if Image.getmodebase(mode) == "L" else "RGB"
    srgb = ImageCms.createProfile("sRGB")
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), srgb, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    levels = np.arange(0, 256, 15, dtype=np.uint8)
    grid = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    probe = Image.fromarray(grid).convert(mode)
    shift = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(shift).max() > _ROUNDING else None


def to_pixels(picture: Image.Image, size: int) -> UInt8[np.ndarray, "size size 3"]:
    """The resize rule: the whole picture, stretched to a square with a bicubic filter."""
    return np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC))


def thumbnail(picture: Image.Image, side: int = THUMBNAIL_SIDE) -> bytes:
    """A small JPEG in the picture's own proportions."""
    scale = min(1, side / max(picture.size))
    width, height = (max(1, round(scale * length)) for length in picture.size)
    buffer = io.BytesIO()
    picture.resize((width, height), reducing_gap=2).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


BLANK = thumbnail(Image.new("RGB", (8, 8), "gainsboro"))  # For an item that has no picture.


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
        picture = decode(content, least_side=max(self.size, THUMBNAIL_SIDE) * self.reduced)
        return Decoded(content_hash(content), to_pixels(picture, self.size), thumbnail(picture))
