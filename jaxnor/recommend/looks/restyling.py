"""Which piece of a worn outfit to change, and the items on sale that would do better."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model import lab
from jaxnor.model.colours import LEVELS
from jaxnor.model.interface import Items
from jaxnor.recommend.answers import Rating
from jaxnor.recommend.items.pieces import Piece, arranged
from jaxnor.recommend.reasons import captions, naming
from jaxnor.recommend.search import filters
from jaxnor.recommend.search.ranker import LEAST_GAIN, Query
from jaxnor.recommend.search.retrieval import best
from jaxnor.recommend.search.rules import gender_in
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.search.tilting import BOOST
from jaxnor.recommend.stylist import colours, cuts, matching
from jaxnor.runtime.products import ANY

NEAREST = 2000  # The most items of a kind whose cut is read: those most like the piece.
SHORTLIST = 160
SAMPLE = 256  # Items of a kind, among which a worn piece is ranked.
LOOKALIKES = 6
GOOD_FROM = 0.6  # An outfit is good if each garment beats this share of the shop's.
ABOVE_MOST = 0.7  # A change to a good outfit must beat this share.
# A picture keeps the worn garment's collar and seams, so only the items most like it are offered.
ALIKE_SHARE = 0.3
FEWEST_ALIKE = 24
OTHER_CUT = 3.0  # In merit,
BLACK = 1.0  # as is this. Black goes with anything, and would be most of the advice.
ENOUGH = 2.0  # In standard deviations. A greater gain in score counts little more.
SLEEVES_APART = 0.3
COLOURS_APART = 45.0  # In Lab, a change as large as that to a wholly other cut.
NEW_PATTERN = 0.5  # The same, for a pattern that comes or goes.
MENSWEAR_FROM = 3.3  # See `cuts.menswear`.
_UNTELLING = ("pairing", "finish", "layer", "tonal", "neutral")  # Findings that are no reason.


class Seen(NamedTuple):
    """What a piece's own pixels and outline say. Its tags are stated only where they agree."""

    form: str  # As in `cuts.py`.
    nouns: Sequence[str]  # What it may be called. The first is said if its tags leave doubt.
    colours: Sequence[str]  # The same, in the light that it may be in. None if it is patterned.
    shows: Callable[[np.ndarray], np.ndarray]  # Whether each of some hems can be drawn on it.
    sleeves_show: bool


class _Candidates(NamedTuple):
    """Items of a piece's shape, in the index's order."""

    numbers: np.ndarray
    hems: np.ndarray
    unlike: np.ndarray  # In cut, from 0 to 1.
    usual: np.ndarray  # The outfit's scores with a sample of them,
    own: float  # and with the piece. See `Restyling.rating`.


@dataclasses.dataclass(frozen=True)
class Option:
    """An item to wear in a piece's place, with the outfit's rating then."""

    id: str
    attributes: dict[str, str]
    rating: Rating
    merit: float  # What the model and the stylist see in it, in standard deviations of a score.
    change: float  # From 0 for the same look, to 2 or so for another cut and colour.
    hem: float  # NaN if it is not known.
    has_pattern: bool
    is_better: bool
    traits: np.ndarray  # One row.


