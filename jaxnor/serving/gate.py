"""What a request must pass before it is read: the token, and limits on rate, size and load.

Everything is guarded but a short list of open pages, so no new route or spelling escapes.
"""

import asyncio
import contextlib
import dataclasses
from collections.abc import Iterator

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.serving.access import PICTURE_COST, Policy, Visitor
from jaxnor.serving.worker import busy

OPEN_ROUTES = ("/", "/health", "/docs", "/openapi.json", "/looks.js")
OPEN_FOLDERS = ("/page/", "/parts/")  # Of static files.
ITEM_PICTURES = ("/pictures/", "/api/thumbnail")
# Their body is a file.
PICTURE_ROUTES = ("/api/picture", "/api/recommend/picture", "/api/edit", "/api/garments")
MAX_JSON_BYTES = 12 * 2**20
PUBLIC_JSON_BYTES = 2 * 2**20
PUBLIC_PICTURE_BYTES = 8 * 2**20
MAX_EVENT_BYTES = 8192
MAX_HELD_BYTES = 768 * 2**20  # Of the bodies of all requests in progress.
BODY_SECONDS = 60
TOO_LARGE = "the upload is larger than the limit of {} MiB"
JSON_TOO_LARGE = (
    "the body is larger than the limit of {} MiB; "
    "POST a large picture to /api/picture first, and send the copy that comes back"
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
    """ASGI middleware. `capacity` is how many requests with a body may be in progress.

    It leaves the sender in the request's `state.visitor`, which is None for an unknown one.
    """

    app: ASGIApp
    policy: Policy
    capacity: int
    in_progress: int = 0
    held_bytes: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuses the request or passes it on."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        try:
            visitor = self.policy.visitor(scope)
            if not _is_open(scope):
                self._check(scope, visitor)
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            return await refusal(scope, receive, send)
        scope["state"] = {**scope.get("state", {}), "visitor": visitor}
        if visitor and _has_body(scope):
            return await self._counted(scope, receive, send, _limit(scope, visitor))
        return await self.app(scope, receive, send)

    def _check(self, scope: Scope, visitor: Visitor | None) -> None:
        if visitor is None:
            raise HTTPException(401, "a valid token is needed", {"WWW-Authenticate": "Bearer"})
        path = route_path(scope)
        if visitor.allowance:
            visitor.allowance.spend(PICTURE_COST if path.startswith(ITEM_PICTURES) else 1)
        if path in PICTURE_ROUTES:
            visitor.slow_down()
        most, too_large = _limit(scope, visitor)
        if int(Headers(scope=scope).get("content-length", 0)) > most:
            raise HTTPException(413, too_large)
        if _has_body(scope) and self.in_progress >= self.capacity:
            raise busy()

    async def _counted(
        self, scope: Scope, receive: Receive, send: Send, limit: tuple[int, str]
    ) -> None:
        """Passes on a request that adds to the load. Ends a body that stalls or passes a limit."""
        most, too_large = limit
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
                raise busy()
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


def _is_open(scope: Scope) -> bool:
    path = route_path(scope)
    return (path in OPEN_ROUTES or path.startswith(OPEN_FOLDERS)) and not _has_body(scope)


def _has_body(scope: Scope) -> bool:
    return scope["method"] not in ("GET", "HEAD")


def _limit(scope: Scope, visitor: Visitor) -> tuple[int, str]:
    """The most bytes in this request's body, and what is said of more."""
    path = route_path(scope)
    if path == "/api/events":
        return MAX_EVENT_BYTES, f"an event is larger than the limit of {MAX_EVENT_BYTES:,} bytes"
    if path in PICTURE_ROUTES:
        most = PUBLIC_PICTURE_BYTES if visitor.is_stranger else pictures.MAX_BYTES
        return most, TOO_LARGE.format(most // 2**20)
    most = PUBLIC_JSON_BYTES if visitor.is_stranger else MAX_JSON_BYTES
    return most, JSON_TOO_LARGE.format(most // 2**20)
