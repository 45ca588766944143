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
    NotAllowed,
    NotFound,
    NotReady,
    Unavailable,
    YesboxError,
)
from yesbox_services.web.routes import (
    cameras,
    downloads,
    images,
    labels,
    overview,
    projects,
    tasks,
    uploads,
)

STATIC = Path(__file__).with_name("static")

_STATUS_CODES: dict[type[YesboxError], int] = {
    InvalidInput: 400,
    AccessDenied: 403,
    NotFound: 404,
    AlreadyExists: 409,
    NotReady: 409,
    Unavailable: 503,
}
# Sending the same again cannot help, so the page gives up on such an answer, and on no other.
_FINAL = (InvalidInput, NotAllowed, NotFound, AlreadyExists, NotReady)


def status_of(error: YesboxError) -> int:
    return next((code for kind, code in _STATUS_CODES.items() if isinstance(error, kind)), 500)


def error_reply(error: YesboxError) -> JSONResponse:
    reply = {"message": str(error), "final": isinstance(error, _FINAL)}
    return JSONResponse(reply, status_of(error))


def review_app() -> FastAPI:
    """Serve it through a `Guard`, which puts a client, a project and a reviewer in a request."""
    # Windows may have scripts registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    for routes in tasks, images, labels, uploads, projects, overview, cameras, downloads:
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(directory=STATIC, html=True))

    @app.exception_handler(YesboxError)
    def report_error(request: Request, error: YesboxError) -> JSONResponse:
        return error_reply(error)

    @app.exception_handler(RequestValidationError)
    def report_bad_request(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        return JSONResponse({"message": f"{field}: {first['msg']}", "final": True}, 422)

    return app
