"""The routes that tell what there is: the run, the items and their pictures."""

import asyncio
from typing import Annotated

import fastapi
from fastapi import APIRouter, Request, Response

from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.set_model import SetModel
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.wording import Wish
from jaxnor.serving import replies, schemas
from jaxnor.serving.asking import Conditions, Count, Words
from jaxnor.serving.service import Shared

MAX_CONTAINS = 200  # Characters.
ATTENTIONS = ("mutual", "words")

Trained = Annotated[
    bool, fastapi.Query(description="Also find the run's own items, which precedents name.")
]
router = APIRouter()


@router.get("/run")
async def about(service: Shared, request: Request) -> replies.About:
    """What the run learned from, what it can do, and the filters that suit its index."""
    stock = service.stock
    engine, tests = stock.engine, stock.engine.record.get("attention", {})
    return replies.About(
        kinds=stock.kinds,
        whole_outfits=engine.whole_outfits,
        learned_from=_learned(engine),
        reads_words=engine.trained.features.text is not None,
        calibrated=engine.commentary.calibration is not None,
        comment_source=engine.record["data"]["comments"],
        attention=[name for name in ATTENTIONS if (tests.get(name) or {}).get("passes")],
        saves_feedback=request.app.state.feedback is not None,
        edits=request.app.state.editor is not None,
        filters=stock.filters,
        prices=stock.prices,
        picture_shape=stock.picture_shape,
    )


def _learned(engine: Engine) -> replies.Learned:
    data, model = engine.record["data"], engine.trained.model
    is_untrained = isinstance(model, SetModel) and not model.mix.learned
    outfits = 0 if is_untrained else data.get("outfits", data["pairs"])["train"]
    return replies.Learned(
        catalogue=data["catalogue"], synthetic=data["synthetic"], outfits=outfits
    )


@router.get("/items")
async def items(
    service: Shared,
    kind: Words = None,
    contains: Annotated[str, fastapi.Query(max_length=MAX_CONTAINS)] = "",
    text: Words = None,
    where: Conditions = None,
    id: Annotated[list[schemas.Text] | None, fastapi.Query(max_length=schemas.MAX_K)] = None,
    trained: Trained = False,
    offset: Annotated[int, fastapi.Query(ge=0)] = 0,
    limit: Count = 24,
) -> replies.Listing:
    """A page of the index or, with `id` given once for each, just those items in that order.

    Every word of `contains` must be in the id or an attribute. `text` is a description, and puts
    the items that fit it first.
    """
    stock = service.stock
    engine = stock.engine
    if id and (kind or contains or text or where):
        raise InputError("id goes without kind, contains, text and where")
    wish = await service.run(lambda: Wish.of(text, engine.trained.features)) if text else None

    def found() -> tuple[int, list[replies.Listed]]:
        if id:
            return len(id), [stock.listed(*stock.located(x, trained=trained)) for x in id]
        numbers = stock.matching(kind, contains, where)
        numbers = stock.described(numbers, text, wish) if text and wish else numbers
        return len(numbers), [stock.listed(engine.index, n) for n in numbers[offset:][:limit]]

    total, page = await asyncio.to_thread(found)
    source = engine.record["data"]["comments"]
    return replies.Listing(total=total, items=page, comment_source=source)


@router.get("/thumbnail", response_class=Response)
def thumbnail(
    service: Shared,
    id: Annotated[str, fastapi.Query(max_length=schemas.MAX_TEXT)],
    trained: Trained = False,
) -> Response:
    """An item's picture as a small JPEG."""
    index, number = service.stock.located(id, trained=trained)
    return Response(index.thumbnail(number), media_type="image/jpeg")
