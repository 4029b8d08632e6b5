"""From the pictures that an export names to files: in the shop's folder, or else fetched."""

import dataclasses
import functools
import os
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..errors import InputError
from ..files.spelling import on_disk
from . import fetching


@dataclasses.dataclass
class Located:
    """By the export's name for a picture: its file, or the reason why it has none."""

    files: dict[str, Path] = dataclasses.field(default_factory=dict)
    problems: dict[str, str] = dataclasses.field(default_factory=dict)
    local: int = 0
    fetched: int = 0
    kept: int = 0  # From an earlier import.


def locate(names: Collection[str], images: Path | None, store: Path) -> Located:
    """Looks under `images` first, for addresses too, and fetches the rest into `store`."""
    found, urls, paths = Located(), {}, {}
    for name in names:
        try:
            urls[name], paths[name] = _parsed(name)
        except InputError as error:
            found.problems[name] = str(error)
    local = _under(images.resolve(), set(paths.values())) if images else {}
    for name, path in paths.items():
        if path in local:
            found.files[name] = local[path]
            del urls[name]
        elif not urls[name]:
            found.problems[name] = f"not in {images}" if images else "give its folder with --images"
            del urls[name]
    new = {url for url in urls.values() if not fetching.stored_as(url, store).is_file()}
    failed = fetching.fetch(new, store)
    found.local, found.fetched = len(found.files), len(new) - len(failed)
    found.kept = len(set(urls.values()) - new)
    for name, url in urls.items():
        if url in failed:
            found.problems[name] = failed[url]
        else:
            found.files[name] = fetching.stored_as(url, store)
    return found


def _parsed(name: str) -> tuple[str, tuple[str, ...]]:
    """Its address, if it has one, and the parts of its path."""
    url = f"https:{name}" if name.startswith("//") else name
    if "://" not in url:
        url, path = "", name
    else:
        try:
            address = urlsplit(url)
        except ValueError as error:
            raise InputError("not a valid http or https address") from error
        if address.scheme not in ("http", "https"):
            raise InputError("only http and https addresses are fetched")
        path = unquote(address.path)
    parts = tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))
    if ".." in parts and not url:
        raise InputError("its path leads out of the folder of pictures")
    return url, parts


def _under(images: Path, paths: set[tuple[str, ...]]) -> dict[tuple[str, ...], Path]:
    """Each path's longest ending that is a file, unless it is another path's ending as well."""
    claims: dict[str, dict[tuple[str, ...], bool]] = {}
    inside = os.fspath(images).rstrip(os.sep) + os.sep

    @functools.cache
    def folder(*parts: str) -> str:
        """Links are followed once for a folder, however many pictures it has."""
        return os.path.realpath(on_disk(images.joinpath(*parts))).rstrip(os.sep) + os.sep

    def real_file(ending: tuple[str, ...]) -> str | None:
        try:
            file = folder(*ending[:-1]) + ending[-1]
        except ValueError:  # A name that the system cannot spell.
            return None
        file = file if file.isascii() else os.fspath(on_disk(Path(file)))
        # `Path.is_file` raises for an overlong name.
        if not os.path.isfile(file):  # noqa: PTH113
            return None
        return os.path.realpath(file) if os.path.islink(file) else file  # noqa: PTH114

    for parts in filter(None, paths):
        endings = [parts[start:] for start in range(len(parts))][-20:]
        filed = (*parts[-1][:2].lower(), parts[-1])  # Magento files "ab.jpg" under "a/b".
        for ending in (*endings, filed):
            if (file := real_file(ending)) and file.startswith(inside):
                claims.setdefault(file, {})[parts] = ending in (parts, filed)
                break
    return {
        parts: Path(file)
        for file, claimants in claims.items()
        for parts, is_exact in claimants.items()
        if is_exact or len(claimants) == 1
    }
