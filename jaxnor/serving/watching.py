"""Noticing that a stored index has changed."""

import collections
import logging
import threading
from collections.abc import Callable
from pathlib import Path

from jaxnor.storage.index import MANIFEST

POLL_SECONDS = 1.0
LONGEST_WAIT = 30  # In polls, between two tries of an index that cannot be used.

log = logging.getLogger("jaxnor")


class Watcher(threading.Thread):
    """Calls `reopen` when the index's list has changed and then rested, until it succeeds.

    What is being served was opened at the time `opened_ns`, or later. The folder need not exist.
    """

    def __init__(self, folder: Path, opened_ns: int, reopen: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._manifest = folder / MANIFEST
        self._reopen = reopen
        self._stopping = threading.Event()
        self._seen = self._stamp()
        self._served = self._seen if self._seen and self._seen[0] < opened_ns else None
        self._failures = collections.deque[str](maxlen=LONGEST_WAIT - 1)  # Each delays a poll.

    def stop(self) -> None:
        """Waits for an index that is being opened."""
        self._stopping.set()
        self.join()

    def run(self) -> None:
        while not self._stopping.wait(POLL_SECONDS * (1 + len(self._failures))):
            self._poll()

    def _poll(self) -> None:
        if (stamp := self._stamp()) != self._seen:
            self._seen = stamp
            self._failures.clear()
        elif stamp not in (None, self._served):
            try:
                self._reopen()
                self._served = stamp
                self._failures.clear()
            except Exception as error:  # Whatever the files hold, the old index must stay served.
                if str(error) not in self._failures:
                    log.warning("Still serving the earlier index, and will try again: %s", error)
                self._failures.append(str(error))

    def _stamp(self) -> tuple[int, int, int] | None:
        """The time of the list's last change, its inode and its size."""
        try:
            found = self._manifest.stat()
        except OSError:
            return None
        return found.st_ctime_ns, found.st_ino, found.st_size
