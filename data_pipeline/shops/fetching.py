"""Fetching pictures by http and https, politely."""

import concurrent.futures
import contextlib
import hashlib
import itertools
import threading
import time
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import requests
import urllib3
from tqdm import tqdm

from ..errors import InputError, TooLargeError
from ..files import pictures
from ..files.folders import clear_partial, replacing
from ..files.json_files import NotJsonError, read_json, write_json
from . import addresses

WORKERS = 16
PER_HOST = 4
SILENCE_SECONDS = 20
PICTURE_SECONDS = 120
RETRIES = 3
BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60  # A host whose Retry-After asks for more is left alone.
FAILURES_IN_A_ROW = 8  # So is one that fails this often. A missing picture is no failure.
_FORBIDDEN = (
    401,
    403,
)  # A failure, until the host has given a picture: some say it of a dead link.
_CONDITIONS = ".conditions.json"

Conditions = dict[str, str]  # The headers that ask for a picture only if it has changed.


class _TryAgainError(InputError):
    """What may go better after `seconds`."""

    def __init__(self, reason: str, seconds: float = 0) -> None:
        super().__init__(reason)
        self.seconds = seconds


class _Host:
    """One server's connections, and whether it is still worth asking."""

    def __init__(self, url: str, trusted: Collection[str]) -> None:
        self._turns = threading.Semaphore(PER_HOST)
        self._failures = 0
        self._has_answered = False
        self.given_up = ""
        self.session = requests.Session()
        # Once, as reading the environment costs more than a request.
        self._settings = self.session.merge_environment_settings(url, {}, True, None, None)
        self._login = requests.utils.get_netrc_auth(url)
        adapter = addresses.Adapter(trusted)
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, adapter)

    def get(self, url: str, conditions: Conditions) -> tuple[bytes | None, Conditions]:
        """The picture, or None if it has not changed, and the conditions for next time."""
        with self._turns:
            for attempt in itertools.count():
                if self.given_up:
                    break
                try:
                    return self._ask(url, conditions)
                except _TryAgainError as error:
                    if error.seconds > LONGEST_WAIT_SECONDS:
                        self.given_up = f"its host asks for a wait of {error.seconds:.0f} s"
                    elif attempt == RETRIES:
                        self._failed(str(error))
                        raise
                    else:
                        time.sleep(error.seconds or BACKOFF_SECONDS * (2**attempt - 1))
            raise InputError(self.given_up)

    def _ask(self, url: str, conditions: Conditions) -> tuple[bytes | None, Conditions]:
        headers = {"User-Agent": "jaxnor", **conditions}
        try:
            request = requests.Request("GET", url, headers, auth=self._login).prepare()
            with self.session.send(request, timeout=SILENCE_SECONDS, **self._settings) as response:
                status = response.status_code
                if status in (408, 429) or status >= 500:
                    raise _TryAgainError(f"HTTP {status}", _wait(response))
                if status in _FORBIDDEN and not self._has_answered:
                    self._failed(f"HTTP {status}")
                if status != 200 and not (status == 304 and conditions):
                    raise InputError(f"HTTP {status}")
                content = _content(response)
        except ValueError as error:  # Its own address, or one that it redirects to.
            raise InputError("not a valid http or https address") from error
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise _TryAgainError(f"no whole answer ({type(error).__name__})") from error
        self._failures = 0
        self._has_answered = True
        return (content, _conditions(response)) if status == 200 else (None, conditions)

    def _failed(self, reason: str) -> None:
        self._failures += 1
        if self._failures >= FAILURES_IN_A_ROW:
            self.given_up = f"not tried, as its host failed {FAILURES_IN_A_ROW} times ({reason})"


def _wait(response: requests.Response) -> float:
    """Retry-After is a date or whole seconds, but servers send fractions too."""
    asked = response.headers.get("Retry-After", "0")
    with contextlib.suppress(ValueError):
        return max(0.0, float(asked))
    with contextlib.suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().parse_retry_after(asked)
    return 0


def _conditions(response: requests.Response) -> Conditions:
    """A time of change is in whole seconds, so the present second does not identify a file."""
    headers = response.headers
    found = {"If-None-Match": headers.get("ETag", "")}
    if headers.get("Last-Modified") != headers.get("Date"):
        found["If-Modified-Since"] = headers.get("Last-Modified", "")
    return {name: value for name, value in found.items() if value}


def _content(response: requests.Response) -> bytes:
    length = response.headers.get("Content-Length", "")
    content = bytearray()
    deadline = time.monotonic() + PICTURE_SECONDS
    while max(len(content), int(length) if length.isdecimal() else 0) <= pictures.MAX_BYTES:
        if time.monotonic() > deadline:
            raise InputError(f"not whole after {PICTURE_SECONDS} s")
        if not (chunk := response.raw.read1(2**16, decode_content=True)):
            return bytes(content)
        content += chunk
    raise TooLargeError(f"larger than the limit of {pictures.MAX_BYTES // 2**20} MiB a picture")


def stored_as(url: str, folder: Path) -> Path:
    """A picture's file is named by its address, so a rerun finds it."""
    suffix = PurePosixPath(urlsplit(url).path).suffix.lower()
    name = hashlib.sha256(url.encode()).hexdigest()[:24]
    return folder / f"{name}{suffix if suffix in pictures.SUFFIXES else '.jpg'}"


def fetch(
    urls: Collection[str], folder: Path, trusted: Collection[str] = ()
) -> tuple[set[str], dict[str, str]]:
    """Stores each new or changed picture whole. Returns those, and why any other failed.

    A private address is asked only if its host is `trusted`.
    """
    if not urls:
        return set(), {}
    clear_partial(folder)
    known: dict[str, Conditions] = {}
    with contextlib.suppress(FileNotFoundError, NotJsonError):
        known = read_json(folder / _CONDITIONS)
    paths = {url: stored_as(url, folder) for url in urls}
    by_host: dict[tuple[str, str], list[str]] = {}
    for url in sorted(urls, key=lambda url: paths[url].name):  # So dead links are not in a row.
        by_host.setdefault(urlsplit(url)[:2], []).append(url)
    hosts = {name: _Host(its[0], trusted) for name, its in by_host.items()}
    fetched = set()

    def store(url: str) -> str:
        path = paths[url]
        is_stored = path.is_file()
        asked = known.get(path.name, {}) if is_stored else {}
        try:
            content, conditions = hosts[urlsplit(url)[:2]].get(url, asked)
            if content is not None and not (is_stored and content == path.read_bytes()):
                pictures.upright(content)
                with replacing(path) as scratch:
                    scratch.write_bytes(content)
                fetched.add(url)
        except InputError as error:
            return str(error)
        known[path.name] = conditions
        return ""

    # Hosts take turns, so that one with many pictures does not hold every worker.
    queue = [url for turn in itertools.zip_longest(*by_host.values()) for url in turn if url]
    pool = concurrent.futures.ThreadPoolExecutor(min(WORKERS, PER_HOST * len(hosts)))
    try:
        jobs = {url: pool.submit(store, url) for url in queue}
        done = concurrent.futures.as_completed(jobs.values())  # So a slow one stalls no bar.
        for job in tqdm(done, "fetching", len(queue), unit=" pictures", delay=1, miniters=1):
            job.result()
        return fetched, {url: problem for url, job in jobs.items() if (problem := job.result())}
    finally:
        for host in hosts.values():
            host.given_up = "interrupted"
        pool.shutdown(cancel_futures=True)
        for host in hosts.values():
            host.session.close()
        write_json(folder / _CONDITIONS, known)
