"""Which kinds make a look: how people dress, and what a shop's stylists add to that."""

import collections
import functools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP, USUAL, Kinds, shown_order
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.storage.trained import Trained

SHOES = "shoes"
BODIES = ((TOP, BOTTOM), ("dress",))  # The ways to dress the body.
EXTRAS = (
    ("bag", "jewellery"),
    ("outerwear", "bag", "jewellery"),
    ("outerwear", "bag", "accessory"),
)
STYLED_FROM = 0.8  # Outfits were made as outfits if this share is whole. Of orders, few are.
STYLED = 3  # The most templates that they add to a request.
RARE = 0.15  # One with less than this share of the commonest's count is taken for an accident.

Counts = collections.Counter[str]


class Template(NamedTuple):
    """The kinds to add to some given ones. The `optional` ones come only where they help."""

    needed: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def without(self, kind: str) -> "Template":
        """One that lacks a kind."""
        return Template(*(tuple(x for x in kinds if x != kind) for kinds in self))


def named(kinds: Sequence[str], given: Sequence[str]) -> Template:
    """For a look whose kinds the user chose. They may name the given ones or not."""
    return Template(_shown((Counts(kinds) - Counts(given)).elements()))


class Templates:
    """`kinds` are those of the run's own items."""

    def __init__(self, trained: Trained, kinds: Kinds) -> None:
        self.trained = trained
        self.kinds = kinds
        self._commonest = functools.lru_cache(self._commonest_with)

    @functools.cached_property
    def styled(self) -> collections.Counter[tuple[str, ...]]:
        """How often training has each whole template. Empty for orders and links."""
        rows = self.trained.outfits.tolist()
        counts = collections.Counter(_shown(self.kinds[n] for n in x if n != NONE) for x in rows)
        whole = collections.Counter({x: count for x, count in counts.items() if self._is_whole(x)})
        return whole if whole.total() >= STYLED_FROM * len(rows) else collections.Counter()

    def _is_whole(self, kinds: Collection[str]) -> bool:
        """With a kind of the shop's own, such as a suit, only its stylists can say."""
        return _has_own_kind(kinds) or () in self._essentials(kinds)

    def _essentials(self, given: Collection[str]) -> list[tuple[str, ...]]:
        """Each way to dress the body and the feet, as far as the run's kinds can."""
        known = {*self.kinds.names, *given}
        bodies = [set(body) for body in BODIES if known.issuperset(body)]
        begun = [body for body in bodies if not body.isdisjoint(given)]
        if any(body <= set(given) for body in bodies):
            begun = [set()]
        elif bodies and not begun and not {TOP, BOTTOM}.isdisjoint(given):
            begun = [{TOP, BOTTOM}]  # A dress is no partner for a top.
        feet = known & {SHOES}
        return [_shown((body | feet) - set(given)) for body in begun or bodies or [set()]]

    def around(self, given: Sequence[str], available: Collection[str]) -> list[Template]:
        """Those that complete the given kinds. Only `available` kinds are optional in them."""
        have = Counts(given)
        styled = self._commonest(_shown(given))
        found = [_split(Counts(kinds) - have) for kinds in styled if _has_own_kind(kinds)]
        if not (found and _has_own_kind(given)):
            extras = [*EXTRAS, *(_extras_of(x) for x in styled if not _has_own_kind(x))]
            if not self.styled and _has_own_kind(self.kinds.names):
                extras.append(tuple(x for x in self.kinds.names if x not in USUAL))
            found += [
                Template(needed, _shown((Counts(more) - have).elements()))
                for needed in self._essentials(given)
                for more in extras
            ]
        kept = (x._replace(optional=tuple(k for k in x.optional if k in available)) for x in found)
        return list(dict.fromkeys(kept))

    def _commonest_with(self, given: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Of the stylists' templates that hold the most of the given kinds."""
        have = Counts(given)
        shared = {x: (Counts(x) & have).total() for x in self.styled}
        most = max(shared.values(), default=0)
        best = [(x, count) for x, count in self.styled.most_common() if shared[x] == most]
        if _has_own_kind(have) or most == have.total():
            return [x for x, count in best[:STYLED] if count >= RARE * best[0][1]]
        return []


def _has_own_kind(kinds: Iterable[str]) -> bool:
    return not set(kinds) <= set(USUAL)


def _shown(kinds: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(kinds, key=shown_order))


def _extras_of(kinds: Iterable[str]) -> tuple[str, ...]:
    return tuple(kind for kind in kinds if any(kind in extras for extras in EXTRAS))


def _split(kinds: Counts) -> Template:
    optional = _extras_of(kinds.elements())
    return Template(_shown((kinds - Counts(optional)).elements()), _shown(optional))
