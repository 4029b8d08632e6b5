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
    """By the export's name for a picture: its file, and what went wrong."""

    files: dict[str, Path] = dataclasses.field(default_factory=dict)
    problems: dict[str, str] = dataclasses.field(default_factory=dict)
    counts: dict[str, int] = dataclasses.field(default_factory=dict)  # By where files came from.


def locate(
    names: Collection[str], images: Path | None, store: Path, trusted: Collection[str] = ()
) -> Located:
    """Looks under `images` first, for addresses too, and fetches the rest into `store`.

    A picture that was fetched earlier has both a file and a problem if its host now fails.
    """
    found = Located()
    urls = {}
    paths = {}
    for name in names:
        try:
            urls[name], paths[name] = _parsed(name)
        except InputError as error:
            found.problems[name] = str(error)
    local = _under(images.resolve(), set(paths.values())) if images else {}
    found.files = {name: local[path] for name, path in paths.items() if path in local}
    remote = {url for name, url in urls.items() if url and name not in found.files}
    new = {url for url in remote if not fetching.stored_as(url, store).is_file()}
    fetched, failed = fetching.fetch(remote, store, trusted)
    found.counts[f"in {images}"] = len(found.files)
    found.counts |= {"fetched": len(fetched), "fetched earlier": len(remote - new - fetched)}
    failed[""] = f"not in {images}" if images else "give its folder with --images"  # No address.
    for name in urls.keys() - found.files:
        if urls[name] in failed:
            found.problems[name] = failed[urls[name]]
        if urls[name] and (urls[name] not in failed or urls[name] not in new):
            found.files[name] = fetching.stored_as(urls[name], store)
    return found


def _parsed(name: str) -> tuple[str, tuple[str, ...]]:
    """Its address, if it has one, and the parts of its path."""
    url = f"https:{name}" if name.startswith("//") else name
    if "://" not in url:
        if ".." in (parts := _parts(name)):
            raise InputError("its path leads out of the folder of pictures")
        return "", parts
    try:
        address = urlsplit(url)
    except ValueError as error:
        raise InputError("not a valid http or https address") from error
    if address.scheme not in ("http", "https"):
        raise InputError("only http and https addresses are fetched")
    return url, _parts(unquote(address.path))


def _parts(path: str) -> tuple[str, ...]:
    return tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))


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
