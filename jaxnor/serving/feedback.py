"""The owner's verdicts on looks: saved as rules, and as rows of a `feedback.csv` to learn from."""

import contextlib
import csv
import datetime
import fcntl
import io
import logging
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.recommend.answers import look_id
from jaxnor.recommend.items.pieces import arranged
from jaxnor.serving import replies, schemas
from jaxnor.serving.calls import Shared
from jaxnor.storage import rulebook

COLUMNS = ["outfit", "item", "verdict"]
VERDICTS = {"keep": rulebook.APPROVED, "reject": rulebook.REJECTED}

log = logging.getLogger("jaxnor")
router = APIRouter()


class FeedbackFile:
    """It is opened for each look, so it may be moved away, and several servers may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            with self._locked() as file:
                self._append(file, [])
        except OSError as error:
            raise InputError(f"cannot save feedback in {path}: {error}") from error

    def add(self, ids: Sequence[str], verdict: str) -> str:
        """Returns the look's name, once its rows are on the disk. A repeat is not saved again."""
        with self._locked() as file:
            self._append(file, [])
            looks: dict[tuple[str, str], set[str]] = {}
            for _, row in tables.read(self._path, COLUMNS):
                looks.setdefault((row["outfit"], row["verdict"].lower()), set()).add(row["item"])
            earlier = [key for key, items in looks.items() if items == set(ids)]
            if earlier and earlier[-1][1] == verdict:
                return earlier[-1][0]
            name = f"{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}-{uuid.uuid4().hex[:12]}"
            self._append(file, [[name, tables.inert(item), verdict] for item in ids])
        return name

    @contextlib.contextmanager
    def _locked(self) -> Iterator[io.FileIO]:
        with self._path.open("a+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file

    def _append(self, file: io.FileIO, rows: list[list[str]]) -> None:
        """All the rows or none: part of a look would be read as another look."""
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
def feedback(call: Shared, request: Request, body: schemas.FeedbackRequest) -> replies.Saved:
    """The owner's verdict. A kept look then comes first, and a rejected one is not shown again."""
    if not call.visitor.is_owner:
        raise HTTPException(403, "a verdict needs the owner's token, set with --token")
    recommender = call.recommender
    outfit = arranged(recommender.run.model, recommender.lookup.pieces(body.items)[0])
    ids = [piece.id for piece in outfit]
    file = request.app.state.feedback
    try:
        name = file.add(ids, body.verdict) if file else look_id(ids)
        rulebook.add_verdict(recommender.run.shop, ids, VERDICTS[body.verdict])
    except OSError as error:
        log.warning("A verdict was not saved: %s", error)
        raise HTTPException(503, "the server cannot save feedback just now") from error
    call.service.read_rules()
    return replies.Saved(outfit=name)
