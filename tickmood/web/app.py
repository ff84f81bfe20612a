"""The routes, the dashboard's files and the wording of errors, as one ASGI application."""

from importlib import metadata
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tickmood.core.errors import TickmoodError
from tickmood.store.catalog.database import CatalogError
from tickmood.web.context import Context
from tickmood.web.guard import PUBLIC_PATHS, Guard
from tickmood.web.routes import intake, markets, operations, sentiment
from tickmood.web.shapes import Error

_STATIC = Path(__file__).with_name("static")
_JSON_WANTED = "The body must be a JSON object, sent with Content-Type: application/json."


def create_app(context: Context) -> ASGIApp:
    app = FastAPI(
        title="tickmood",
        version=metadata.version("tickmood"),
        docs_url=None,  # both viewers load from a CDN
        redoc_url=None,
        responses={status: {"model": Error} for status in ("4XX", "503")},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.context = context
    for module in (sentiment, markets, intake, operations):
        app.include_router(module.router)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"))
    app.mount("/static", StaticFiles(directory=_STATIC))
    for kind in (HTTPException, RequestValidationError, TickmoodError, OSError):
        app.add_exception_handler(kind, _explain)

    token = context.home.settings.api.token
    if token:
        _document_token(app)
    return context.metrics.timed(Guard(app, token.get_secret_value() if token else None))


def _document_token(app: FastAPI) -> None:
    schema = app.openapi()  # FastAPI keeps this object, and serves it
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path in schema["paths"].keys() - PUBLIC_PATHS:
        for operation in schema["paths"][path].values():
            operation["security"] = [{"token": []}]


async def _explain(_: Request, error: Exception) -> Response:
    status, message, headers = 422, str(error), None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"][1:]))
        message = f"{place}: {fault['msg'].removeprefix('Value error, ')}"
        if not place or fault["type"] == "json_invalid":
            message = _JSON_WANTED
    elif isinstance(error, CatalogError | OSError):
        status = 503
    # The message may quote the request, and JSON can hold half of a surrogate pair.
    return JSONResponse({"error": message[:500].encode(errors="replace").decode()}, status, headers)
