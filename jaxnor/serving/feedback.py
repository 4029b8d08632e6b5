"""Saving which looks people keep or reject, as rows of a catalogue's `feedback.csv`."""

import csv
import datetime
import fcntl
import io
import logging
import os
import uuid
from collections.abc import Sequence
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.recommend.items.pieces import arranged
from jaxnor.serving import replies, schemas
from jaxnor.serving.service import Shared

COLUMNS = ["outfit", "item", "verdict"]

log = logging.getLogger("jaxnor")
router = APIRouter()


class FeedbackFile:
    """It is opened for each look, so it may be moved away, and several servers may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._append([])
        except OSError as error:
            raise InputError(f"cannot save feedback in {path}: {error}") from error

    def add(self, ids: Sequence[str], verdict: str) -> str:
        """Returns the look's new name, once its rows are on the disk."""
        name = f"{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:12]}"
        self._append([[name, tables.inert(item), verdict] for item in ids])
        return name

    def _append(self, rows: list[list[str]]) -> None:
        """All the rows or none: part of a look would be read as another look."""
        with self._path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = os.fstat(file.fileno()).st_size
            text = io.StringIO()
            if size:
                _check_header(os.pread(file.fileno(), 100, 0))
                text.write("" if os.pread(file.fileno(), 1, size - 1) == b"\n" else "\r\n")
            csv.writer(text).writerows(rows if size else [COLUMNS, *rows])
            content = text.getvalue().encode()
            if size + len(content) > tables.MAX_BYTES:
                raise OSError("it has reached the size limit of a table")
            try:
                while content:
                    content = content[file.write(content) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        if not size:
            _sync_folder(self._path.absolute().parent)


def _check_header(start: bytes) -> None:
    [line, *_] = [*start.decode("utf-8-sig", errors="replace").splitlines(), ""]
    if [cell.strip(' "').lower() for cell in line.split(",")] != COLUMNS:
        raise OSError(f"its first line is not {','.join(COLUMNS)}")


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@router.post("/feedback")
def feedback(service: Shared, request: Request, body: schemas.FeedbackRequest) -> replies.Saved:
    """Saves that a look was kept or rejected, for the next training."""
    if (file := request.app.state.feedback) is None:
        raise HTTPException(404, "this server was started without --feedback")
    recommender = service.recommender
    outfit = arranged(recommender.run.model, recommender.lookup.pieces(body.items)[0])
    try:
        return replies.Saved(outfit=file.add([piece.id for piece in outfit], body.verdict))
    except OSError as error:
        log.warning("A look's feedback was not saved: %s", error)
        raise HTTPException(503, "the server cannot save feedback just now") from error
