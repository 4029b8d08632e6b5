"""The page and the API's description. Their links are relative, and name no other host."""

from pathlib import Path
from typing import Any

import fastapi
import fastapi_offline
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

PAGE = Path(__file__).parent / "page"
SWAGGER = Path(fastapi_offline.__file__).parent / "static"
_FRESH = {"Cache-Control": "no-cache"}  # Or a browser mixes one release's modules with another's.
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:"}


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(_FRESH)
        return response


def add_to(app: fastapi.FastAPI) -> None:
    """Adds `/`, `/docs` and their files."""

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=_POLICY | _FRESH)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="jaxnor's API",
            swagger_js_url="docs/swagger-ui-bundle.js",
            swagger_css_url="docs/swagger-ui.css",
            swagger_favicon_url="data:,",
            swagger_ui_parameters={"validatorUrl": None},
        )

    app.mount("/page", _Files(directory=PAGE))
    app.mount("/docs", _Files(directory=SWAGGER))
