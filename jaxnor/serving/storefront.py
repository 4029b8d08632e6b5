"""The routes that the tag uses: its script, an item's looks, their pictures, and events."""

import asyncio
import functools
import hashlib
import json
import logging
from typing import Annotated, Any

import cachetools
import fastapi
import pydantic
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError

from jaxnor.data_pipeline.errors import UnknownItemError
from jaxnor.recommend.storefront import cards, widget
from jaxnor.recommend.storefront.showcase import SHOWN, Showcase
from jaxnor.serving import schemas
from jaxnor.serving.asking import Conditions, Words
from jaxnor.serving.calls import Call, Shared
from jaxnor.storage import events

CACHED_BYTES = 64 * 2**20  # Of answers, and again of pictures.
SCRIPT_SECONDS = 3600
YEAR_SECONDS = 365 * 86_400

log = logging.getLogger("jaxnor")
router = APIRouter()


class Storefront:
    """What is kept between requests. A shared cache may keep an answer for `max_age` seconds."""

    def __init__(self, max_age: int) -> None:
        self.max_age = max_age
        self.script = widget.script()
        self.answers = cachetools.LRUCache[str, bytes](CACHED_BYTES, len)
        self.pictures = cachetools.LRUCache[str, bytes](CACHED_BYTES, len)
        self.decoding = asyncio.Lock()  # One picture at a time, which bounds their memory.


def _tagged(request: Request, content: bytes, media_type: str, caching: str) -> Response:
    """With an ETag, which is weak since the content may yet be compressed."""
    tag = f'"{hashlib.sha256(content).hexdigest()[:24]}"'
    headers = {"ETag": f"W/{tag}", "Cache-Control": caching}
    if tag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    return Response(content, media_type=media_type, headers=headers)


def _audience(request: Request) -> str:
    return "private" if "Authorization" in request.headers else "public"


@router.api_route("/looks.js", methods=["GET", "HEAD"], include_in_schema=False)
async def script(request: Request) -> Response:
    """The tag."""
    caching = f"public, max-age={SCRIPT_SECONDS}"
    return _tagged(request, request.app.state.storefront.script, "text/javascript", caching)


@router.head("/api/looks", include_in_schema=False)
@router.get("/api/looks", response_model=Showcase)
async def looks(
    call: Shared,
    request: Request,
    sku: Annotated[str, fastapi.Query(max_length=schemas.MAX_TEXT)],
    k: Annotated[int, fastapi.Query(ge=1, le=schemas.MAX_SHOWN)] = SHOWN,
    where: Conditions = None,
    text: Words = None,
    budget: Annotated[float | None, fastapi.Query(gt=0)] = None,
    history: Annotated[list[schemas.Text] | None, fastapi.Query(max_length=schemas.MAX_K)] = None,
) -> Response:
    """All that a product page shows for an id, a SKU or a product. An unknown one has no looks."""
    kept = request.app.state.storefront
    call.browser.check(where)
    options = {"k": k, "where": where, "text": text, "budget": budget}
    if history:
        return await _personal(call, sku, **options, history=history)
    asked = [call.version, call.recommender.search.index.named.get(sku), options]
    key = hashlib.sha256(json.dumps(asked).encode()).hexdigest()
    if (content := kept.answers.get(key)) is None:
        content = (await call.run(call.recommender.showcase, sku, **options)).as_json()
        kept.answers[key] = content
    caching = f"{_audience(request)}, max-age=0, s-maxage={kept.max_age}, must-revalidate"
    return _tagged(request, content, "application/json", caching)


@router.post("/api/looks", response_model=Showcase)
async def looks_for_shopper(call: Shared, body: schemas.LooksRequest) -> Response:
    """The same with a shopper's history."""
    return await _personal(call, **vars(body))


async def _personal(call: Call, sku: str, **options: Any) -> Response:
    """Neither this server nor any cache keeps it."""
    content = (await call.run(call.recommender.showcase, sku, **options)).as_json()
    return Response(content, media_type="application/json", headers={"Cache-Control": "no-store"})


@router.get(f"/{cards.PICTURES}/{{name}}.jpg", response_class=Response)
async def picture(call: Shared, request: Request, name: str) -> Response:
    """Our copy of an item's picture. Its name changes with its content."""
    kept = request.app.state.storefront
    if (content := kept.pictures.get(name)) is None:
        async with kept.decoding:
            content = await asyncio.to_thread(_picture, call, name)
        kept.pictures[name] = content
    caching = f"{_audience(request)}, max-age={YEAR_SECONDS}, immutable"
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": caching})


def _picture(call: Call, name: str) -> bytes:
    for index in call.recommender.lookup.indexes:
        if (number := index.with_hash(name)) is not None:
            return cards.picture(index, number)
    raise UnknownItemError("no item has that picture")


_EVENT = {"content": {"application/json": {"schema": schemas.EventRequest.model_json_schema()}}}


@router.post("/api/events", status_code=204, openapi_extra={"requestBody": _EVENT})
async def event(call: Shared, request: Request) -> None:
    """Logs a view, a click or an addition to the cart. Any content type will do, as for a beacon.

    Only names that the server knows are written, so no personal data can get into the log.
    """
    try:
        body = schemas.EventRequest.model_validate_json(await request.body())
    except pydantic.ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    if body.model not in call.service.models:
        raise HTTPException(404, "this server has not served that model")
    located = (call.browser.locate(name, trained=True) for name in [body.anchor, *body.items])
    anchor, *items = (index.ids[number] for index, number in located)
    logged = events.Event(body.type, body.model, body.look, anchor, items)
    request.app.state.metrics.events.labels(body.model, body.type).inc()
    try:
        await asyncio.to_thread(events.append, call.recommender.run.shop.events, logged)
    except OSError as error:
        _warn_once(str(error))
        raise HTTPException(503, "the server cannot save events just now") from error


@functools.lru_cache(1)
def _warn_once(why: str) -> None:
    log.warning("Events are not being saved: %s", why)
