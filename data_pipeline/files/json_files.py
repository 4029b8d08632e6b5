"""JSON records, and the version check of every stored format."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from .folders import replacing


class NotJsonError(InputError):
    """A file that cannot be parsed."""


def read_json(path: Path) -> Any:
    """A JSON file's content."""
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise NotJsonError(f"{path} is not valid JSON: {error}") from error


def write_json(path: Path, content: Any) -> None:
    """Replaces a JSON file in one step."""
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")


def read_versioned(path: Path, what: str, version: int) -> dict[str, Any]:
    """The JSON record of a stored format, unless it is absent or from a later release."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}")
    record = read_json(path)
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        raise InputError(f"{path.parent} is not {what}: {path.name} has no format version")
    if record["format_version"] > version:
        raise InputError(f"{path} has format {record['format_version']}; upgrade jaxnor to open it")
    return record
