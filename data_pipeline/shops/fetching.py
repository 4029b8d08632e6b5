"""Fetching pictures by http and https, politely."""

import concurrent.futures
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

WORKERS = 16
PER_HOST = 4
SILENCE_SECONDS = 20
PICTURE_SECONDS = 120
RETRIES = 3
BACKOFF_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 60  # A host whose Retry-After asks for more is left alone.
FAILURES_IN_A_ROW = 8  # So is one that fails this often. A missing picture is no failure.
_BUSY = (429, 500, 502, 503, 504)


class _AskedToWaitError(Exception):
    """A Retry-After that is too long to wait for."""


class _Retry(urllib3.Retry):
    def get_retry_after(self, response: urllib3.BaseHTTPResponse) -> float | None:
        seconds = super().get_retry_after(response)
        if seconds and seconds > LONGEST_WAIT_SECONDS:
            response.close()
            raise _AskedToWaitError(f"its host asks for a wait of {seconds:.0f} s")
        return seconds


class _Host:
    """One server's connections, and whether it is still worth asking."""

    def __init__(self) -> None:
        self.turns = threading.Semaphore(PER_HOST)
        self.failures = 0
        self.given_up = ""
        self.session = requests.Session()
        self.session.headers["User-Agent"] = "jaxnor"
        retry = _Retry(
            RETRIES, status_forcelist=_BUSY, backoff_factor=BACKOFF_SECONDS, raise_on_status=False
        )
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))

    def get(self, url: str) -> bytes:
        with self.turns:
            if self.given_up:
                raise InputError(self.given_up)
            try:
                with self.session.get(url, stream=True, timeout=SILENCE_SECONDS) as response:
                    self._count(failed=response.status_code in _BUSY)
                    return _content(response)
            except _AskedToWaitError as error:
                self.given_up = str(error)
                raise InputError(self.given_up) from error
            except ValueError as error:  # Its own address, or one that it redirects to.
                raise InputError("not a valid http or https address") from error
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                self._count(failed=True)
                raise InputError(f"no whole answer ({type(error).__name__})") from error

    def _count(self, *, failed: bool) -> None:
        self.failures = self.failures + 1 if failed else 0
        if self.failures >= FAILURES_IN_A_ROW:
            self.given_up = f"not tried, as its host failed {FAILURES_IN_A_ROW} times in a row"


def _content(response: requests.Response) -> bytes:
    if response.status_code != 200:
        raise InputError(f"HTTP {response.status_code}")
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


def fetch(urls: Collection[str], folder: Path) -> dict[str, str]:
    """Stores each picture whole or not at all. Returns the reason for each that failed."""
    clear_partial(folder)
    by_host: dict[str, list[str]] = {}
    for url in sorted(urls):
        by_host.setdefault(urlsplit(url).netloc, []).append(url)
    hosts = {name: _Host() for name in by_host}

    def store(url: str) -> str:
        try:
            content = hosts[urlsplit(url).netloc].get(url)
            pictures.upright(content)
        except InputError as error:
            return str(error)
        with replacing(stored_as(url, folder)) as scratch:
            scratch.write_bytes(content)
        return ""

    # Hosts take turns, so that one with many pictures does not hold every worker.
    queue = [url for turn in itertools.zip_longest(*by_host.values()) for url in turn if url]
    pool = concurrent.futures.ThreadPoolExecutor(WORKERS)
    try:
        jobs = {url: pool.submit(store, url) for url in queue}
        done = concurrent.futures.as_completed(jobs.values())  # So a slow one stalls no bar.
        for job in tqdm(done, "fetching", len(queue), unit=" pictures", delay=1, miniters=1):
            job.result()
        return {url: problem for url, job in jobs.items() if (problem := job.result())}
    finally:
        for host in hosts.values():
            host.given_up = "interrupted"
        pool.shutdown(cancel_futures=True)
        for host in hosts.values():
            host.session.close()
