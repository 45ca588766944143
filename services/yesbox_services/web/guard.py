"""Stands before the app: lets in only those who may, and only on the page's own behalf."""

import re
import secrets
from abc import ABC, abstractmethod

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from yesbox import Client, Project, YesboxError
from yesbox_services.web.app import error_reply, status_of

# Cookies are shared by all ports of a host, so the name outlives a restart on another port.
REVIEWER_COOKIE = "yesbox_reviewer"
_REVIEWER_NAME = re.compile(r"[\w.@-]{1,64}", re.ASCII)
_COOKIE_SECONDS = 400 * 24 * 3600

# Any other name is a site that has pointed its own DNS at us. A tunnel may change the port.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")

_PROJECT_PATH = re.compile(r"(/projects/(\w+))/.*", re.ASCII | re.DOTALL)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Guard(ABC):
    """Wraps the whole app, so that a route added later is closed too."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        responder = await self.choose_responder(Request(scope, receive))
        await responder(scope, receive, send_with_headers)

    @abstractmethod
    async def choose_responder(self, request: Request) -> ASGIApp:
        """The app, once the request's state holds what routes ask for, or else a reply."""


class LinkGuard(Guard):
    """Lets in only a browser on this machine that has opened the secret link.

    `project` is served at the root, and all the client's projects below /projects/.
    """

    def __init__(
        self, app: ASGIApp, client: Client, project: Project, secret: str, port: int
    ) -> None:
        self._app = app
        self._client = client
        self._first_id = project.id
        self._projects = {project.id: project}
        self._secret = secret
        # Named by port, so that two projects can be open in one browser.
        self._secret_cookie = f"yesbox_key_{port}"

    async def choose_responder(self, request: Request) -> ASGIApp:
        if reply := self._intercept(request):
            return reply
        project_id = enter_project(request) or self._first_id
        if project_id not in self._projects:
            try:
                project = await run_in_threadpool(self._client.project_with_id, project_id)
            except YesboxError as error:
                return failure(request, error)
            self._projects[project_id] = project
        request.state.client, request.state.project = self._client, self._projects[project_id]
        request.state.reviewer = _name(request)
        return self._app

    def _intercept(self, request: Request) -> Response | None:
        """The reply to a request that must not reach the app."""
        host = request.headers.get("host", "")
        if not _LOOPBACK_HOST.fullmatch(host):
            return refusal(request, "The review page answers only at 127.0.0.1 or localhost.")
        if request.method == "GET" and self._is_secret(request.query_params.get("key", "")):
            return self._sign_in(request)
        if not comes_from_the_page(request, f"http://{host}"):
            return refusal(request, "Other sites may not use the review page.")
        if not self._is_secret(request.cookies.get(self._secret_cookie, "")) or not _name(request):
            return refusal(request, "Open the link that yesbox printed when it last started.")
        return None

    def _is_secret(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(), self._secret.encode())

    def _sign_in(self, request: Request) -> Response:
        """Moves the secret from the address into a cookie."""
        response = RedirectResponse("/", status_code=303)
        response.set_cookie(self._secret_cookie, self._secret, httponly=True, samesite="strict")
        response.set_cookie(
            REVIEWER_COOKIE,
            _name(request) or f"browser-{secrets.token_hex(4)}",
            max_age=_COOKIE_SECONDS,
            httponly=True,
            samesite="strict",
        )
        return response


def _name(request: Request) -> str | None:
    name = request.cookies.get(REVIEWER_COOKIE, "")
    return name if _REVIEWER_NAME.fullmatch(name) else None


def enter_project(request: Request) -> str | None:
    """The id of the project that the path lies below. The app then sees only the rest of it."""
    if not (match := _PROJECT_PATH.fullmatch(request.scope["path"])):
        return None
    request.scope["root_path"] = match[1]
    return match[2]


def comes_from_the_page(request: Request, *own_origins: str) -> bool:
    """SameSite is not enough: it takes a page on any other port of this host for our own."""
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return False
    origin = request.headers.get("origin")
    return origin in own_origins or (origin is None and request.method in ("GET", "HEAD"))


def failure(request: Request, error: YesboxError) -> Response:
    if "/api/" in request.scope["path"]:
        return error_reply(error)
    return PlainTextResponse(str(error), status_of(error))


def refusal(request: Request, message: str, status: int = 403) -> Response:
    if "/api/" in request.scope["path"]:
        return JSONResponse({"message": message}, status)
    return PlainTextResponse(message, status)
