"""The page, and Swagger UI for the API. Their links are relative, and name no other host."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import fastapi
import fastapi_offline
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

PAGE = Path(__file__).parent / "page"
_FRESH = {"Cache-Control": "no-cache"}  # Or a browser mixes one release's modules with another's.
_POLICY = "img-src 'self' blob: data:; default-src 'self'"


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(_FRESH)
        return response


def add_to(app: fastapi.FastAPI) -> None:
    """Adds `/`, `/docs` and their files."""

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        headers = _FRESH | {"Content-Security-Policy": _POLICY}
        return FileResponse(PAGE / "index.html", headers=headers)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        response = get_swagger_ui_html(
            title="jaxnor API",
            openapi_url="openapi.json",
            swagger_js_url="page/swagger-ui-bundle.js",
            swagger_css_url="page/swagger-ui.css",
            swagger_favicon_url="data:,",
        )
        inline_script = bytes(response.body).split(b"<script>")[1].split(b"</script>")[0]
        digest = base64.b64encode(hashlib.sha256(inline_script).digest()).decode()
        response.headers["Content-Security-Policy"] = f"{_POLICY} 'sha256-{digest}'"
        return response

    app.mount("/page", _Files(directory=PAGE, packages=[(fastapi_offline.__name__, "static")]))
