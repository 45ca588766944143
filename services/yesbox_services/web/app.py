"""Puts the routes and the page's files together."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from yesbox import (
    AccessDenied,
    AlreadyExists,
    InvalidInput,
    NotFound,
    NotReady,
    Unavailable,
    YesboxError,
)
from yesbox_services.web.routes import downloads, images, overview, tasks

STATIC = Path(__file__).with_name("static")

# The page gives up on an answer after 400, 404, 409 or 422, and sends it again after any other.
_STATUS_CODES: dict[type[YesboxError], int] = {
    InvalidInput: 400,
    AccessDenied: 403,
    NotFound: 404,
    AlreadyExists: 409,
    NotReady: 409,
    Unavailable: 503,
}


def status_of(error: YesboxError) -> int:
    return next((code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), 500)


def review_app() -> FastAPI:
    """Serve it only through a `Guard`, which puts the project and the reviewer in each request."""
    # Windows may have scripts registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    for routes in tasks, images, overview, downloads:
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(directory=STATIC, html=True))

    @app.exception_handler(YesboxError)
    def report_error(request: Request, error: YesboxError) -> JSONResponse:
        return JSONResponse({"message": str(error)}, status_of(error))

    @app.exception_handler(RequestValidationError)
    def report_bad_request(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        return JSONResponse({"message": f"{field}: {first['msg']}"}, 422)

    return app
