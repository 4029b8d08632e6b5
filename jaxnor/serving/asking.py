"""The routes that ask about clothes. Each decodes its pictures and calls the `Recommender`."""

import urllib.parse
from typing import Annotated, Any

import fastapi
import numpy as np
from fastapi import APIRouter, Request, Response

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend import answers
from jaxnor.serving import replies, schemas
from jaxnor.serving.service import Service, Shared

Count = Annotated[int, fastapi.Query(ge=1, le=schemas.MAX_K)]
Words = Annotated[str | None, fastapi.Query(max_length=schemas.MAX_TEXT)]
Conditions = Annotated[list[schemas.Text] | None, fastapi.Query(max_length=schemas.MAX_CONDITIONS)]
_PICTURE_AS_BODY = {"requestBody": schemas.RAW_PICTURE}
router = APIRouter()


@router.post("/complete")
async def complete(
    service: Shared, body: schemas.CompleteRequest, response: Response
) -> list[answers.Look] | list[answers.Completion]:
    """Whole looks that hold the given items or, with `kind`, the best items of that kind.

    If no whole look can be made, the header `Lacking-Kind` names the piece, percent-encoded.
    """
    recommender = service.recommender
    items = await service.items(body.items)
    options = {"k": body.k, "where": body.where, "text": body.text}
    brief = {"kinds": body.kinds, "budget": body.budget, "draw": body.draw}
    if body.kind is not None and not any(brief.values()):
        return await service.answer(recommender.completion_query, items, body.kind, **options)
    looks = await service.run(recommender.complete, items, kind=body.kind, **options, **brief)
    if looks.lacking:
        response.headers["Lacking-Kind"] = urllib.parse.quote(looks.lacking)
    return looks


@router.post("/similar")
async def similar(service: Shared, body: schemas.SimilarRequest) -> list[answers.Lookalike]:
    """The items that look most like one item or picture."""
    [(kind, item)] = await service.items([body.item])
    options = {"kind": kind, "k": body.k, "where": body.where}
    return await service.run(service.recommender.similar, item, **options)


@router.post("/score")
async def score(service: Shared, body: schemas.ScoreRequest) -> list[answers.Rating]:
    """Each outfit's score and probability."""
    keep = await service.items(body.keep)
    return await service.run(service.recommender.score_outfits, body.outfits, keep=keep)


@router.post("/explain")
async def explain(
    service: Shared, body: schemas.OutfitRequest
) -> answers.Reasons | replies.ExplainAnswer:
    """Why `items` score as they do. For `top` and `bottom`: the comment, and both attentions."""
    items, keep = await _outfit(service, body)
    recommender = service.recommender
    if not body.pair():
        return await service.run(recommender.explain_outfit, items, keep=keep, where=body.where)
    if body.where:
        raise InputError("where goes with items: a pair's explanation names no replacement")
    found = vars(await service.run(recommender.explain, *(item for _, item in items)))
    fields = {name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in found.items()}
    return replies.ExplainAnswer.model_validate(fields)


@router.post("/swap")
async def swap(service: Shared, body: schemas.SwapRequest) -> answers.Swap | None:
    """Which item to replace, and with which similar one; null if nothing improves the outfit."""
    items, keep = await _outfit(service, body)
    options = {"keep": keep, "change": body.change, "where": body.where}
    return await service.run(service.recommender.swap_outfit, items, **options)


async def _outfit(service: Service, body: schemas.OutfitRequest) -> tuple[list[Any], list[Any]]:
    """Its items, and those to keep."""
    if pair := body.pair():
        return [(side, await service.item(item, side)) for side, item in pair], []
    return await service.items(body.items or []), await service.items(body.keep)


@router.post("/recommend")
async def recommend(
    service: Shared, body: schemas.RecommendRequest
) -> list[answers.Recommendation]:
    """The best bottoms for a top, or tops for a bottom."""
    top = body.top and await service.item(body.top, "top")
    bottom = body.bottom and await service.item(body.bottom, "bottom")
    options = body.k, body.where, body.text, body.comments
    return await service.answer(service.recommender.partner_query, top, bottom, *options)


@router.post("/recommend/picture", openapi_extra=_PICTURE_AS_BODY)
async def recommend_for_picture(
    service: Shared,
    request: Request,
    kind: schemas.Side,
    k: Count = 10,
    comments: bool = True,
    where: Conditions = None,
    text: Words = None,
) -> list[answers.Recommendation]:
    """The same, for a picture file sent as the body. `kind` says what it shows."""
    sides = {"top": None, "bottom": None} | {kind: await service.decode(await request.body())}
    options = {"k": k, "where": where, "text": text, "comments": comments}
    return await service.answer(service.recommender.partner_query, **sides, **options)


@router.post("/picture", response_class=Response, openapi_extra=_PICTURE_AS_BODY)
async def reduce(service: Shared, request: Request) -> Response:
    """A picture file sent as the body, as an upright sRGB JPEG of at most 1,024 pixels a side."""
    return Response(await service.reduce(await request.body()), media_type="image/jpeg")
