"""Thumbnails by hash. They wait in the cache until an index has them, and are then read from it."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from .feature_cache import KEY, FeatureCache, keys_of

COLUMN = "thumbnail"


class Thumbnails(FeatureCache):
    """An index's segment has the same two columns, so a link to one serves as a cache's file."""

    columns = (KEY, COLUMN)

    def __init__(self, cache_dir: Path | None) -> None:
        super().__init__(cache_dir, "thumbnails")

    def hand_over(self, segments: Iterable[Path]) -> None:
        """Links to these segments, and drops the cache's own copies of what they hold."""
        if not (self.folder and self._writable):
            return
        links = {self.folder / path.name: path.resolve() for path in segments}
        earlier = {path: keys_of(part) for path, part in self._files.items() if path not in links}
        for link, segment in links.items():
            with contextlib.suppress(OSError):  # It is there, or this file system has no links.
                link.symlink_to(segment)
        self.refresh()
        held = {key for link in links.keys() & self._files for key in keys_of(self._files[link])}
        for path, keys in earlier.items():
            rest = [key for key in keys if key not in held]
            if rest and (len(rest) == len(keys) or path.is_symlink()):
                continue
            if rest:
                self.add(rest, self.get(rest))
            path.unlink(missing_ok=True)
