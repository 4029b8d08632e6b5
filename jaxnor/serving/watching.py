"""Noticing that a file has changed: an index's list, or the rules."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

POLL_SECONDS = 0.2
LONGEST_WAIT = 150  # In polls, between two tries of a file that cannot be used.

Stamp = tuple[int, int, int] | None  # The time of a file's last change, its inode and its size.

log = logging.getLogger("jaxnor")


class Watcher(threading.Thread):
    """Calls `reopen` when a file has changed, come or gone, and then rested, until it succeeds.

    `find` says where the file is. What is being served was read at the time `opened_ns`, or later.
    """

    def __init__(
        self, what: str, find: Callable[[], Path], opened_ns: int, reopen: Callable[[], None]
    ) -> None:
        super().__init__(daemon=True)
        self._what = what
        self._find = find
        self._reopen = reopen
        self._stopping = threading.Event()
        self._seen = self._stamp()
        self._served = self._seen if self._seen and self._seen[0] < opened_ns else None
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
        try:
            found = self._find().stat()
        except Exception:  # If that is a fault, reopening says so.
            return None
        return found.st_ctime_ns, found.st_ino, found.st_size
