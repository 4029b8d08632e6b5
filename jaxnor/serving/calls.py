"""One request's way to the recommender: through the right queue, and within its sender's limits."""

import functools
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from fastapi import Depends, Request

from jaxnor.data_pipeline.catalogue.kinds import kind_named
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.serving import gate, schemas
from jaxnor.serving.access import Visitor
from jaxnor.serving.service import Service
from jaxnor.serving.worker import Worker

REDUCED_SIDE = 1024
PUBLIC_PHOTOS = 8  # In one request.
MOST_FAST_LOOKS = 32  # With those of the draws before. More go to the slow queue.


class Call:
    """It sees one index and one set of rules. `browser` shows what the sender may see."""

    def __init__(self, service: Service, visitor: Visitor) -> None:
        self.service = service
        self.visitor = visitor
        self.recommender, self.version, _ = service.live
        browser = self.recommender.browser
        self.browser = browser.public if visitor.is_stranger else browser

    def _worker(self, options: dict[str, Any]) -> Worker:
        self.browser.check(options.get("where"))
        if (options.get("text") or "").strip():
            self.visitor.slow_down()
        return self.service.slow if self.visitor.is_slow else self.service.fast

    def expect_looks(self, count: int) -> None:
        """Says how many whole looks will have to be made."""
        if count > MOST_FAST_LOOKS:
            self.visitor.slow_down()

    async def run(self, method: Callable[..., Any], *given: Any, **options: Any) -> Any:
        """Calls a method of the recommender. `where` and `text` must be given by name."""
        return await self._worker(options).run(functools.partial(method, *given, **options))

    async def answer(self, method: Any, *given: Any, **options: Any) -> Any:
        """The same for one that makes a query, which is answered with any others that wait."""
        make = functools.partial(method, *given, **options)
        return await self._worker(options).ask(self.recommender, make)

    async def decode(self, content: bytes) -> Any:
        """A picture as the recommender takes it."""
        return await self._decoding(self.recommender.run.reader.decode, content)

    async def reduce(self, content: bytes) -> bytes:
        """A picture as a JPEG that any browser shows and any JSON body can hold."""
        return await self._decoding(
            lambda x: pictures.thumbnail(pictures.decode(x), REDUCED_SIDE), content
        )

    async def _decoding(self, work: Callable[[bytes], Any], content: bytes) -> Any:
        self.visitor.slow_down()
        with gate.as_upload():
            return await self.run(work, content)

    async def item(self, item: str | schemas.Picture, kind: str | None = None) -> Any:
        """An id, or a decoded picture. Any kind that it states must be `kind`."""
        if isinstance(item, str):
            return item
        if kind and item.kind and kind_named(item.kind) != kind:
            raise InputError(f"the picture given as the {kind} has the kind {item.kind!r}")
        return await self.decode(item.picture)

    async def items(self, items: Iterable[str | schemas.Picture]) -> list[tuple[Any, Any]]:
        """Each different one, after the kind that it states."""
        distinct = dict.fromkeys(items)
        photos = sum(isinstance(item, schemas.Picture) for item in distinct)
        if self.visitor.is_stranger and photos > PUBLIC_PHOTOS:
            raise InputError(f"more than the limit of {PUBLIC_PHOTOS} photos")
        return [(getattr(item, "kind", None), await self.item(item)) for item in distinct]


async def _call(request: Request) -> Call:
    return Call(request.app.state.service, request.state.visitor)


Shared = Annotated[Call, Depends(_call)]
