"""The route that edits an outfit photo. It has its own thread, so recommendations do not wait."""

import asyncio
import base64
import concurrent.futures
import io
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Request
from PIL import Image

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos.labels import GARMENTS, TOP
from jaxnor.editing.editor import CutOut, Editor
from jaxnor.serving import gate, replies, schemas

router = APIRouter()


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _jpeg(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=88)
    return _text(buffer.getvalue())


def _described(garment: CutOut) -> replies.Garment:
    return replies.Garment(kind=garment.kind, picture=_text(garment.picture))


class EditService(concurrent.futures.ThreadPoolExecutor):
    """The editor and its thread. Compiles everything that an edit needs when it is made."""

    def __init__(self, editor: Editor) -> None:
        super().__init__(1)
        self.editor = editor
        photo = np.zeros((64, 64, 3), np.uint8)
        editor.parse(photo)
        next(editor.steps(editor.plan(photo, np.pad(np.full((32, 32), TOP, np.uint8), 16))))


def _edit(editor: Editor, content: bytes, garment: str | None, change: str) -> replies.EditAnswer:
    with gate.as_upload():
        photo = np.asarray(pictures.decode(content))
    plan = editor.plan(photo, None, garment, change)
    steps = list(editor.steps(plan))
    return replies.EditAnswer(
        garment=GARMENTS[plan.garment],
        fine=plan.fine,
        score_before=plan.scores[0],
        photo=_jpeg(plan.photo),
        steps=[
            replies.EditStep(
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


async def _service(request: Request) -> EditService:
    if request.app.state.editor is None:
        raise HTTPException(404, "this server was started without --edit-workdir")
    return request.app.state.editor


@router.post("/edit", openapi_extra={"requestBody": schemas.RAW_PICTURE})
async def edit(
    service: Annotated[EditService, Depends(_service)],
    request: Request,
    garment: Literal["top", "skirt", "pants", "dress"] | None = None,
    change: Literal["both", "shape", "texture"] = "both",
) -> replies.EditAnswer:
    """An outfit photo, sent as the body, after each of ten steps of its smallest edit."""
    job = service.submit(_edit, service.editor, await request.body(), garment, change)
    return await asyncio.wrap_future(job)


@router.post("/garments", openapi_extra={"requestBody": schemas.RAW_PICTURE})
async def garments(
    service: Annotated[EditService, Depends(_service)], request: Request
) -> list[replies.Garment]:
    """The garments worn in an outfit photo, which is sent as the body."""
    job = service.submit(service.editor.garments, await request.body())
    return [_described(garment) for garment in await asyncio.wrap_future(job)]
