"""A catalogue's pictures, each decoded once, for a model that trains on pixels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8

from ..files import pictures
from .example_store import Example, ExampleStore, Fields


class PictureStore(ExampleStore):
    """The pixels and a thumbnail of each file, by the hash of its content."""

    def __init__(self, files: dict[str, Path], size: int, cache_dir: Path) -> None:
        def decode(digest: str) -> Example:
            _, pixels, thumbnail = pictures.Resize(size)(pictures.read_again(files[digest], digest))
            return {"pixels": pixels, "thumbnail": thumbnail}

        fields: Fields = {"pixels": (size, size, 3), "thumbnail": None}
        super().__init__(files, fields, decode, cache_dir, str(size))
        self.size = size

    def pixels(self, hashes: Sequence[str]) -> UInt8[np.ndarray, "picture size size 3"]:
        """The pictures with these hashes."""
        return np.stack(self.column("pixels", hashes))

    def thumbnails(self, hashes: Sequence[str]) -> list[bytes]:
        """Their thumbnails, as JPEG files."""
        return self.column("thumbnail", hashes)
