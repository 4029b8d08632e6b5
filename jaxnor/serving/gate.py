"""What a request must pass before it is read: the token, the size limit and the load limit.

Everything is guarded but a short list of public pages, so no new route or spelling escapes.
"""

import asyncio
import contextlib
import dataclasses
import secrets
from collections.abc import Iterator

from starlette.datastructures import Headers, QueryParams
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures

PUBLIC_ROUTES = ("/", "/health", "/docs", "/openapi.json")
PUBLIC_FOLDER = "/page/"  # Of static files.
# Their body is a file.
PICTURE_ROUTES = ("/api/picture", "/api/recommend/picture", "/api/edit", "/api/garments")
MAX_JSON_BYTES = 12 * 2**20
MAX_HELD_BYTES = 768 * 2**20  # Of the bodies of all requests in progress.
BODY_SECONDS = 60
TOO_LARGE = f"the upload is larger than the limit of {pictures.MAX_BYTES // 2**20} MiB"
JSON_TOO_LARGE = (
    f"the body is larger than the limit of {MAX_JSON_BYTES // 2**20} MiB; "
    "POST a large picture to /api/picture first, and send the copy that comes back"
)
_BUSY = "the server is busy; try again"


def check_token(token: str | None) -> None:
    """Refuses what an unset shell variable leaves, and a token that no header can carry."""
    if token is not None and (not token or token != token.strip()):
        raise InputError(
            "the token (--token or JAXNOR_TOKEN) is empty, or has spaces around it. "
            "To serve without a token, set neither"
        )


@contextlib.contextmanager
def as_upload() -> Iterator[None]:
    """Around a picture's decoding: words its errors for a client."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"the upload is {error}") from None


@dataclasses.dataclass(repr=False)
class Gate:
    """ASGI middleware. `capacity` is how many requests that queue may be in progress."""

    app: ASGIApp
    token: str | None
    capacity: int
    in_progress: int = 0
    held_bytes: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses the request or passes it on."""
        guarded = scope["type"] == "http" and not _is_public(scope)
        if guarded and (refusal := self._refusal(scope)):
            await refusal(scope, receive, send)
        elif guarded and _queues(scope):
            await self._counted(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (
            scheme.lower() == "bearer"
            and secrets.compare_digest(given.encode("latin-1"), self.token.encode())
        ):
            return JSONResponse(
                {"detail": "a valid token is needed"}, 401, {"WWW-Authenticate": "Bearer"}
            )
        most, too_large = _limit(scope)
        if int(headers.get("content-length", 0)) > most:
            return JSONResponse({"detail": too_large}, 413)
        if _queues(scope) and self.in_progress >= self.capacity:
            return JSONResponse({"detail": _BUSY}, 429, {"Retry-After": "1"})
        return None

    async def _counted(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Passes on a request that adds to the load. Ends a body that stalls or passes a limit."""
        most, too_large = _limit(scope)
        deadline = asyncio.get_running_loop().time() + BODY_SECONDS
        received = 0

        async def limited() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError as error:
                raise HTTPException(408, f"the upload took more than {BODY_SECONDS} s") from error
            size = len(message.get("body", b""))
            received += size
            self.held_bytes += size
            if received > most:
                raise HTTPException(413, too_large)
            if self.held_bytes > MAX_HELD_BYTES:
                raise HTTPException(429, _BUSY, {"Retry-After": "1"})
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "the upload was cut off")
            return message

        self.in_progress += 1
        try:
            await self.app(scope, limited, send)
        finally:
            self.in_progress -= 1
            self.held_bytes -= received


def route_path(scope: Scope) -> str:
    """The path that routes are matched with: the request's, less any `root_path` before it."""
    path = scope["path"]
    root = scope.get("root_path", "")
    return path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path


def _is_public(scope: Scope) -> bool:
    path = route_path(scope)
    is_listed = path in PUBLIC_ROUTES or path.startswith(PUBLIC_FOLDER)
    return is_listed and scope["method"] in ("GET", "HEAD")


def _queues(scope: Scope) -> bool:
    """Whether it may wait for the model: any request with a body, or with words to read."""
    return scope["method"] != "GET" or "text" in QueryParams(scope["query_string"])


def _limit(scope: Scope) -> tuple[int, str]:
    """The most bytes in this request's body, and what is said of more."""
    if route_path(scope) in PICTURE_ROUTES:
        return pictures.MAX_BYTES, TOO_LARGE
    return MAX_JSON_BYTES, JSON_TOO_LARGE
