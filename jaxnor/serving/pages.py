"""The page, and Swagger UI for the API. Their links are relative, and name no other host."""

from pathlib import Path
from typing import Any

import fastapi
import fastapi_offline
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

from jaxnor.recommend.storefront import widget

PAGE = Path(__file__).parent / "page"
_FRESH = {"Cache-Control": "no-cache"}  # Or a browser mixes one release's modules with another's.
# Items' pictures may be at the shop's own addresses.
_POLICY = "img-src 'self' blob: data: https: http:; default-src 'self'"


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(_FRESH | {"Content-Security-Policy": _POLICY})
        return response


def add_to(app: fastapi.FastAPI) -> None:
    """Adds `/`, `/docs` and their files."""
    headers = _FRESH | {"Content-Security-Policy": _POLICY}

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=headers)

    @app.api_route("/docs", methods=["GET", "HEAD"], include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(PAGE / "docs.html", headers=headers)

    app.mount("/page", _Files(directory=PAGE, packages=[(fastapi_offline.__name__, "static")]))
    app.mount("/parts", _Files(directory=widget.PARTS))
