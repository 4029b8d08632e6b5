"""The routes that ask the model about clothes. Each gives what Python's `Recommender` gives."""

from collections.abc import Sequence
from typing import Annotated, Any

import fastapi
import numpy as np
from fastapi import APIRouter, Request, Response

from jaxnor.data_pipeline.catalogue.kinds import kind_named, other_side
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.prepare.questions import packed
from jaxnor.recommend import answers
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import Piece, features_of
from jaxnor.serving import replies, schemas
from jaxnor.serving.service import Given, Service, Shared
from jaxnor.serving.worker import Batched

Count = Annotated[int, fastapi.Query(ge=1, le=schemas.MAX_K)]
Words = Annotated[str | None, fastapi.Query(max_length=schemas.MAX_TEXT)]
Conditions = Annotated[list[schemas.Text] | None, fastapi.Query(max_length=schemas.MAX_CONDITIONS)]
router = APIRouter()


@router.post("/complete")
async def complete(
    service: Shared, body: schemas.CompleteRequest
) -> list[answers.Look] | list[answers.Completion]:
    """Whole looks that hold the given items or, with `kind`, the best items of that kind."""
    engine, given = service.stock.engine, (await service.all_given(body.items)).values()

    def work() -> Any:
        pieces = service.pieces(engine, given)
        if body.kind is None:
            return engine.looks(pieces, body.k, where=body.where, text=body.text)
        query = engine.query(pieces, body.kind, body.k, where=body.where, text=body.text)
        return Batched(engine, engine.completing(query))

    found = await service.run(work)
    if body.kind is None:
        return found
    return [answers.Completion(x.id, kind_named(body.kind), x.score) for x in found]


@router.post("/similar")
async def similar(service: Shared, body: schemas.SimilarRequest) -> list[answers.Lookalike]:
    """The items that look most like one item or picture."""
    engine, given = service.stock.engine, await service.given(body.item)
    if not isinstance(given.item, str):
        given = given._replace(item=given.item._replace(trusted=True))
    return await service.run(
        lambda: engine.similar(service.pieces(engine, [given])[0], body.k, body.where)
    )


@router.post("/score")
async def score(service: Shared, body: schemas.ScoreRequest) -> list[answers.Rating]:
    """Each outfit's score and probability."""
    engine, kept = service.stock.engine, (await service.all_given(body.keep)).values()
    return await service.run(lambda: _rated(engine, body.outfits, service.pieces(engine, kept)))


def _rated(
    engine: Engine, outfits: Sequence[Sequence[str]], kept: Sequence[Piece]
) -> list[answers.Rating]:
    pieces, rows = list[Piece](), []
    for number, ids in enumerate(outfits, 1):
        try:
            outfit = engine.outfit([*map(engine.piece, ids), *kept])
        except InputError as error:
            raise type(error)(f"outfit {number}: {error}") from None
        rows.append(range(len(pieces), len(pieces) + len(outfit)))
        pieces += outfit
    scores = engine.scorer.rate(features_of(pieces), packed(rows)).tolist() if rows else []
    return [engine.rating(each) for each in scores]


@router.post("/explain")
async def explain(
    service: Shared, body: schemas.OutfitRequest
) -> answers.Reasons | replies.ExplainAnswer:
    """Why `items` score as they do. For `top` and `bottom`: the comment, and both attentions."""
    engine, (free, kept) = service.stock.engine, await _outfit(service, body)

    def of_pair() -> replies.ExplainAnswer:
        found = vars(engine.explain(*(x.features for x in service.pieces(engine, free))))
        fields = {k: x.tolist() if isinstance(x, np.ndarray) else x for k, x in found.items()}
        return replies.ExplainAnswer.model_validate(fields)

    def of_items() -> answers.Reasons:
        pieces, staying = service.pieces(engine, free), service.pieces(engine, kept)
        mask = engine.mask(body.where)
        if staying:
            ids = {piece.id for piece in staying}
            may_go = engine.index.kinds.are(*{x.kind for x in pieces if x.id not in ids})
            mask = may_go if mask is None else mask & may_go
        return service.explainer(engine, [*pieces, *staying], mask)

    if body.pair() and body.where:
        raise InputError("where goes with items: a pair's explanation names no replacement")
    return await service.run(of_pair if body.pair() else of_items)


@router.post("/swap")
async def swap(
    service: Shared, body: schemas.SwapRequest
) -> answers.OutfitSwap | answers.Swap | None:
    """Which item to replace, and with which similar one; null if nothing improves the outfit."""
    engine, (free, kept) = service.stock.engine, await _outfit(service, body)

    def work() -> answers.OutfitSwap | None:
        pieces, staying = service.pieces(engine, free), service.pieces(engine, kept)
        ids = [piece.id for piece in staying]
        return engine.swap([*pieces, *staying], body.change, keep=ids, where=body.where)

    found = await service.run(work)
    return found.of_pair() if found and body.pair() else found


async def _outfit(service: Service, body: schemas.OutfitRequest) -> tuple[list[Given], list[Given]]:
    """Its items, and those to keep."""
    if pair := body.pair():
        return [await service.given(item, side) for side, item in pair], []
    items = body.items or []
    given = await service.all_given([*body.keep, *items])
    return [given[item] for item in items], [given[item] for item in body.keep]


@router.post("/recommend")
async def recommend(
    service: Shared, body: schemas.RecommendRequest
) -> list[answers.Recommendation]:
    """The best bottoms for a top, or tops for a bottom."""
    item, kind = (body.bottom, "bottom") if body.top is None else (body.top, "top")
    if item is None or (body.top is not None and body.bottom is not None):
        raise InputError("give either a top or a bottom")
    return await _partners(service, await service.given(item, kind), body)


@router.post("/recommend/picture", openapi_extra={"requestBody": schemas.RAW_PICTURE})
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
    photo = await service.decode(await request.body())
    options = schemas.RecommendRequest(k=k, comments=comments, where=where or [], text=text)
    return await _partners(service, Given(photo, kind), options)


async def _partners(service: Service, given: Given, options: schemas.RecommendRequest) -> Any:
    engine = service.stock.engine

    def work() -> Batched:
        [piece] = service.pieces(engine, [given])
        query = engine.query(
            [piece], other_side(piece.kind), options.k, where=options.where, text=options.text
        )
        return Batched(engine, query._replace(comments=options.comments))

    return await service.run(work)


@router.post(
    "/picture", response_class=Response, openapi_extra={"requestBody": schemas.RAW_PICTURE}
)
async def reduce(service: Shared, request: Request) -> Response:
    """A picture file sent as the body, as an upright sRGB JPEG of at most 1,024 pixels a side."""
    return Response(await service.reduce(await request.body()), media_type="image/jpeg")
