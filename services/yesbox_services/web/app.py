"""Puts the routes, the page's files and the guard together."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from yesbox import (
    AccessDenied,
    AlreadyExists,
    InvalidInput,
    NotFound,
    NotReady,
    Project,
    Unavailable,
    YesboxError,
)
from yesbox_services.web.guard import Guard
from yesbox_services.web.routes import downloads, images, overview, tasks

# The page gives up on an answer after 400, 404, 409 or 422, and sends it again after any other.
_STATUS_CODES: dict[type[YesboxError], int] = {
    InvalidInput: 400,
    AccessDenied: 403,
    NotFound: 404,
    AlreadyExists: 409,
    NotReady: 409,
    Unavailable: 503,
}


def create_app(project: Project, secret: str, port: int) -> ASGIApp:
    # Windows may have scripts registered as plain text, which browsers refuse to run.
    mimetypes.add_type("text/javascript", ".js")
    app = FastAPI(openapi_url=None)
    app.state.project = project
    for routes in tasks, images, overview, downloads:
        app.include_router(routes.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))

    @app.exception_handler(YesboxError)
    def report_error(request: Request, error: YesboxError) -> JSONResponse:
        return JSONResponse({"message": str(error)}, _STATUS_CODES.get(type(error), 500))

    @app.exception_handler(RequestValidationError)
    def report_bad_request(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        return JSONResponse({"message": f"{field}: {first['msg']}"}, 422)

    return Guard(app, secret, port)
