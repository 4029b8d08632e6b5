"""The one way to ask a finished run. The command line and the server call it too."""

import contextlib
import copy
import logging
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.embeddings import Embeddings
from jaxnor.data_pipeline.catalogue.items import read_folder
from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP, known_kind
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.folders import is_unused, local_path
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.data_pipeline.shops import sheets
from jaxnor.model.interface import Items, OutfitModel, stacked, take
from jaxnor.recommend import answers
from jaxnor.recommend.items.lookup import Given, Item, Lookup, Rows, listed
from jaxnor.recommend.items.pieces import Piece, order_for
from jaxnor.recommend.looks.completion import Brief, looks_for
from jaxnor.recommend.looks.shopping import best_purchase
from jaxnor.recommend.looks.swaps import smallest_swap
from jaxnor.recommend.looks.templates import Templates
from jaxnor.recommend.looks.wardrobe import MOST_PIECES, looks_around, looks_from, wearable
from jaxnor.recommend.reasons.explainer import Explainer
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search import merchandising
from jaxnor.recommend.search.filters import Where
from jaxnor.recommend.search.history import Names, numbers_of
from jaxnor.recommend.search.ranker import RERANKED, Query
from jaxnor.recommend.search.ranking import scores_of
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.search.words import TextQuery
from jaxnor.recommend.stock import embedding, exporting
from jaxnor.recommend.stock.browsing import Browser
from jaxnor.recommend.stock.partners import PartnerSearch
from jaxnor.recommend.stock.sync import Changes, sync
from jaxnor.recommend.storefront import static
from jaxnor.recommend.storefront.showcase import SHOWN, Showcase, showcase
from jaxnor.storage import rulebook
from jaxnor.storage.index import Index, OtherWeightsError, open_stored
from jaxnor.storage.rulebook import Rulebook
from jaxnor.storage.run_folder import RunFolder

Data = str | Path | None  # Another catalogue, in which ids are looked up.

log = logging.getLogger("jaxnor")


