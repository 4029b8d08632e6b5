"""The application. docs/serving.md lists its routes; `/docs` describes them interactively."""

import contextlib
import time
from collections.abc import AsyncIterator, Sequence

import fastapi
from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from fastapi.security import HTTPBearer
from starlette.applications import Starlette
from starlette.datastructures import URL
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Mount

from jaxnor import __version__
from jaxnor.data_pipeline.errors import InputError, TooLargeError, UnknownItemError
from jaxnor.editing.editor import Editor
from jaxnor.recommend.recommender import Recommender
from jaxnor.serving import (
    access,
    asking,
    browsing,
    editing,
    examples,
    gate,
    monitoring,
    pages,
    storefront,
)
from jaxnor.serving import feedback as saving
from jaxnor.serving.service import Service

_STATUSES: dict[type, int] = {TooLargeError: 413, UnknownItemError: 404}


async def _bad_input(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):  # Its own form would echo the whole input.
        text = "; ".join(f"{_place(e['loc'])}: {e['msg']}" for e in error.errors()[:5])
    else:
        text = str(error)
    status = _STATUSES.get(type(error)) or _STATUSES.get(type(error.__cause__), 422)
    return JSONResponse({"detail": text[:1000].encode(errors="replace").decode()}, status)


def _place(steps: Sequence[str | int]) -> str:
    """Without the steps by which pydantic names the members of a union."""
    return ".".join(x for x in map(str, steps) if "[" not in x and x != "constrained-str")


async def _fault(_: Request, __: Exception) -> JSONResponse:
    return JSONResponse({"detail": "the server failed; its log says why"}, 500)


def create(
    recommender: Recommender,
    token: str | None = None,
    capacity: int = 64,
    editor: Editor | None = None,
    *,
    public: bool = False,
    rate: int = access.RATE,
    max_age: int = 0,
    prefix: str = "",
    origins: Sequence[str] = (),
    feedback: saving.FeedbackFile | None = None,
    opened_ns: int | None = None,
) -> Starlette:
    """Compiles, and returns the application. `opened_ns` is when the index began to load."""
    policy = access.Policy(token, public=public, rate=rate, trusts_local=feedback is not None)
    opened_ns = opened_ns or time.time_ns()
    app = fastapi.FastAPI(
        title="jaxnor",
        version=__version__,
        openapi_url=None,
        servers=[{"url": "."}],  # Right under any prefix, even one that a proxy strips.
        root_path_in_servers=False,
    )
    app.state.feedback = feedback
    app.state.editor = editing.warmed(editor) if editor else None
    app.state.policy = policy
    app.state.service = Service(recommender, opened_ns, capacity)
    app.state.storefront = storefront.Storefront(max_age)
    app.add_exception_handler(InputError, _bad_input)
    app.add_exception_handler(RequestValidationError, _bad_input)
    app.add_exception_handler(Exception, _fault)
    described_token = Depends(HTTPBearer(auto_error=False))  # For `/docs`; the gate checks it.
    for module in (asking, browsing, saving, editing):
        app.include_router(module.router, prefix="/api", dependencies=[described_token])
    app.include_router(storefront.router, dependencies=[described_token])
    app.include_router(monitoring.router)
    app.include_router(examples.router)
    pages.add_to(app)
    routes = {*app.openapi()["paths"], *gate.OPEN_ROUTES, *gate.OPEN_FOLDERS, *gate.ITEM_PICTURES}
    app.state.metrics = monitoring.Metrics(app.state.service, routes)
    app.add_middleware(GZipMiddleware, compresslevel=4)
    app.add_middleware(gate.Gate, policy=policy, capacity=capacity)
    app.add_middleware(monitoring.Observer, metrics=app.state.metrics)
    return _mounted(app, prefix, origins or ["*"] * public)


def _mounted(app: fastapi.FastAPI, prefix: str, origins: Sequence[str]) -> Starlette:
    """CORS is around all else, so that a preflight needs no token and errors have its headers."""

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        app.state.service.stop()

    async def outside(request: Request, _: Exception) -> Response:
        if gate.route_path(request.scope) == prefix:  # The page's relative links need the slash.
            return RedirectResponse(URL(path=f"{request.url.path}/", query=request.url.query))
        return JSONResponse({"detail": f"everything is under {prefix}/"}, 404)

    site = Starlette(routes=[Mount(prefix, app)], lifespan=lifespan)
    site.state = app.state
    site.router.redirect_slashes = False  # It would name a host and scheme, which proxies change.
    site.add_exception_handler(404, outside)
    if origins:
        site.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type", "If-None-Match"],
            expose_headers=["ETag", "Retry-After", "Lacking-Kind", "Unknown-Items"],
        )
    return site
