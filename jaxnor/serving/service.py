"""What the routes share: the threads, and the recommender over the index now served."""

import asyncio
import concurrent.futures
import functools
import gc
import logging
import threading
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import jax
from fastapi import Depends, Request

from jaxnor.data_pipeline.catalogue.kinds import kind_named
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.recommend import warming
from jaxnor.recommend.recommender import Recommender
from jaxnor.serving import gate, schemas
from jaxnor.serving.watching import Watcher
from jaxnor.serving.worker import Worker

DECODERS = 2  # Pictures decoded at a time, which bounds their memory.
REDUCED_SIDE = 1024

log = logging.getLogger("jaxnor")


class Service:
    """Compiles when it is made. The index was opened at the time `opened_ns`, or later.

    A request takes `recommender` once, and so sees one index.
    """

    def __init__(self, recommender: Recommender, opened_ns: int) -> None:
        self._watcher = Watcher(recommender.index_folder, opened_ns, self._reopen)
        warming.warm_index(recommender)
        warming.warm_model(recommender)
        self.recommender = recommender
        self.worker = Worker()
        self._decoders = concurrent.futures.ThreadPoolExecutor(DECODERS)
        self.compilations = 0  # Since it was ready, besides those that warm a new index.
        jax.monitoring.register_event_duration_secs_listener(self._count)
        self._watcher.start()

    def stop(self) -> None:
        """Finishes what is under way."""
        self._watcher.stop()
        self.worker.shutdown()
        jax.monitoring.unregister_event_duration_listener(self._count)

    def _count(self, event: str, duration_secs: float, **_: Any) -> None:
        if threading.current_thread() is not self._watcher:
            self.compilations += event.endswith("backend_compile_duration")

    def _reopen(self) -> None:
        fresh = self.recommender.reopened()
        if not (count := len(fresh.search.index)):  # As it is when a build has just begun.
            raise InputError(f"{fresh.index_folder} has no items")
        gc.collect()  # The index before last, so that at most two are in memory.
        warming.warm_index(fresh)
        if is_new_model := fresh.run is not self.recommender.run:
            warming.warm_model(fresh)
        self.recommender = fresh
        changed = "model" if is_new_model else "index"
        log.info("The %s has changed: serving %s items.", changed, f"{count:,}")

    async def run(self, method: Callable[..., Any], *given: Any, **options: Any) -> Any:
        """Calls a method of the recommender on the model's thread."""
        return await asyncio.wrap_future(self.worker.submit(method, *given, **options))

    async def answer(self, method: Any, *given: Any, **options: Any) -> Any:
        """The same for one that makes a query, which is answered with any others that wait."""
        make = functools.partial(method, *given, **options)
        return await asyncio.wrap_future(self.worker.ask(method.__self__, make))

    async def decode(self, content: bytes) -> Any:
        """A picture as the recommender takes it."""
        return await self._decoding(self.recommender.run.reader.decode, content)

    async def reduce(self, content: bytes) -> bytes:
        """A picture as a JPEG that any browser shows and any JSON body can hold."""
        return await self._decoding(
            lambda x: pictures.thumbnail(pictures.decode(x), REDUCED_SIDE), content
        )

    async def _decoding(self, work: Callable[[bytes], Any], content: bytes) -> Any:
        with gate.as_upload():
            job = self._decoders.submit(work, content)
            try:
                return await asyncio.wrap_future(job)
            finally:
                del job  # It holds the error, whose traceback holds this frame and the upload.

    async def item(self, item: str | schemas.Picture, kind: str | None = None) -> Any:
        """An id, or a decoded picture. Any kind that it states must be `kind`."""
        if isinstance(item, str):
            return item
        if kind and item.kind and kind_named(item.kind) != kind:
            raise InputError(f"the picture given as the {kind} has the kind {item.kind!r}")
        return await self.decode(item.picture)

    async def items(self, items: Iterable[str | schemas.Picture]) -> list[tuple[Any, Any]]:
        """Each different one, after the kind that it states."""
        return [(getattr(x, "kind", None), await self.item(x)) for x in dict.fromkeys(items)]


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service)]