class Restyling:
    """One outfit of cut-outs, before one index. A slot is a piece's place among `pieces`.

    Unless `where` says whom items are for, they are from the `department` that the clothes suggest.
    `together` is a cut-out of them all.
    """

    def __init__(
        self,
        search: Search,
        pieces: Sequence[Piece],
        seen: Sequence[Seen],
        together: bytes,
        where: filters.Where | None,
    ) -> None:
        self._search = search
        self._run = run = search.run
        self._text = run.trained.features.text
        self._seen = seen
        self._mask = search.mask(where)
        self._score = run.score(arranged(run.model, pieces))
        is_said = {"gender", "age"} & set(map(folded, filters.by_attribute(where or ())))
        self.department = "" if is_said else self._department(together)
        wearer = {} if is_said else {"age": "adult", "gender": self.department}
        self._pieces = [x._replace(attributes={**x.attributes, **wearer}) for x in pieces]
        self._traits = run.traits.of_pieces(self._pieces)
        for traits, its in zip(self._traits, seen, strict=True):
            _keep_what_is_seen(traits, its)
        self._candidates = functools.cache(self._of_shape)

    def _department(self, together: bytes) -> str:
        """Empty if it cannot be told, or if the shop has no such department."""
        genders = self._search.rules.genders
        if not self._text or (genders == ANY).all():
            return ""
        pixels = self._run.reader.decode(together).pixels
        summary = self._raw(self._run.trained.features.of_pixels(pixels[None]))["summary"]
        is_skirted = any(its.form in ("skirt", "dress") for its in self._seen)
        is_mens = not is_skirted and cuts.menswear(self._text, summary[0]) > MENSWEAR_FROM
        name = "men" if is_mens else "women"
        return name if (genders == gender_in(name)).any() else ""

    def _raw(self, items: Items | Arrays) -> Arrays:
        return self._run.trained.features.raw(items)

    def _rest(self, slot: int) -> list[Piece]:
        return self._pieces[:slot] + self._pieces[slot + 1 :]

    def rating(self, slot: int) -> Rating:
        """The outfit's, to compare with that of an item in this slot.

        A cut-out still flatters other cut-outs a little, so its score is averaged with that of the
        shop's items that look most like it.
        """
        return self._run.rating(self._candidates(slot).own)

    def has_pattern(self, slot: int) -> bool:
        """By its tags."""
        return bool(self._traits["busy"][slot] >= matching.BUSY_FROM)

    def standing(self, slot: int) -> float:
        """The share of the shop's items of its shape that would do worse. A clash halves it."""
        others = np.delete(self._traits, slot)
        clashes = not matching.may_join(others, self._traits[[slot]]).all()
        near = self._candidates(slot)
        return float((near.usual < near.own).mean()) / (1 + clashes)

    def name(self, slot: int) -> str:
        """Such as "black jeans"."""
        return naming.described(self._traits[slot])

    def options(self, slot: int, *, only_better: bool = True) -> list[Option]:
        """Items that raise the score, clash with nothing, and are cut much as the piece is.

        Without `only_better`, they need only score above most.
        """
        search = self._search
        near = self._candidates(slot)
        mask = np.zeros(len(search.index), bool)
        mask[near.numbers] = True if self._mask is None else self._mask[near.numbers]
        query = Query(self._rest(slot), self._pieces[slot].kind, SHORTLIST, mask)
        if (allowed := search.allowed(query)) is not None:
            mask[search.ranker(query.kind).numbers[~allowed]] = False
        on_sale = np.flatnonzero(mask[near.numbers])
        kept = max(FEWEST_ALIKE, round(ALIKE_SHARE * len(on_sale)))
        by_cut = np.argsort(near.unlike[on_sale], stable=True)
        unlike = on_sale[by_cut[kept:]]
        dropped = near.numbers[unlike]
        mask[dropped] = False
        [(numbers, scores)] = search.best([query])
        if not len(numbers):
            return []
        traits = search.traits(numbers)
        if self._seen[slot].form == "skirt":  # A shop may file a denim one under jeans.
            traits["noun"] = "skirt"
        others = np.delete(self._traits, slot)
        suits = matching.may_join(others[:, None], traits).all(axis=0)
        suits &= matching.may_be_offered(self._traits, traits) & (traits["close_up"] < 0.5)
        gains = (scores - near.own) / (near.usual.std() + 1e-6)
        merits = matching.harmony(others[:, None], traits).mean(axis=0)
        merits = merits + ENOUGH * np.tanh(gains / ENOUGH)
        if (weights := search.weights(numbers)) is not None:
            merits += BOOST * weights
        places = np.searchsorted(near.numbers, numbers)
        merits -= OTHER_CUT * near.unlike[places] + BLACK * (traits["colour"] == "black")
        changes = near.unlike[places] + self._other_cloth(slot, numbers, traits)
        least = near.own + LEAST_GAIN
        least = least if only_better else min(least, float(np.quantile(near.usual, ABOVE_MOST)))
        return [
            Option(
                id=search.index.ids[numbers[at]],
                attributes=search.index.attributes_of(numbers[at]),
                rating=self._run.rating(float(scores[at])),
                merit=float(merits[at]),
                change=float(changes[at]),
                hem=float(near.hems[places[at]]),
                has_pattern=bool(matching.has_print(traits[[at]])[0]),
                is_better=bool(scores[at] > near.own),
                traits=traits[[at]],
            )
            for at in np.flatnonzero(suits & (scores > least))
        ]

    def words(
        self, slot: int, option: Option, colour: str, *, is_patterned: bool
    ) -> tuple[str, str] | None:
        """The item's name and the reason for it, from its cloth, which overrules its labels.

        None if that cloth would clash after all.
        """
        traits = np.append(option.traits, np.delete(self._traits, slot))
        item = traits[0]
        labelled, seen = (colours.colour_named(x).family for x in (item["colour"], colour))
        if labelled != seen or not labelled or item["colour"] in colours.FAMILIES:
            item["colour"] = colour
            item["family"] = seen
        if is_patterned and not option.has_pattern:
            item["pattern"] = "patterned"
            item["busy"] = 1
        if not matching.may_join(traits[1:], traits[:1]).all():
            return None
        return naming.described(item), _reason(traits, option.is_better)

    def _of_shape(self, slot: int) -> _Candidates:
        ranker = self._search.ranker(self._pieces[slot].kind)
        numbers, hems, unlike = self._drawable(self._pieces[slot], self._seen[slot])
        peers = numbers if len(numbers) >= FEWEST_ALIKE else ranker.numbers
        nearest = (
            numbers[np.argsort(unlike, stable=True)[:SAMPLE]] if len(numbers) else peers[:SAMPLE]
        )
        changes = self._other_cloth(slot, nearest, self._search.traits(nearest))
        changes += np.sort(unlike)[:SAMPLE] if len(numbers) else 0
        lookalikes = nearest[np.argsort(changes, stable=True)[:LOOKALIKES]]
        sample = peers[:: -(-len(peers) // SAMPLE)]
        usual, alike = (ranker.scores(self._rest(slot), x) for x in (sample, lookalikes))
        return _Candidates(numbers, hems, unlike, usual, (self._score + float(alike.mean())) / 2)

    def _drawable(self, piece: Piece, shape: Seen) -> tuple[np.ndarray, ...]:
        ranker = self._search.ranker(piece.kind)
        likeness = ranker.likeness(piece.features)
        places = np.sort(best(likeness, min(NEAREST, len(likeness))))
        numbers = ranker.numbers[places]
        if not self._text:  # Then only the catalogue's types tell a skirt from trousers.
            nouns = self._search.traits(numbers)["noun"]
            fits = (nouns == "") | ((nouns == "skirt") == (shape.form == "skirt"))
            ranks = np.argsort(np.argsort(-likeness[places])) / len(places)
            return numbers[fits], np.full(fits.sum(), np.nan), ranks[fits]
        worn, sold = (
            cuts.read(self._text, piece.kind, self._raw(x)["summary"])
            for x in (piece.features, self._search.index.items(numbers))
        )
        fits = (sold.form == shape.form) & shape.shows(sold.hem)
        if shape.sleeves_show:
            fits &= np.abs(sold.sleeves - worn.sleeves) < SLEEVES_APART
        unlike = 1 - np.sqrt(sold.chances) @ np.sqrt(worn.chances[0])
        return numbers[fits], sold.hem[fits], unlike[fits]

    def _other_cloth(self, slot: int, numbers: np.ndarray, traits: np.ndarray) -> np.ndarray:
        change = NEW_PATTERN * np.abs(traits["busy"] - self._traits["busy"][slot])
        if not self._text:
            return change
        items = self._pieces[slot].features, self._search.index.items(numbers)
        worn, sold = (_mean_colours(self._raw(x)["colours"]) for x in items)
        return change + np.linalg.norm(sold - worn, axis=1) / COLOURS_APART


def _keep_what_is_seen(traits: np.void, seen: Seen) -> None:
    if traits["noun"] not in seen.nouns:
        traits["noun"] = seen.nouns[0]
    tagged = colours.colour_named(traits["colour"]).family
    agreeing = (x for x in seen.colours if tagged and colours.colour_named(x).family == tagged)
    traits["colour"] = next(agreeing, "")
    if seen.colours or seen.form in ("shoes", "bag"):  # Straps look like stripes.
        traits["pattern"] = ""


def _mean_colours(histograms: np.ndarray) -> np.ndarray:
    """In Lab. See `colours.tally`."""
    cells = np.indices([LEVELS] * 3).reshape(3, -1).T * 255 / (LEVELS - 1)
    return lab.from_rgb((np.square(histograms) @ cells).clip(0, 255))


def _reason(traits: np.ndarray, is_better: bool) -> str:
    """What the stylist finds of the first piece in this company, or else where it does better."""
    for finding in captions.findings(traits):
        if 0 in (*finding.a, *finding.b) and finding.name not in _UNTELLING:
            return captions.worded(captions.WORDINGS[finding.name][0], finding, traits)
    rest = naming.joined([naming.described(x) for x in traits[1:3]])
    return f"That {'goes better' if is_better else 'also goes'} with the {rest}."
