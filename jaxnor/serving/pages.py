"""The page and the API's description. Their links are relative, and name no other host."""

from pathlib import Path
from typing import Any

import fastapi
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles

PAGE = Path(__file__).parent / "page"
_FRESH = {"Cache-Control": "no-cache"}  # Or a browser mixes one release's modules with another's.
_HEADERS = _FRESH | {"Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:"}


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(_FRESH)
        return response


def add_to(app: fastapi.FastAPI) -> None:
    """Adds `/`, `/docs` and their files."""

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(PAGE / "docs.html", headers=_HEADERS)

    app.mount("/page", _Files(directory=PAGE))