class Recommender:
    """Completes, scores and explains outfits with a finished run. For one thread at a time.

    Args:
        workdir: The run folder.
        index: An index made by `jaxnor index`. By default the run's live one, or else its items.
        rerank: How many retrieved items mutual attention re-ranks; 0 scores every item.
        model: The class, if the run trained a model of your own.
        serving: Take no text for a path, and compute in shapes that do not depend on the request.
    """

    def __init__(
        self,
        workdir: str | Path,
        *,
        index: str | Path | None = None,
        rerank: int = RERANKED,
        model: type[OutfitModel] | None = None,
        serving: bool = False,
    ) -> None:
        if rerank < 0:
            raise InputError("the number to re-rank cannot be negative")
        shop = RunFolder(workdir)
        folder = shop.live_index if index is None else local_path(index)
        run = LoadedRun(workdir, model, name=shop.model_of(folder), fixed_shapes=serving)
        self._load(run, folder, rerank, opens_files=not serving)
        self.rulebook = Rulebook()
        if index is None and is_unused(folder):
            self._use(run.items)
        else:
            self._open()
        self._read_rules()

    @classmethod
    def of(cls, run: LoadedRun, index: Index) -> "Recommender":
        """Over a run that is loaded already. It takes no paths, and knows no `rules.toml`."""
        made = cls.__new__(cls)
        made._load(run, run.shop.live_index, RERANKED, opens_files=False)
        made.rulebook = Rulebook()
        return made._use(index)

    def reopened(self) -> "Recommender":
        """A copy that searches the stored index as it is now, with the model that is now live."""
        return copy.copy(self)._open()

    def with_rules(self) -> "Recommender":
        """A copy that heeds `rules.toml` as it is now."""
        return copy.copy(self)._read_rules()

    def _read_rules(self) -> "Recommender":
        book = rulebook.read(self.run.shop)
        reach = merchandising.reach(book, self.search.index)
        # A look's items leave the shop in time, which is no mistake.
        if idle := [x.place for x, counts in reach.items() if x.sort != "look" and 0 in counts]:
            log.warning("These rules in %s match no item:%s", book.path, listing(idle))
        self.rulebook = book
        return self._search_with(self.search)

    def _search_with(self, search: Search) -> "Recommender":
        self.search = search.under(self.rulebook)
        self.browser = Browser(self.search)
        return self

    def _load(self, run: LoadedRun, folder: Path, rerank: int, *, opens_files: bool) -> None:
        self.run = run
        self.index_folder = folder
        self.templates = Templates(run.trained, run.items.kinds)
        self.explainer = Explainer(run)
        self._rerank = rerank
        self._opens_files = opens_files

    def _open(self) -> "Recommender":
        """A live index that a kill has left behind its model follows it now."""
        folder = self.index_folder
        run = self.run.latest(folder)
        try:
            index = open_stored(folder, run.trained.digest)
        except OtherWeightsError:
            if folder != run.shop.live_index:
                raise
            sync(run, folder, Changes())
            run = run.latest(folder)
            index = open_stored(folder, run.trained.digest)
        if run is not self.run:
            self._load(run, folder, self._rerank, opens_files=self._opens_files)
        return self._use(index)

    def _use(self, index: Index) -> "Recommender":
        self.lookup = Lookup(self.run.reader, [index, self.run.items], self._opens_files)
        return self._search_with(Search(self.run, index, self._rerank))

    @property
    def comment_source(self) -> str:
        """What the comments were learned from: "catalogue", "templates" or "none"."""
        return self.run.record["data"]["comments"]

    @property
    def kinds(self) -> list[str]:
        """The kinds of item that the run knows."""
        return list(self.run.kinds)

    @property
    def photo_kinds(self) -> list[str]:
        """Those that a given photo may be of."""
        return list(self.run.reader.kinds)

    def thumbnail(self, item: str) -> bytes:
        """A small JPEG of an item that is searched, by its id or SKU."""
        index, number = self.browser.locate(item)
        return index.thumbnail(number)

    def embed(self, items: Given | None = None, *, data: Data = None) -> Embeddings:
        """The features of some items, or of all that are searched, or of those in `data`."""
        return embedding.embedded_items(self.lookup, self.index_folder, items, data)

    # Finding items.

    def complete(
        self,
        items: Given,
        *,
        kind: str | None = None,
        k: int = 10,
        where: Where | None = None,
        text: str | None = None,
        kinds: str | Sequence[str] | None = None,
        budget: float | None = None,
        draw: int = 0,
        history: Names = (),
    ) -> list[answers.Completion] | answers.Looks:
        """Whole looks around the given items or, with a `kind`, its best items for them.

        Args:
            items: Ids, SKUs or photos. If they cannot be one outfit, each look has some of them.
            kind: The one kind to find.
            k: The most looks, or items, to give.
            where: Filters on what is added.
            text: Words that tilt it: "for a summer wedding".
            kinds: Those that each look is to have.
            budget: The most that a look may cost, with the given items.
            draw: 1 gives the next `k` looks, 2 those after them, and so on.
            history: The ids or SKUs that the shopper has bought, the oldest first.
        """
        brief = Brief(kinds, budget, draw)
        if kind is None:
            asked = self._query(self.lookup.pieces(items)[0], "", k, where, text)
            asked = self.search.for_shopper(asked, history)
            return looks_around(self.search, self.templates, asked, brief)
        if brief != Brief():
            raise InputError("kinds, a budget and a draw are for whole looks, so give no kind")
        return self.answer([self.completion_query(items, kind, k, where, text, history)])[0]

    def rank(self, ids: Names, *, items: Given = (), history: Names = ()) -> list[float | None]:
        """Each candidate's score beside any given items, or None for one that is not in the shop.

        One that is in the history, or that the stock or the rules keep out, scores below the rest.
        """
        numbers = numbers_of(self.search.index, ids, "a list to rank")
        given = self.lookup.pieces(items)[0] if listed(items) else []
        asked = Query(given, "", 1, history=self.search.keys.history(history))
        known = np.array([number for number in numbers if number != NONE], int)
        scores = iter(scores_of(self.search, asked, known).tolist() if len(known) else ())
        return [None if number == NONE else next(scores) for number in numbers]

    def wardrobe(
        self, items: Given, *, k: int = 10, where: Where | None = None, history: Names = ()
    ) -> answers.Wardrobe:
        """Up to `k` looks from someone's own pieces, and the one thing to buy that adds most.

        `where` filters what comes from the shop. Unknown ids, and the likes of socks, are skipped.
        """
        known, skipped = self.lookup.known_pieces(items, MOST_PIECES)
        pieces = wearable(self.search, known)
        owned = frozenset(piece.id for piece in pieces)
        skipped += [piece.id for piece in known if piece.id not in owned]
        asked = self.search.for_shopper(self._query(pieces, "", k, where, None), history)
        if not pieces:
            return answers.Wardrobe([], None, skipped)
        looks = looks_from(self.search, self.templates, asked, Brief(extras=False, owned=owned))
        return answers.Wardrobe(looks, best_purchase(self.search, self.templates, asked), skipped)

    def showcase(self, sku: str, *, k: int = SHOWN, **options: Any) -> Showcase:
        """All that a product page shows for an id, a SKU or a product. `options` are `complete`'s.

        One that the shop does not have gets no looks.
        """
        index = self.search.index
        if (number := index.named.get(sku)) is None:
            return showcase(self.search, "", lambda _: [], k)

        def make(count: int) -> answers.Looks:
            return cast(answers.Looks, self.complete(index.ids[number], k=count, **options))

        return showcase(self.search, index.ids[number], make, k)

    def recommend(
        self,
        *,
        top: Item | None = None,
        bottom: Item | None = None,
        k: int = 10,
        among: str | Path | None = None,
        where: Where | None = None,
        comments: bool = True,
        text: str | None = None,
    ) -> list[answers.Recommendation]:
        """The `k` best bottoms for a top, or tops for a bottom.

        `among` is a catalogue or a folder of pictures to choose from.
        """
        asked = self
        if among is not None:
            given, _, wanted = _sides(top, bottom)
            table = read_folder(local_path(among), known_kind(wanted, self.kinds), self.kinds)
            itself = table.named.get(given) if isinstance(given, str) else None
            kept = [n for n in range(len(table)) if table.kinds[n] == wanted or n == itself]
            asked = copy.copy(self)._use(self.run.reader.index(table.select(kept)))
            asked.lookup = self.lookup.with_index(asked.search.index)
        return asked.answer([asked.partner_query(top, bottom, k, where, text, comments)])[0]

    def similar(
        self, item: Item, *, kind: str | None = None, k: int = 10, where: Where | None = None
    ) -> list[answers.Lookalike]:
        """The `k` items of its kind that look most like one. A stated `kind` is trusted."""
        piece = self.lookup.piece(item, kind, trusted=True)
        numbers, likeness = self.search.alike(self._query([piece], piece.kind, k, where, None))
        index = self.search.index
        return [
            answers.Lookalike(index.ids[n], piece.kind, x, index.attributes_of(n))
            for n, x in zip(numbers, likeness.tolist(), strict=True)
        ]

    def completion_query(
        self,
        items: Given,
        kind: str,
        k: int,
        where: Where | None,
        text: str | None,
        history: Names = (),
    ) -> Query:
        """What `complete` asks for one kind, checked."""
        given, _ = self.lookup.pieces(items)
        kind = known_kind(kind, self.kinds)
        order_for(self.run.model, [*(piece.kind for piece in given), kind])
        asked = self._query(given, kind, k, where, text)._replace(prior=self.run.model.prior)
        return self.search.for_shopper(asked, history)

    def partner_query(
        self,
        top: Item | None,
        bottom: Item | None,
        k: int,
        where: Where | None,
        text: str | None,
        comments: bool,
    ) -> Query:
        """What `recommend` asks, checked."""
        given, kind, wanted = _sides(top, bottom)
        pieces = [self.lookup.piece(given, kind)]
        query = self._query(pieces, known_kind(wanted, self.kinds), k, where, text)
        return query._replace(comments=comments)

    def answer(self, queries: Sequence[Query]) -> list[list]:
        """Answers queries together: one retrieval for each kind, and one search for comments."""
        index = self.search.index
        found = self.search.best(queries)
        commented = [(x, *ranked) for x, ranked in zip(queries, found, strict=True) if x.comments]
        comments = iter(self._comments(commented) if commented else ())

        def result(query: Query, number: int, score: float) -> object:
            if query.prior is not None:
                return answers.Completion(index.ids[number], query.kind, score)
            comment = next(comments) if query.comments else None
            return answers.Recommendation(index.ids[number], score, comment)

        return [
            [result(query, *each) for each in zip(numbers, scores.tolist(), strict=True)]
            for query, (numbers, scores) in zip(queries, found, strict=True)
        ]

    def _query(
        self, given: Sequence[Piece], kind: str, k: int, where: Where | None, text: str | None
    ) -> Query:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        return Query(given, kind, k, self.search.mask(where), self.words(text))

    def words(self, text: str | None) -> TextQuery | None:
        """A few words as the backbone reads them; None for none."""
        return TextQuery.of(text, self.run.trained.features)

    def _comments(self, found: Sequence[tuple[Query, np.ndarray, np.ndarray]]) -> list[str | None]:
        sides: dict[str, list[Items]] = {TOP: [], BOTTOM: []}
        for query, numbers, _ in found:
            [piece] = query.given
            sides[piece.kind].append(take(piece.features, np.zeros(len(numbers), int)))
            sides[query.kind].append(self.search.index.items(numbers))
        scores = np.concatenate([scores for *_, scores in found]).tolist()
        return self.run.comments(stacked(sides[TOP]), stacked(sides[BOTTOM]), scores)

    # Judging outfits.

    def score_outfits(
        self, outfits: Rows, *, data: Data = None, keep: Given = ()
    ) -> list[answers.Rating]:
        """The score and probability of each list of ids. The items in `keep` join each."""
        scores = self._scores(*self.lookup.numbered(outfits, data, keep=keep))
        return [self.run.rating(score) for score in scores.tolist()]

    def score(self, pairs: Rows, *, data: Data = None) -> np.ndarray:
        """The float32 score of each (top id, bottom id)."""
        return self._scores(*self.lookup.numbered(pairs, data, (TOP, BOTTOM)))

    def _scores(self, lookup: Lookup, outfits: np.ndarray) -> np.ndarray:
        scores = [self.run.scorer.score(*chunk) for chunk in lookup.chunks(outfits)]
        return np.concatenate([np.zeros(0, np.float32), *scores])

    def comment(self, pairs: Rows, *, data: Data = None) -> list[tuple[float, str | None]]:
        """The score and the comment of each (top id, bottom id)."""
        lookup, outfits = self.lookup.numbered(pairs, data, (TOP, BOTTOM))
        found: list[tuple[float, str | None]] = []
        for items, rows in lookup.chunks(outfits):
            scores = self.run.scorer.score(items, rows).tolist()
            comments = self.run.comments(take(items, rows[:, 0]), take(items, rows[:, 1]), scores)
            found += zip(scores, comments, strict=True)
        return found

    def explain_outfit(
        self, items: Given, *, data: Data = None, keep: Given = (), where: Where | None = None
    ) -> answers.Reasons:
        """Why an outfit scores as it does. `where` filters the replacement.

        The items in `keep` belong to the outfit too, and are never replaced.
        """
        pieces, kept = self.lookup.with_catalogue(data, items).pieces(items, keep)
        return self.explainer(self.search, pieces, {x.id for x in kept}, self.search.mask(where))

    def explain_outfits(self, outfits: Rows, *, data: Data = None) -> list[answers.Reasons]:
        """The same for each list of ids."""
        lookup, _ = self.lookup.numbered(outfits, data)
        rows = tqdm(outfits, "explaining", unit=" outfits", delay=3)
        return [self.explainer(self.search, lookup.pieces(row)[0]) for row in rows]

    def explain(self, top: Item, bottom: Item) -> answers.Explanation:
        """One pair's score, comment and attention maps."""
        pair = self.lookup.piece(top, TOP).features, self.lookup.piece(bottom, BOTTOM).features
        match = self.run.scorer.match(*pair)
        score = float(match.score[0])
        [written] = self.run.commentary.write(*pair)
        side = math.isqrt(pair[0].regions.shape[1])
        has_mutual = side and match.attention is not None
        has_words = side and written.words
        return answers.Explanation(
            **vars(self.run.rating(score)),
            poor=self.run.is_poor(score),
            comment=self.run.commentary.shown(written.words, poor=self.run.is_poor(score)),
            words=written.words,
            mutual_attention=np.asarray(match.attention).reshape(2, side, side)
            if has_mutual
            else None,
            word_attention=written.attention.reshape(-1, 2, side, side) if has_words else None,
        )

    def swap_outfit(
        self, items: Given, *, change: float = 0.3, keep: Given = (), where: Where | None = None
    ) -> answers.Swap | None:
        """What to replace, from barely different (0) to best match (1). None if nothing helps.

        The items in `keep` belong to the outfit too, and are never replaced.
        """
        pieces, kept = self.lookup.pieces(items, keep)
        mask = self.search.mask(where)
        return smallest_swap(self.search, pieces, {x.id for x in kept}, change, mask)

    def swap(
        self, top: Item, bottom: Item, *, change: float = 0.3, where: Where | None = None
    ) -> answers.Swap | None:
        """`swap_outfit`, for a top and a bottom."""
        return self.swap_outfit([(TOP, top), (BOTTOM, bottom)], change=change, where=where)

    # The index. Changes are stored: in the index given at the start, or else in the run's live one.

    def add(
        self,
        data: str | Path,
        *,
        kind: str | None = None,
        prune: bool = False,
        confirm: bool = False,
    ) -> str:
        """Adds or updates the items of a catalogue or a folder; `prune` removes all others.

        To take over a fifth of the items off sale, `confirm` it.
        """
        return self._sync(Changes(local_path(data), kind=kind, prune=prune, confirm=confirm))

    def remove(self, ids: Sequence[str]) -> str:
        """Removes items, which then stay out whatever an export says."""
        return self._sync(Changes(remove=[ids] if isinstance(ids, str) else ids))

    def restore(self, ids: Sequence[str]) -> str:
        """Brings back items that were removed."""
        return self._sync(Changes(restore=[ids] if isinstance(ids, str) else ids))

    def update(self, attributes: Mapping[str, Mapping[str, object]]) -> str:
        """Sets attributes by id or SKU, as in `{"MH01": {"price": 39}}`, and keeps the others."""
        return self._sync(Changes(sheet=sheets.cleaned(attributes)))

    def _sync(self, changes: Changes) -> str:
        """A change that fails on a picture has still set the stock, so it is shown too."""
        try:
            summary = sync(self.run, self.index_folder, changes)
        except InputError:
            with contextlib.suppress(InputError):
                self._open()
            raise
        self._open()
        return summary

    def export(
        self,
        path: str | Path,
        *,
        k: int = 10,
        comments: bool = True,
        where: Where | None = None,
        text: str | None = None,
        platform: str | None = None,
    ) -> int:
        """Writes every item's best partners, and returns their number."""
        asked = self._query([], "", k, where, text)._replace(comments=comments and not platform)
        partners = PartnerSearch(self.search, self.templates, asked)
        return exporting.write(partners, local_path(path), platform)

    def export_looks(
        self,
        folder: str | Path,
        *,
        k: int = SHOWN,
        where: Where | None = None,
        text: str | None = None,
    ) -> int:
        """Writes the tag and every item's `showcase` as files. Returns how many have looks."""
        asked = self._query([], "", k, where, text)

        def showcase_of(name: str) -> Showcase:
            given = [self.lookup.piece(name)]

            def make(count: int) -> answers.Looks:
                query = asked._replace(given=given, k=count)
                return looks_for(self.search, self.templates, query, Brief())

            return showcase(self.search, name, make, k)

        return static.write(self.search.index, showcase_of, local_path(folder))


def _sides(top: Item | None, bottom: Item | None) -> tuple[Item, str, str]:
    """The item that is given, its kind, and the kind that is wanted."""
    if top is not None and bottom is None:
        return top, TOP, BOTTOM
    if bottom is not None and top is None:
        return bottom, BOTTOM, TOP
    raise InputError("give either a top or a bottom")
