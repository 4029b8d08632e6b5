"""Standing beside a shop's own site: under a path prefix, and open to its pages' origins."""

import re
from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from jaxnor.data_pipeline.errors import InputError

_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)*", re.ASCII)
_ORIGIN = re.compile(r"\*|https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?")
_USUAL_PORT = re.compile(r"(http:.*):80|(https:.*):443")


def route_path(scope: Scope) -> str:
    """The path that routes are matched with: the request's, less any `root_path` before it."""
    path, root = scope["path"], scope.get("root_path", "")
    return path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path


def prefix_of(given: str) -> str:
    """With a slash before it and none after. "" is no prefix."""
    prefix = f"/{given.strip('/')}".rstrip("/")
    if not _PREFIX.fullmatch(prefix):
        raise InputError(f"--prefix needs a plain path such as /outfits, not {given!r}")
    return prefix


def origin_of(given: str) -> str:
    """As a browser sends it: in lower case, with no final slash and no usual port."""
    origin = given.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise InputError(
            f"--allow-origin needs a scheme and a host, such as https://shop.example, not {given!r}"
        )
    usual = _USUAL_PORT.fullmatch(origin)
    return usual[1] or usual[2] if usual else origin


def mounted(app: ASGIApp, prefix: str, origins: Sequence[str]) -> ASGIApp:
    """Around all else, so that a preflight needs no token and every error has its headers."""
    app = _under(prefix, app) if prefix else app
    if not origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization", "Content-Type"],
        expose_headers=["Retry-After"],
    )


def _under(prefix: str, app: ASGIApp) -> ASGIApp:
    async def prefixed(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        path, root = route_path(scope), scope.get("root_path", "")
        if path.startswith(f"{prefix}/"):
            inner = {"path": root + path, "root_path": root + prefix}
            return await app({**scope, **inner}, receive, send)
        if path == prefix:  # The page's links are relative, so they need the slash.
            query = scope["query_string"].decode("latin-1")
            moved = RedirectResponse(f"{root}{prefix}/" + f"?{query}" * bool(query))
            return await moved(scope, receive, send)
        await JSONResponse({"detail": f"everything is under {prefix}/"}, 404)(scope, receive, send)

    return prefixed
