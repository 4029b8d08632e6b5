"""Compiling and reading all that requests need before any comes, and counting what was missed."""

import contextlib
import threading
from typing import Any

import jax
import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import PAIR, other_side
from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.set_model import Prior
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import Piece, piece_of
from jaxnor.recommend.reasons import Explainer
from jaxnor.recommend.shelf import Query
from jaxnor.recommend.wording import Wish
from jaxnor.scoring.scorer import SLOTS


def warm_model(engine: Engine, explainer: Explainer) -> None:
    """What does not depend on the index: photos, words, outfits of any length, and reasons."""
    samples = _samples(engine)
    _read_photo(engine, list(samples.values()))
    if engine.trained.features.text:
        Wish.of("anything", engine.trained.features)
    first, *others = samples.values()
    for slots in SLOTS if engine.whole_outfits else ():
        outfits = np.zeros((1, slots), int)
        engine.scorer.rate(first.features, outfits)
        engine.scorer.queries(first.features, outfits, 0, Prior())
    if samples.keys() >= set(PAIR):
        engine.explain(samples["top"].features, samples["bottom"].features)
    for kind in samples:
        explainer.aspects(kind)
    if others:
        explainer(engine, [first, others[0]])
    _ = engine.own.named, engine.commentary.claims, engine.whole_outfits and engine.combinations


def warm_index(engine: Engine) -> None:
    """Each kind's search. It changes nothing that another engine uses, so any thread may do it."""
    samples, shelf = _samples(engine), engine.shelf
    engine.index.preload()
    _ = engine.index.named
    for kind in engine.index.kinds.names:
        given = [samples[kind if engine.whole_outfits else other_side(kind)]]
        search = shelf.search(kind)
        shelf.fetch([Query(given, kind, 1)], [1])
        shelf.scores(given, kind, search.numbers[:1])
        search.likeness(engine.index.items(search.numbers[:1]))


def _samples(engine: Engine) -> dict[str, Piece]:
    """The run's first item of each kind."""
    own = engine.own
    return {kind: piece_of(own, int(own.kinds.are(kind).argmax())) for kind in own.kinds.names}


def _read_photo(engine: Engine, samples: list[Piece]) -> None:
    """Reads items' pictures until one is accepted. A blank one would be refused half-way."""
    features = engine.trained.features
    _ = features.tagger_of([]), features.backbone and features.backbone.params  # These must load.
    for sample in samples:
        photo = engine.reader.decode(engine.own.thumbnail(engine.own.numbers[sample.id]))
        if features.backbone and features.backbone.recipe.kept:
            features.backbone.plain.of_pixels(photo.pixels[None])  # For a doubtful photo.
        with contextlib.suppress(InputError):
            engine.piece(photo, sample.kind)
            return


class Compilations:
    """Counts compilations until it is closed, but not those of the thread that warms indexes."""

    def __init__(self, warming: threading.Thread) -> None:
        self.count, self._warming = 0, warming
        jax.monitoring.register_event_duration_secs_listener(self._note)

    def close(self) -> None:
        """Stops counting."""
        jax.monitoring.unregister_event_duration_listener(self._note)

    def _note(self, event: str, duration_secs: float, **_: Any) -> None:
        if threading.current_thread() is not self._warming:
            self.count += event.endswith("backend_compile_duration")
