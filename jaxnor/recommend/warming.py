"""Compiling and reading all that requests need, before any comes."""

import contextlib

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP
from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.items.pieces import Piece, piece_of
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search.ranker import Query
from jaxnor.scoring.scorer import SLOTS


def warm_model(recommender: Recommender) -> None:
    """What does not depend on the index: photos, words, outfits of any length, and reasons."""
    run = recommender.run
    samples = _samples(run)
    _read_photo(run, list(samples.values()))
    if run.trained.features.text:
        recommender.words("anything")
    first, *others = samples.values()
    for slots in [len(run.model.slots)] if run.model.slots else SLOTS:
        outfits = np.zeros((1, slots), int)
        run.scorer.score(first.features, outfits)
        run.scorer.queries(first.features, outfits, 0, run.model.prior)
    if samples.keys() >= {TOP, BOTTOM}:
        run.scorer.match(samples[TOP].features, samples[BOTTOM].features)
        run.commentary.write(samples[TOP].features, samples[BOTTOM].features)
    for kind in samples:
        recommender.explainer.aspects(kind)
        run.traits.of_pieces([samples[kind]])
    if others:
        recommender.explainer(recommender.search, [first, others[0]])
    _ = run.items.named, run.commentary.claims, recommender.templates.styled


def warm_index(recommender: Recommender) -> None:
    """Each kind's search. It changes nothing that another copy uses, so any thread may do it."""
    search = recommender.search
    samples = _samples(search.run)
    search.index.preload()
    history = search.keys.history(search.index.ids[:1])
    for kind in search.index.kinds.names:
        given = [next((x for x in samples.values() if x.kind != kind), samples[kind])]
        ranker = search.ranker(kind)
        search.fetch([Query(given, kind, 1), Query(given, kind, 1, history=history)], [1, 1])
        ranker.scores(given, ranker.numbers[:1])
        ranker.likeness(search.index.items(ranker.numbers[:1]))
    _ = search.index.named.loose
    warm_rules(recommender)


def warm_rules(recommender: Recommender) -> None:
    """What is made again when the rules change."""
    rules = recommender.search.rules
    browser = recommender.browser
    _ = rules.products, rules.genders
    _ = browser.order, browser.filters, browser.prices, browser.picture_shape


def _samples(run: LoadedRun) -> dict[str, Piece]:
    """The run's first item of each kind."""
    kinds = run.items.kinds
    return {kind: piece_of(run.items, int(kinds.are(kind).argmax())) for kind in kinds.names}


def _read_photo(run: LoadedRun, samples: list[Piece]) -> None:
    """Reads items' pictures until one is accepted. A blank one would be refused half-way."""
    features = run.trained.features
    if features.backbone and features.backbone.is_given:
        return
    _ = features.tagger_of([]), features.backbone and features.backbone.params  # These must load.
    for sample in samples:
        photo = run.reader.decode(run.items.thumbnail(run.items.numbers[sample.id]))
        if features.backbone and features.backbone.recipe.kept:
            features.backbone.plain.of_pixels(photo.pixels[None])  # For a doubtful photo.
        with contextlib.suppress(InputError):
            run.reader.piece(photo, sample.kind, sample.id)
            return
