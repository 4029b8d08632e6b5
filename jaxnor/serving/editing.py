"""The routes that take an outfit photo. They use the shop's own items, or else a Fashion++ run."""

import base64
import io
from typing import Literal

import numpy as np
from fastapi import APIRouter, Request
from PIL import Image
from pydantic import BaseModel, Field

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos.cut_outs import CutOut
from jaxnor.data_pipeline.photos.labels import GARMENTS, TOP
from jaxnor.editing.editor import Editor
from jaxnor.jobs.editor.shop_editor import ShopEditor
from jaxnor.serving import gate, schemas
from jaxnor.serving.asking import Conditions
from jaxnor.serving.calls import Shared

router = APIRouter()


class Garment(BaseModel):
    """A garment cut out of a photo, as a JPEG in base64. Other routes take it as an item."""

    kind: str
    picture: str


class ShopStep(BaseModel):
    """The photo with one of the shop's items, as a JPEG in base64."""

    id: str
    picture: str
    score: float
    probability: float | None
    sentence: str
    reason: str


class ShopEditAnswer(BaseModel):
    """`steps` go from a small change to a large one. There may be none."""

    garment: str | None
    sentence: str
    fine: bool = Field(description="The outfit is good, so the steps only show a variation.")
    department: str = Field(description="Whom the items are for, if the clothes decided that.")
    score_before: float
    probability_before: float | None
    photo: str
    step: int = Field(description="The one that is advised, from 1.")
    steps: list[ShopStep]
    notice: str


class EditStep(BaseModel):
    """`nearest` names the training photos with the nearest garments, the nearest first."""

    picture: str
    score: float
    sentence: str
    nearest: list[str]
    cut_out: Garment


class EditAnswer(BaseModel):
    """Fashion++'s. Pictures are JPEG files in base64. `inventory` has each of those named."""

    garment: str
    fine: bool = Field(description="No edit gains enough, so the steps only show a variation.")
    score_before: float
    photo: str
    steps: list[EditStep]
    inventory: dict[str, str]


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _jpeg(pixels: np.ndarray | Image.Image) -> str:
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(buffer, "JPEG", quality=88)
    return _text(buffer.getvalue())


def _described(garment: CutOut) -> Garment:
    return Garment(kind=garment.kind, picture=_text(garment.picture))


def warmed(editor: Editor) -> Editor:
    """With all that an edit needs compiled."""
    photo = np.zeros((64, 64, 3), np.uint8)
    editor.parse(photo)
    next(editor.steps(editor.plan(photo, np.pad(np.full((32, 32), TOP, np.uint8), 16))))
    return editor


def source(editor: Editor | None) -> Literal["shop", "photos", "drawings"]:
    """What edits come from: the shop's items, or what a Fashion++ run learned from."""
    return "shop" if editor is None else "drawings" if editor.is_synthetic else "photos"


def _by_fashionpp(editor: Editor, content: bytes, garment: str | None, change: str) -> EditAnswer:
    with gate.as_upload():
        photo = np.asarray(pictures.decode(content))
    plan = editor.plan(photo, None, garment, change)
    steps = list(editor.steps(plan))
    return EditAnswer(
        garment=GARMENTS[plan.garment],
        fine=plan.fine,
        score_before=plan.scores[0],
        photo=_jpeg(plan.photo),
        steps=[
            EditStep(
                picture=_jpeg(step.rendering.pixels),
                score=step.score,
                sentence=step.sentence,
                nearest=list(step.nearest),
                cut_out=_described(step.cut_out),
            )
            for step in steps
        ],
        inventory={name: _text(x) for step in steps for name, x in step.nearest.items()},
    )


def _by_shop(
    editor: ShopEditor, content: bytes, garment: str | None, where: list[str] | None
) -> ShopEditAnswer:
    found = editor.edit(content, garment=garment, where=where, full_size=False)
    steps = [vars(step) | {"picture": _jpeg(step.edited)} for step in found.shop]
    return ShopEditAnswer.model_validate(
        vars(found) | {"photo": _jpeg(found.photo), "steps": steps}
    )


@router.post("/edit", openapi_extra={"requestBody": schemas.RAW_PICTURE})
async def edit(
    call: Shared,
    request: Request,
    garment: Literal["outerwear", "top", "skirt", "pants", "dress"] | None = None,
    where: Conditions = None,
    change: Literal["both", "shape", "texture"] | None = None,
) -> ShopEditAnswer | EditAnswer:
    """An outfit photo, sent as the body, after each step of the smallest change that helps it.

    `where` filters the shop's items. `change` is for a server with `--edit-workdir`.
    """
    content = await request.body()
    if editor := request.app.state.editor:
        if where:
            raise InputError("this server's edits are Fashion++'s, which take no `where`")
        return await call.run(_by_fashionpp, editor, content, garment, change or "both")
    if change:
        raise InputError("`change` needs a server that was started with --edit-workdir")
    return await call.run(_by_shop, ShopEditor(call.recommender), content, garment, where=where)


@router.post("/garments", openapi_extra={"requestBody": schemas.RAW_PICTURE})
async def garments(call: Shared, request: Request) -> list[Garment]:
    """The pieces worn in an outfit photo, which is sent as the body."""
    editor = request.app.state.editor or ShopEditor(call.recommender)
    return list(map(_described, await call.run(editor.garments, await request.body())))
