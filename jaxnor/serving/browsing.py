"""The routes that tell what there is: the run, the items and their pictures."""

import asyncio
from typing import Annotated

import fastapi
import numpy as np
from fastapi import APIRouter, Request, Response

from jaxnor.data_pipeline.catalogue.kinds import shown_order
from jaxnor.recommend.stock.browsing import Listed
from jaxnor.serving import editing, replies, schemas
from jaxnor.serving.asking import Conditions, Count, Words
from jaxnor.serving.calls import Shared

MAX_CONTAINS = 200  # Characters.
ATTENTIONS = ("mutual", "words")

Trained = Annotated[
    bool, fastapi.Query(description="Also find the run's own items, which precedents name.")
]
router = APIRouter()


@router.get("/run")
async def about(call: Shared, request: Request) -> replies.About:
    """What the run learned from, what it can do, and the filters that suit its index."""
    recommender = call.recommender
    run = recommender.run
    data = run.record["data"]
    tests = run.record.get("attention", {})
    outfits = data["outfits"]["train"] if run.model.has_learned else 0
    return replies.About(
        kinds=call.browser.kinds,
        photo_kinds=sorted(recommender.photo_kinds, key=shown_order),
        detects_kinds=not run.model.reads_regions,
        learned_from=replies.Learned(
            catalogue=data["catalogue"], synthetic=data["synthetic"], outfits=outfits
        ),
        reads_words=run.trained.features.text is not None,
        calibrated=run.calibration is not None,
        comment_source=recommender.comment_source,
        attention=[name for name in ATTENTIONS if (tests.get(name) or {}).get("passes")],
        saves_feedback=call.visitor.is_owner,
        has_owner=request.app.state.policy.token is not None,
        editor=editing.source(request.app.state.editor),
        filters=call.browser.filters,
        prices=call.browser.prices,
        picture_shape=call.browser.picture_shape,
    )


@router.get("/items")
async def items(
    call: Shared,
    kind: Words = None,
    contains: Annotated[str, fastapi.Query(max_length=MAX_CONTAINS)] = "",
    text: Words = None,
    where: Conditions = None,
    id: Annotated[list[schemas.Text] | None, fastapi.Query(max_length=schemas.MAX_K)] = None,
    trained: Trained = False,
    offset: Annotated[int, fastapi.Query(ge=0)] = 0,
    limit: Count = 24,
) -> replies.Listing:
    """A page of the index or, with `id` given once for each, those that pass, in that order.

    Every word of `contains` must be in the id or an attribute. `text` is a description, and keeps
    the items that fit it, the best first.
    """
    recommender = call.recommender
    browser = call.browser
    browser.check(where)
    words = await call.run(recommender.words, text=text) if text else None

    def found() -> tuple[int, list[Listed]]:
        located = [browser.locate(name, trained=trained) for name in id or ()]
        if id and not (kind or contains or words or where):
            return len(id), [browser.listed(*each) for each in located]
        numbers = browser.matching(kind, contains, where, words)
        if id:
            named = np.array([n for index, n in located if index is recommender.search.index], int)
            numbers = named[np.isin(named, numbers)]
        page = numbers[offset : offset + limit]
        return len(numbers), [browser.listed(recommender.search.index, number) for number in page]

    total, page = await asyncio.to_thread(found)
    return replies.Listing(total=total, items=page, comment_source=recommender.comment_source)


@router.get("/thumbnail", response_class=Response)
def thumbnail(
    call: Shared,
    id: Annotated[str, fastapi.Query(max_length=schemas.MAX_TEXT)],
    trained: Trained = False,
) -> Response:
    """An item's picture as a small JPEG."""
    index, number = call.browser.locate(id, trained=trained)
    return Response(index.thumbnail(number), media_type="image/jpeg")
