"""Decoding pictures the way a viewer shows them."""

import hashlib
import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps
from tqdm import tqdm

from .errors import InputError, TooLargeError

MAX_BYTES = 64 * 2**20
MAX_PIXELS = 64_000_000
THUMBNAIL_SIDE = 192
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF")
SUFFIXES = frozenset(".jpg .jpeg .png .webp .avif .gif .bmp .tif .tiff".split())

# Pillow warns only above MAX_PIXELS, where `decode` refuses the picture anyway.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_bytes(path: Path) -> bytes:
    """The file's content, unless it is past the size limit."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise TooLargeError(f"larger than the limit of {MAX_BYTES // 2**20} MiB a picture")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from error


def content_hash(content: bytes) -> str:
    """What identifies a picture in stores, caches and runs."""
    return hashlib.sha256(content).hexdigest()[:32]


def read_again(path: Path, digest: str) -> bytes:
    """A file that was hashed earlier. What is made of it will be stored under that hash."""
    content = path.read_bytes()
    if content_hash(content) != digest:
        raise OSError(f"{path} changed while it was being read; run the command again")
    return content


def upright(content: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """A picture in its file's own mode, turned as its EXIF data says."""
    too_large = f"larger than the limit of {max_pixels // 10**6} megapixels"
    if not content:
        raise InputError("an empty file")
    try:
        picture: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if picture.width * picture.height > max_pixels:
            raise TooLargeError(too_large)
        picture.load()
        return ImageOps.exif_transpose(picture)
    except Image.DecompressionBombError as error:
        raise TooLargeError(too_large) from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"not a picture ({', '.join(FORMATS)} are read)") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"a damaged picture ({error})") from error


def decode(content: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """An upright RGB picture, with white behind whatever was transparent."""
    picture = upright(content, max_pixels)
    if picture.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def to_pixels(picture: Image.Image, size: int) -> UInt8[np.ndarray, "size size 3"]:
    """The resize rule: the whole picture, stretched to a square with a bicubic filter."""
    return np.asarray(picture.resize((size, size), Image.Resampling.BICUBIC))


def thumbnail(picture: Image.Image) -> bytes:
    """A small JPEG in the picture's own proportions."""
    small = picture.copy()
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    buffer = io.BytesIO()
    small.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def hash_files(paths: Sequence[Path]) -> tuple[dict[int, str], dict[int, str]]:
    """By position: the hash of each file that can be read, and the reason for each that cannot."""
    hashes, problems = {}, {}
    for number, path in enumerate(tqdm(paths, "reading", unit=" files", delay=2)):
        try:
            hashes[number] = content_hash(read_bytes(path))
        except InputError as error:
            problems[number] = str(error)
    return hashes, problems
