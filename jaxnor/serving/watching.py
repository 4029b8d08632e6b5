"""Noticing that a file has changed: an index's list, or the rules."""

import contextlib
import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

POLL_SECONDS = 0.2
LONGEST_WAIT = 150  # In polls, between two tries of a file that cannot be used.

Stamp = list[tuple[int, int, int]]  # Of each file that is there: its last change, inode and size.

log = logging.getLogger("jaxnor")


class Watcher(threading.Thread):
    """Calls `reopen` when a file has changed, come or gone, and then rested, until it succeeds.

    It may be at any of the `paths`. What is served was read at the time `opened_ns`, or later.
    """

    def __init__(
        self, what: str, paths: Sequence[Path], opened_ns: int, reopen: Callable[[], None]
    ) -> None:
        super().__init__(daemon=True)
        self._what = what
        self._paths = paths
        self._reopen = reopen
        self._stopping = threading.Event()
        self._seen = self._stamp()
        self._served = [stamp for stamp in self._seen if stamp[0] < opened_ns]
        self._failure = ""
        self._tries = 0
        self._skipped = 0  # Polls that are still to pass before the next try.

    @property
    def is_behind(self) -> bool:
        """Whether the file as it is now could not be used."""
        return bool(self._failure)

    def stop(self) -> None:
        """Waits for what is being opened."""
        self._stopping.set()
        self.join()

    def run(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            self._poll()

    def _poll(self) -> None:
        if (stamp := self._stamp()) != self._seen:
            self._seen = stamp
            self._tries = 0
            self._skipped = 0
        elif self._skipped:
            self._skipped -= 1
        elif stamp != self._served or self._failure:
            try:
                self._reopen()
                self._served = stamp
                self._failure = ""
            except Exception as error:  # Whatever the file holds, the old one must stay served.
                if repr(error) != self._failure:
                    message = "Still serving the earlier %s, and will try again: %s"
                    log.warning(message, self._what, error)
                self._failure = repr(error)
                self._tries += 1
                self._skipped = min(5 * self._tries, LONGEST_WAIT)

    def _stamp(self) -> Stamp:
        stamp = []
        for path in self._paths:
            with contextlib.suppress(OSError):
                found = path.stat()
                stamp.append((found.st_ctime_ns, found.st_ino, found.st_size))
        return stamp
