"""The routes that ask about clothes. Each decodes its pictures and calls the `Recommender`."""

import dataclasses
import urllib.parse
from typing import Annotated, Any

import fastapi
import numpy as np
from fastapi import APIRouter, Request, Response

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend import answers
from jaxnor.serving import replies, schemas
from jaxnor.serving.calls import Call, Shared

Count = Annotated[int, fastapi.Query(ge=1, le=schemas.MAX_K)]
Words = Annotated[str | None, fastapi.Query(max_length=schemas.MAX_TEXT)]
Conditions = Annotated[list[schemas.Text] | None, fastapi.Query(max_length=schemas.MAX_CONDITIONS)]
_PICTURE_AS_BODY = {"requestBody": schemas.RAW_PICTURE}
router = APIRouter()


@router.post("/complete")
async def complete(
    call: Shared, body: schemas.CompleteRequest, response: Response
) -> list[answers.Look] | list[answers.Completion]:
    """Whole looks that hold the given items or, with `kind`, the best items of that kind.

    If no whole look can be made, the header `Lacking-Kind` names the piece, percent-encoded.
    A cart may hold socks, so unknown ids are passed over while any item is known. The header
    `Unknown-Items` counts them.
    """
    recommender = call.recommender
    items = await call.items(_known(call, body.items, response) or body.items)
    options = {"k": body.k, "where": body.where, "text": body.text, "history": body.history}
    brief = {"kinds": body.kinds, "budget": body.budget, "draw": body.draw}
    if body.kind is not None and not any(brief.values()):
        return await call.answer(recommender.completion_query, items, body.kind, **options)
    call.expect_looks(body.k * (body.draw + 1))
    looks = await call.run(recommender.complete, items, kind=body.kind, **options, **brief)
    if looks.lacking:
        response.headers["Lacking-Kind"] = urllib.parse.quote(looks.lacking)
    return looks


def _known(call: Call, items: list[Any], response: Response) -> list[Any]:
    known = [x for x in items if not isinstance(x, str) or call.recommender.lookup.has(x)]
    if len(known) < len(items):
        response.headers["Unknown-Items"] = str(len(items) - len(known))
    return known


@router.post("/rank")
async def rank(call: Shared, body: schemas.RankRequest, response: Response) -> list[float | None]:
    """Each candidate's score for this shopper, in the order given; null for an unknown one."""
    items = await call.items(_known(call, body.items, response))
    return await call.run(call.recommender.rank, body.ids, items=items, history=body.history)


@router.post("/wardrobe")
async def wardrobe(call: Shared, body: schemas.WardrobeRequest) -> answers.Wardrobe:
    """Looks from what someone owns, and the one thing to buy that makes the most new ones."""
    call.visitor.slow_down()
    options = {"k": body.k, "where": body.where, "history": body.history}
    return await call.run(call.recommender.wardrobe, await call.items(body.items), **options)


@router.post("/similar")
async def similar(call: Shared, body: schemas.SimilarRequest) -> list[answers.Lookalike]:
    """The items that look most like one item or picture."""
    [(kind, item)] = await call.items([body.item])
    options = {"kind": kind, "k": body.k, "where": body.where}
    found = await call.run(call.recommender.similar, item, **options)
    return [dataclasses.replace(x, attributes=call.browser.disclosed(x.attributes)) for x in found]


@router.post("/score")
async def score(call: Shared, body: schemas.ScoreRequest) -> list[answers.Rating]:
    """Each outfit's score and probability."""
    keep = await call.items(body.keep)
    return await call.run(call.recommender.score_outfits, body.outfits, keep=keep)


@router.post("/explain")
async def explain(
    call: Shared, body: schemas.OutfitRequest
) -> answers.Reasons | replies.ExplainAnswer:
    """Why `items` score as they do. For `top` and `bottom`: the comment, and both attentions."""
    items, keep = await _outfit(call, body)
    recommender = call.recommender
    if not body.pair():
        return await call.run(recommender.explain_outfit, items, keep=keep, where=body.where)
    if body.where:
        raise InputError("where goes with items: a pair's explanation names no replacement")
    found = vars(await call.run(recommender.explain, *(item for _, item in items)))
    fields = {name: x.tolist() if isinstance(x, np.ndarray) else x for name, x in found.items()}
    return replies.ExplainAnswer.model_validate(fields)


@router.post("/swap")
async def swap(call: Shared, body: schemas.SwapRequest) -> answers.Swap | None:
    """Which item to replace, and with which similar one; null if nothing improves the outfit."""
    items, keep = await _outfit(call, body)
    options = {"keep": keep, "change": body.change, "where": body.where}
    return await call.run(call.recommender.swap_outfit, items, **options)


async def _outfit(call: Call, body: schemas.OutfitRequest) -> tuple[list[Any], list[Any]]:
    """Its items, and those to keep."""
    if pair := body.pair():
        return [(side, await call.item(item, side)) for side, item in pair], []
    return await call.items(body.items or []), await call.items(body.keep)


@router.post("/recommend")
async def recommend(call: Shared, body: schemas.RecommendRequest) -> list[answers.Recommendation]:
    """The best bottoms for a top, or tops for a bottom."""
    top = body.top and await call.item(body.top, "top")
    bottom = body.bottom and await call.item(body.bottom, "bottom")
    options = {"k": body.k, "where": body.where, "text": body.text, "comments": body.comments}
    return await call.answer(call.recommender.partner_query, top, bottom, **options)


@router.post("/recommend/picture", openapi_extra=_PICTURE_AS_BODY)
async def recommend_for_picture(
    call: Shared,
    request: Request,
    kind: schemas.Side,
    k: Count = 10,
    comments: bool = True,
    where: Conditions = None,
    text: Words = None,
) -> list[answers.Recommendation]:
    """The same, for a picture file sent as the body. `kind` says what it shows."""
    sides = {"top": None, "bottom": None} | {kind: await call.decode(await request.body())}
    options = {"k": k, "where": where, "text": text, "comments": comments}
    return await call.answer(call.recommender.partner_query, **sides, **options)


@router.post("/picture", response_class=Response, openapi_extra=_PICTURE_AS_BODY)
async def reduce(call: Shared, request: Request) -> Response:
    """A picture file sent as the body, as an upright sRGB JPEG of at most 1,024 pixels a side."""
    return Response(await call.reduce(await request.body()), media_type="image/jpeg")
