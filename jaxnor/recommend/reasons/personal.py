"""The templated sentence that says which piece of a look is there because of the shopper's own."""

import numpy as np

from jaxnor.recommend.reasons import naming


def because_of(chosen: np.void, owned: np.void) -> str:
    """For a piece that the history tipped into a look. Both are rows of `TRAITS`."""
    piece = _are([naming.described(chosen)])
    return naming.as_sentence(f"{piece} here because of your {naming.described(owned)}")


def to_go_with(traits: np.ndarray, is_own: np.ndarray) -> str:
    """For a look from a wardrobe. The sentence before this has described the pieces."""
    if is_own.all():
        return "You have all of it already."
    order = np.argsort(traits["kind"], stable=True)
    own = [naming.noun(traits[at]) for at in order if is_own[at]]
    added = [naming.noun(traits[at]) for at in order if not is_own[at]]
    return naming.as_sentence(f"{_are(added)} here to go with your {naming.joined(own[:3])}")


def _are(names: list[str]) -> str:
    """Such as "the bag is"."""
    is_one = len(names) == 1 and not naming.is_plural(names[0])
    return f"the {naming.joined(names)} {'is' if is_one else 'are'}"
