"""What the routes share: the two queues, and the recommender that is now served."""

import gc
import logging
import threading
import uuid
from typing import Any, NamedTuple

import jax

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend import warming
from jaxnor.recommend.recommender import Recommender
from jaxnor.recommend.storefront.showcase import model_name
from jaxnor.serving.watching import Watcher
from jaxnor.serving.worker import Worker
from jaxnor.storage import rulebook
from jaxnor.storage.index import MANIFEST, synced_at

SLOW_SHARE = 4  # The slow queue holds a quarter as many requests, so it never crowds out looks.

log = logging.getLogger("jaxnor")


class Live(NamedTuple):
    """A recommender, a name that changes whenever its answers may, and its index's time."""

    recommender: Recommender
    version: str
    synced: str


class Service:
    """Compiles when it is made. The index was opened at the time `opened_ns`, or later.

    Photos, words and long lists go to the `slow` queue, and all else to the `fast` one.
    """

    def __init__(self, recommender: Recommender, opened_ns: int, capacity: int) -> None:
        manifest = recommender.index_folder / MANIFEST
        rules = rulebook.places(recommender.run.shop)
        self.watchers = {
            "index": Watcher("index", [manifest], opened_ns, self._reopen),
            "rules": Watcher("rules", rules, opened_ns, self.read_rules),
        }
        warming.warm_index(recommender)
        warming.warm_model(recommender)
        self.models: set[str] = set()  # The names of all that it has served.
        self._switching = threading.Lock()
        self._serve(recommender, synced_at(recommender.search.index.folder))
        self.fast = Worker(capacity)
        self.slow = Worker(-(-capacity // SLOW_SHARE), gives_way=self.fast)
        self.compilations = 0  # Since it was ready, besides those that warm a new index.
        jax.monitoring.register_event_duration_secs_listener(self._count)
        for watcher in self.watchers.values():
            watcher.start()

    @property
    def recommender(self) -> Recommender:
        """The one now served."""
        return self.live.recommender

    def stop(self) -> None:
        """Finishes what is under way."""
        for watcher in self.watchers.values():
            watcher.stop()
        self.slow.shutdown()
        self.fast.shutdown()
        jax.monitoring.unregister_event_duration_listener(self._count)

    def _count(self, event: str, duration_secs: float, **_: Any) -> None:
        if not isinstance(threading.current_thread(), Watcher):
            self.compilations += event.endswith("backend_compile_duration")

    def _serve(self, recommender: Recommender, synced: str) -> None:
        self.models.add(model_name(recommender.run))
        self.live = Live(recommender, uuid.uuid4().hex[:12], synced)

    def read_rules(self) -> None:
        """Serves by the rules as they are now."""
        with self._switching:
            fresh = self.recommender.with_rules()
            if fresh.rulebook != self.recommender.rulebook:
                warming.warm_rules(fresh)
                self._serve(fresh, self.live.synced)
                log.info("The rules have changed: there are %s.", f"{len(fresh.rulebook.rules):,}")

    def _reopen(self) -> None:
        """It keeps the rules that it has, so stock never waits for a mistake in those."""
        if not (
            self.recommender.index_folder / MANIFEST
        ).exists():  # It is about to be built again.
            return
        with self._switching:
            fresh = self.recommender.reopened()
            if not (count := len(fresh.search.index)):  # As it is when a build has just begun.
                raise InputError(f"{fresh.index_folder} has no items")
            gc.collect()  # The index before last, so that at most two are in memory.
            warming.warm_index(fresh)
            if is_new_model := fresh.run is not self.recommender.run:
                warming.warm_model(fresh)
            self._serve(fresh, synced_at(fresh.index_folder))
        changed = "model" if is_new_model else "index"
        log.info("The %s has changed: serving %s items.", changed, f"{count:,}")
