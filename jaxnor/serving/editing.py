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
from jaxnor.editing.cut_outs import CutOut
from jaxnor.editing.engine import EditEngine
from jaxnor.model.editor.fashionability import STEPS
from jaxnor.serving import gate, replies, schemas

router = APIRouter()


def _jpeg(pixels: np.ndarray) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=88)
    return base64.b64encode(buffer.getvalue()).decode()


def _decoded(content: bytes) -> np.ndarray:
    with gate.as_upload():
        return np.asarray(pictures.decode(content))


def _described(garment: CutOut) -> replies.Garment:
    return replies.Garment(kind=garment.kind, picture=base64.b64encode(garment.picture).decode())


class EditService:
    """Compiles everything that an edit needs when it is made."""

    def __init__(self, edit_engine: EditEngine) -> None:
        self._edit_engine, self._thread = edit_engine, concurrent.futures.ThreadPoolExecutor(1)
        photo = np.zeros((64, 64, 3), np.uint8)
        edit_engine.parse(photo)
        edit_engine.step(
            edit_engine.plan(photo, np.pad(np.full((32, 32), TOP, np.uint8), 16), None, "both"), 1
        )

    def _edit(self, content: bytes, garment: str | None, change: str) -> replies.EditAnswer:
        edit_engine, stored = self._edit_engine, self._edit_engine.stored
        plan = edit_engine.plan(_decoded(content), None, garment, change)
        steps = [edit_engine.step(plan, k) for k in range(1, STEPS + 1)]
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
                    nearest=[stored.names[n] for n in step.nearest],
                    cut_out=_described(step.cut_out),
                )
                for step in steps
            ],
            inventory={
                stored.names[n]: base64.b64encode(stored.cut_out(n, plan.garment)).decode()
                for step in steps
                for n in step.nearest
            },
        )

    async def edit(self, content: bytes, garment: str | None, change: str) -> replies.EditAnswer:
        """Runs on the editor's thread."""
        return await asyncio.wrap_future(self._thread.submit(self._edit, content, garment, change))

    async def garments(self, content: bytes) -> list[replies.Garment]:
        """So does this."""
        job = self._thread.submit(lambda: self._edit_engine.garments(_decoded(content), None))
        return [_described(garment) for garment in await asyncio.wrap_future(job)]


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
    return await service.edit(await request.body(), garment, change)


@router.post("/garments", openapi_extra={"requestBody": schemas.RAW_PICTURE})
async def garments(
    service: Annotated[EditService, Depends(_service)], request: Request
) -> list[replies.Garment]:
    """The garments worn in an outfit photo, which is sent as the body."""
    return await service.garments(await request.body())
