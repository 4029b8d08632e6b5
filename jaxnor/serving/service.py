"""What the routes share: the threads, the index now served, and what is kept between requests."""

import asyncio
import concurrent.futures
import gc
import logging
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Request

from jaxnor.data_pipeline.catalogue.kinds import kind_named
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import Piece
from jaxnor.recommend.reader import Photo
from jaxnor.recommend.reasons import Explainer
from jaxnor.serving import gate, schemas, warming
from jaxnor.serving.stock import Stock
from jaxnor.serving.watching import Watcher
from jaxnor.serving.worker import Worker

DECODERS = 2  # Pictures decoded at a time, which bounds their memory.
REDUCED_SIDE = 1024
REMEMBERED = 64  # Photos whose features are kept, as a page asks about each several times.

log = logging.getLogger("jaxnor")


class Given(NamedTuple):
    """An id or a decoded photo, and the kind that it is said to be."""

    item: str | Photo
    kind: str | None


class Service:
    """Compiles when it is made. The engine opened its index at the time `opened_ns`, or later."""

    def __init__(self, engine: Engine, opened_ns: int) -> None:
        self._watcher = Watcher(engine.index_folder, opened_ns, self._reopen)
        self.stock = Stock(engine)
        self.explainer = Explainer(engine.using(engine.own))  # It must not keep an old index open.
        warming.warm_model(engine, self.explainer)
        self.worker, self._decoders = Worker(), concurrent.futures.ThreadPoolExecutor(DECODERS)
        self._photos: dict[tuple[str, str | None, bool], Piece] = {}
        self.compilations = warming.Compilations(self._watcher)
        self._watcher.start()

    def stop(self) -> None:
        """Finishes what is under way."""
        self._watcher.stop()
        self.worker.stop()
        self.compilations.close()

    def _reopen(self) -> None:
        engine = self.stock.engine
        if not len(index := engine.stored_index()):  # As it is when a build has just begun.
            raise InputError(f"{engine.index_folder} has no items")
        gc.collect()  # The index before last, so that at most two are in memory.
        self.stock = Stock(engine.using(index))
        log.info("The index has changed: serving %s items.", f"{len(index):,}")

    async def run(self, work: Callable[[], Any]) -> Any:
        """Runs on the model's thread."""
        return await asyncio.wrap_future(self.worker.submit(work))

    async def decode(self, content: bytes) -> Photo:
        """A picture as the model reads it."""
        return await self._decoding(self.stock.engine.reader.decode, content)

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

    async def given(
        self, item: str | schemas.Picture, kind: str | None = None, name: str = "photo"
    ) -> Given:
        """One item, which must be of `kind` if that is given. Answers call a photo `name`."""
        if isinstance(item, str):
            return Given(item, kind)
        if kind and item.kind and kind_named(item.kind) != kind:
            raise InputError(f"the picture given as the {kind} has the kind {item.kind!r}")
        photo = await self.decode(item.picture)
        return Given(photo._replace(name=name), kind or item.kind)

    async def all_given(self, items: Iterable[str | schemas.Picture]) -> dict[Any, Given]:
        """Each different item. As in Python, a photo is named by its place: "photo 2"."""
        return {
            item: await self.given(item, name=f"photo {place}")
            for place, item in enumerate(dict.fromkeys(items), 1)
        }

    def pieces(self, engine: Engine, given: Iterable[Given]) -> list[Piece]:
        """For the model's thread."""
        return [
            engine.piece(item, kind) if isinstance(item, str) else self._read(engine, item, kind)
            for item, kind in given
        ]

    def _read(self, engine: Engine, photo: Photo, kind: str | None) -> Piece:
        key = photo.hash, kind, photo.trusted
        known = self._photos.pop(key, None)  # The least recently used stands first.
        self._photos[key] = known or engine.piece(photo, kind)
        if len(self._photos) > REMEMBERED:
            del self._photos[next(iter(self._photos))]
        return self._photos[key]._replace(id=photo.name)


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service)]
