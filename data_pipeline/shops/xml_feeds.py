"""The items of an RSS or Atom feed, as rows."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import defusedxml
from defusedxml import ElementTree

from ..errors import InputError
from ..files.tables import MAX_BYTES
from .rows import Row

_GOOGLE = "base.google.com"
_RELATION = ("relationship_type", "identifier_type", "identifier")


def is_xml(path: Path) -> bool:
    """By its suffix or, for a feed that was downloaded without one, its first character."""
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    with path.open("rb") as file:
        start = file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n")
    return path.suffix.lower() in (".xml", ".rss", ".atom") or start.startswith(b"<")


def read(path: Path) -> Iterator[Row]:
    """Entities are refused, so a feed can neither read other files nor grow as it is parsed."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB a feed")
    number = 0
    try:
        with path.open("rb") as file:
            for _, element in ElementTree.iterparse(file):
                if _name(element) in ("item", "entry"):
                    number += 1
                    yield Row(_cells(element).items(), f"{path}, item {number}")
                    element.clear()
    except defusedxml.DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which are not read") from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not valid XML: {error}") from error


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _cells(item: Element) -> dict[str, str]:
    """Google's own elements win over the feed format's, such as Atom's `id`."""
    of_format: dict[str, list[str]] = {}
    of_google: dict[str, list[str]] = {}
    for element in item:
        if text := _text(element):
            found = of_google if _GOOGLE in element.tag else of_format
            found.setdefault(_name(element), []).append(text)
    return {name: ", ".join(texts) for name, texts in (of_format | of_google).items()}


def _text(element: Element) -> str:
    if _name(element) == "related_product" and len(element):
        texts = {_name(part): (part.text or "").strip() for part in element}
        return ":".join(texts.get(name, "") for name in _RELATION)
    href = element.get("href", "") if element.get("rel", "alternate") == "alternate" else ""
    return " ".join((element.text or "").split()) or href
