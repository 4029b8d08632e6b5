"""What a request must pass before it is read: the token, the size limit and the load limit."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterator

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jaxnor.data_pipeline.errors import InputError, TooLargeError

MAX_PICTURE_BYTES = 8 * 2**20
MAX_BODY_BYTES = 12 * 2**20  # One largest picture in base64, with room to spare.
MAX_PIXELS = 25_000_000
BODY_SECONDS = 60
TOO_LARGE = f"the upload is larger than the limit of {MAX_PICTURE_BYTES // 2**20} MiB"


@contextlib.contextmanager
def as_upload(content: bytes) -> Iterator[None]:
    """Around a picture's decoding: checks its length first, and words its errors for a client."""
    if len(content) > MAX_PICTURE_BYTES:
        raise TooLargeError(TOO_LARGE)
    try:
        yield
    except InputError as error:
        raise type(error)(f"the upload is {error}") from None


class Gate:
    """ASGI middleware for `/api/`. `capacity` is how many POST requests may be in progress."""

    def __init__(self, app: ASGIApp, token: str | None, capacity: int) -> None:
        self._app, self._token, self._room = app, token, capacity

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses the request or passes it on."""
        guarded = scope["type"] == "http" and scope["path"].startswith("/api/")
        if guarded and (refusal := self._refusal(Headers(scope=scope), scope["method"])):
            return await refusal(scope, receive, send)
        if not guarded or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        self._room -= 1
        try:
            await self._app(scope, _limited(receive), send)
        finally:
            self._room += 1

    def _refusal(self, headers: Headers, method: str) -> JSONResponse | None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.encode("latin-1"), self._token.encode())
        ):
            return JSONResponse(
                {"detail": "a valid token is needed"}, 401, {"WWW-Authenticate": "Bearer"}
            )
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return JSONResponse({"detail": TOO_LARGE}, 413)
        if method == "POST" and self._room <= 0:
            return JSONResponse(
                {"detail": "the server is busy; try again"}, 429, {"Retry-After": "1"}
            )
        return None


def _limited(receive: Receive) -> Receive:
    """Ends a body that has no stated length once it is too long, and any body that stalls."""
    received, deadline = 0, asyncio.get_running_loop().time() + BODY_SECONDS

    async def limited() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError as error:
            raise HTTPException(408, f"the upload took more than {BODY_SECONDS} s") from error
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            raise HTTPException(413, TOO_LARGE)
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "the upload was cut off")
        return message

    return limited
