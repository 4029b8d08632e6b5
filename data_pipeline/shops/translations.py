"""A shop in several languages exports a product once for each. It is one item."""

from collections.abc import Sequence

from .rows import Row

OTHER_NAMES = "translated_as"  # The cell of an original that lists its translations' names.


def originals(table: Sequence[Row]) -> list[Row]:
    """Without the translations. The English row counts, or else the one that was made first.

    Translations share a group, or a SKU with another language, or a SKU and pictures with another
    id. The original gains their ids and titles, by which orders may name it.
    """
    groups: dict[str, list[Row]] = {}
    for row in table:
        if shared := row.cell("translation_group", "sku"):
            groups.setdefault(shared, []).append(row)
    dropped = set()
    for its in (its for its in groups.values() if len(its) > 1):
        first = min(its, key=_precedence)
        others = [row for row in its if _translates(row, first)]
        dropped |= set(map(id, others))
        names = [x for row in others for x in (f"id:{row.cell('id')}", row.cell("name", "title"))]
        if names:
            first[OTHER_NAMES] = "\n".join(names)
    return [row for row in table if id(row) not in dropped]


def other_names(row: Row) -> list[str]:
    """What an original's translations were called."""
    return row.cell(OTHER_NAMES).splitlines()


def _precedence(row: Row) -> tuple[bool, int, str, str]:
    is_english = row.word("language").partition("_")[0] in ("en", "english")
    return not is_english, len(row.cell("id")), row.cell("id"), row.cell("language")


def _translates(row: Row, first: Row) -> bool:
    if "language" in row or "language" in first:
        return row.word("language") != first.word("language")
    # WooCommerce lets only translations share a SKU.
    is_copy = "regular_price" in row or row.word("type") in ("variable", "variation")
    return (
        is_copy and row.cell("id") != first.cell("id") and row.get("images") == first.get("images")
    )
