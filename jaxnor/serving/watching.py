"""Noticing that a stored index has changed."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jaxnor.storage.index import MANIFEST

POLL_SECONDS = 1.0
LONGEST_WAIT = 30  # In polls, between two tries of an index that cannot be used.

log = logging.getLogger("jaxnor")


class _Stamp(NamedTuple):
    changed_ns: int
    inode: int
    size: int


class Watcher(threading.Thread):
    """Calls `reopen` when the index's list has changed and then rested, until it succeeds.

    What is being served was opened at the time `opened_ns`, or later. The folder need not exist.
    """

    def __init__(self, folder: Path, opened_ns: int, reopen: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._folder, self._reopen, self._stopping = folder, reopen, threading.Event()
        self._seen = self._stamp()
        self._served = self._seen if self._seen and self._seen.changed_ns < opened_ns else None
        self._failures, self._complaint = 0, ""

    def stop(self) -> None:
        """Waits for an index that is being opened."""
        self._stopping.set()
        self.join()

    def run(self) -> None:
        while not self._stopping.wait(POLL_SECONDS * min(1 + self._failures, LONGEST_WAIT)):
            self._poll()

    def _poll(self) -> None:
        before, self._seen = self._seen, self._stamp()
        if self._seen != before:
            self._failures, self._complaint = 0, ""
        elif self._seen not in (None, self._served):
            try:
                self._reopen()
                self._served, self._failures = self._seen, 0
            except Exception as error:  # Whatever the files hold, the old index must stay served.
                self._failures += 1
                if (complaint := f"{error}") != self._complaint:
                    log.warning("Still serving the earlier index, and will try again: %s", error)
                self._complaint = complaint

    def _stamp(self) -> _Stamp | None:
        try:
            found = (self._folder / MANIFEST).stat()
        except OSError:
            return None
        return _Stamp(found.st_ctime_ns, found.st_ino, found.st_size)
