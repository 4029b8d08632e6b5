"""The routes. docs/serving.md lists them; `/docs` describes them interactively."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Annotated, Any

import fastapi
import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from jaxnor import __version__
from jaxnor.data_pipeline.catalogue.kinds import other_side
from jaxnor.data_pipeline.errors import InputError, TooLargeError, UnknownItemError
from jaxnor.data_pipeline.files import pictures
from jaxnor.editing.engine import EditEngine
from jaxnor.recommend.answers import Recommendation, Swap
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.reader import Photo
from jaxnor.recommend.shelf import Query
from jaxnor.serving import editing, gate, schemas
from jaxnor.serving.worker import Worker

PAGE = Path(__file__).parent / "page"
DECODERS = 2  # Pictures decoded at a time, which bounds their memory.
REDUCED_SIDE = 1024
_STATUSES: dict[type, int] = {TooLargeError: 413, UnknownItemError: 404}
_POLICY = "default-src 'self'; img-src 'self' blob: data:"


class Service:
    """What the routes share."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.worker = engine, Worker(engine)
        self._decoders = concurrent.futures.ThreadPoolExecutor(DECODERS)

    async def decode(self, content: bytes) -> Photo:
        """A picture as the model reads it."""
        return await self._decoding(self.engine.reader.decode, content)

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

    async def resolve(self, item: str | schemas.Picture) -> str | Photo:
        """An id as it is, or a picture decoded."""
        return item if isinstance(item, str) else await self.decode(item.picture)

    async def run(self, work: Callable[[], Any]) -> Any:
        """Runs on the model's thread."""
        return await asyncio.wrap_future(self.worker.submit(work))

    async def recommend(
        self, given: str | Photo, kind: str, k: int, comments: bool, where: dict
    ) -> Any:
        """Joins the next batch."""
        engine = self.engine

        def query() -> Query:
            asked = engine.query([engine.piece(given, kind)], other_side(kind), k, where=where)
            return asked._replace(comments=comments)

        return await self.run(query)


async def _service(request: Request) -> Service:
    return request.app.state.service


Shared = Annotated[Service, Depends(_service)]
Count = Annotated[int, fastapi.Query(ge=1, le=schemas.MAX_K)]
router = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])


@router.post("/recommend")
async def recommend(service: Shared, body: schemas.RecommendRequest) -> list[Recommendation]:
    """The best bottoms for a top, or tops for a bottom."""
    given = [item for item in (body.top, body.bottom) if item is not None]
    if len(given) != 1:
        raise InputError("give either a top or a bottom")
    item = await service.resolve(given[0])
    return await service.recommend(
        item, "bottom" if body.top is None else "top", body.k, body.comments, body.where
    )


@router.post("/recommend/picture", openapi_extra={"requestBody": schemas.RAW_PICTURE})
async def recommend_for_picture(
    service: Shared, request: Request, kind: schemas.Kind, k: Count = 10, comments: bool = True
) -> list[Recommendation]:
    """The same, for a picture file sent as the body. `kind` says what it shows."""
    photo = await service.decode(await request.body())
    return await service.recommend(photo, kind, k, comments, {})


@router.post(
    "/picture", response_class=Response, openapi_extra={"requestBody": schemas.RAW_PICTURE}
)
async def reduce(service: Shared, request: Request) -> Response:
    """A picture file sent as the body, as an upright sRGB JPEG of at most 1,024 pixels a side."""
    return Response(await service.reduce(await request.body()), media_type="image/jpeg")


@router.post("/explain")
async def explain(service: Shared, body: schemas.PairRequest) -> schemas.ExplainAnswer:
    """A pair's score and comment, with both attentions."""
    engine, top, bottom = (
        service.engine,
        await service.resolve(body.top),
        await service.resolve(body.bottom),
    )
    found = await service.run(
        lambda: engine.explain(
            engine.piece(top, "top").features, engine.piece(bottom, "bottom").features
        )
    )
    fields = {k: x.tolist() if isinstance(x, np.ndarray) else x for k, x in vars(found).items()}
    return schemas.ExplainAnswer.model_validate(fields)


@router.post("/swap")
async def swap(service: Shared, body: schemas.SwapRequest) -> Swap | None:
    """Which item to replace, and with which similar one; null if nothing improves the pair."""
    top, bottom = await service.resolve(body.top), await service.resolve(body.bottom)
    engine = service.engine
    found = await service.run(
        lambda: engine.swap([engine.piece(top, "top"), engine.piece(bottom, "bottom")], body.change)
    )
    return found and found.of_pair()


@router.get("/items")
def items(
    service: Shared,
    kind: schemas.Kind,
    contains: Annotated[str, fastapi.Query(max_length=200)] = "",
    offset: Annotated[int, fastapi.Query(ge=0)] = 0,
    limit: Count = 24,
) -> schemas.Listing:
    """A page of the index. Every word of `contains` must be in the id or an attribute."""
    index = service.engine.index
    numbers = np.flatnonzero(index.kinds.are(kind) & index.containing(contains.split()))
    page = [
        schemas.Listed(id=index.ids[n], attributes=index.attributes_of(n))
        for n in numbers[offset:][:limit]
    ]
    source = service.engine.record["data"]["comments"]
    return schemas.Listing(total=len(numbers), items=page, comment_source=source)


@router.get("/thumbnail", response_class=Response)
def thumbnail(
    service: Shared, id: Annotated[str, fastapi.Query(max_length=schemas.MAX_TEXT)]
) -> Response:
    """An item's picture as a small JPEG."""
    index = service.engine.index
    if id not in index.numbers:
        raise HTTPException(404, f"no item has the id {id!r}")
    return Response(index.thumbnail(index.numbers[id]), media_type="image/jpeg")


async def _bad_input(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):  # Its own form would echo the whole input.
        text = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
    else:
        text = str(error)
    return JSONResponse(
        {"detail": text[:1000].encode(errors="replace").decode()}, _STATUSES.get(type(error), 422)
    )


def create(
    engine: Engine,
    token: str | None = None,
    capacity: int = 64,
    edit_engine: EditEngine | None = None,
) -> fastapi.FastAPI:
    """Compiles, and returns the application."""
    gate.check_token(token)
    service, editor = Service(engine), editing.EditService(edit_engine) if edit_engine else None

    @contextlib.asynccontextmanager
    async def lifespan(_: fastapi.FastAPI) -> AsyncIterator[None]:
        yield
        service.worker.stop()

    service.worker.start()
    app = fastapi.FastAPI(title="jaxnor", version=__version__, lifespan=lifespan, redoc_url=None)
    app.state.service, app.state.editor = service, editor
    app.add_middleware(gate.Gate, token=token, capacity=capacity)
    app.add_exception_handler(InputError, _bad_input)
    app.add_exception_handler(RequestValidationError, _bad_input)
    app.include_router(router)
    app.include_router(editing.router)
    app.mount("/page", StaticFiles(directory=PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": _POLICY})

    @app.get("/health")
    async def health() -> schemas.Health:
        """Needs no token."""
        return schemas.Health(
            status="ready",
            edits=bool(editor),
            items=len(engine.index),
            compilations=service.worker.compilations,
        )

    return app
