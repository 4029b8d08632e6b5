"""What a sentence calls a garment: its colour and type, and never a warehouse title."""

from collections.abc import Sequence

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import USUAL

# Where the type is not known.
_BY_KIND = {"outerwear": "outer layer", "bottom": "bottoms"}
_SAID_AS = {
    "tank": "tank top",
    "bra": "bra top",
    "duffle": "duffle bag",
    "tote": "tote bag",
    "polo": "polo shirt",
    "headband": "hair accessory",  # An import gives this type to clips and scrunchies too.
}


def noun(traits: np.void, otherwise: str = "piece") -> str:
    """Its type or else its kind. `otherwise` is for a kind of the shop's own."""
    kind = USUAL[traits["kind"]] if traits["kind"] >= 0 else otherwise
    return _SAID_AS.get(traits["noun"], traits["noun"]) or _BY_KIND.get(kind, kind)


def described(traits: np.void, otherwise: str = "piece") -> str:
    """Such as "red skirt" or "striped shirt". One colour would not do a pattern justice."""
    has_pattern = traits["pattern"] not in ("", "plain")
    adjective = traits["pattern"] if has_pattern else traits["colour"]
    return f"{adjective} {noun(traits, otherwise)}".lstrip()


def is_plural(name: str) -> bool:
    """As "jeans" is, and "dress" is not."""
    return name.endswith("s") and not name.endswith("ss")


def indefinite(name: str) -> str:
    """ "a bag", "an orange bag" or "boots"."""
    if is_plural(name) or name.endswith("jewellery"):
        return name
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def joined(names: Sequence[str]) -> str:
    """ "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def as_sentence(text: str) -> str:
    """With a capital and a full stop."""
    return f"{text[0].upper()}{text[1:]}."
