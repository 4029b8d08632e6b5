"""A text file's encoding. Excel saves in the code page of its user's language."""

import functools
import logging
import re

import chardet

from ..errors import InputError
from .packing import Part

# Those that are read, and how much each one's evidence counts. A few accents fit several code pages
# about equally, and then the commonest is the likeliest.
_WEIGHTS = dict.fromkeys(("utf-8", "utf-8-sig", "utf-16", "cp1252"), 1.0)
_WEIGHTS |= {"cp1250": 0.57, "cp1254": 0.57, "cp1251": 0.33, "cp1253": 0.33}
_UTF8_ACCENT = re.compile(rb"\xc3[\x80-\xbf]")

log = logging.getLogger("jaxnor")


@functools.lru_cache(64)
def encoding_of(part: Part) -> str:
    """As `open` takes it."""
    with part.open() as file:
        content = file.read()
    if content.isascii():
        return "utf-8"
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        compat_names=False,
        include_encodings=_WEIGHTS,
    )
    best = max(guesses, key=lambda x: x["confidence"] * _WEIGHTS.get(x["encoding"] or "", 1))
    if not (name := best["encoding"]):
        raise InputError(f"{part} is not text; save it as 'CSV UTF-8'")
    if name.startswith("utf-8"):
        return "utf-8-sig"
    if name.startswith("cp"):
        if name not in ("cp1251", "cp1253") and _UTF8_ACCENT.search(content):
            raise InputError(
                f"{part} is only partly UTF-8, as if two files were joined; export it again"
            )
        log.warning(
            f"{part} is read as Windows-{name[2:]}. If letters look wrong, save it as UTF-8."
        )
    return name
