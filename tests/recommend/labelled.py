"""Pieces that the stylist knows by their labels alone."""

import types

from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.stylist.traits import TraitReader


def piece(words, **attributes):
    """From such as "top: red striped shirt". The pattern may be left out."""
    kind, rest = words.split(": ")
    colour, *others = rest.split()
    pattern = others.pop(0) if others[0] in ("striped", "checked") else "plain"
    labels = {"colour": colour, "pattern": pattern, "type": " ".join(others)}
    return Piece(words, kind, None, labels | attributes)


def traits_of(*pieces, **attributes):
    reader = TraitReader(types.SimpleNamespace(tagger_of=lambda _: None))
    return reader.of_pieces([piece(words, **attributes) for words in pieces])
