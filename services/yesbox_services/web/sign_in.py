"""A server's review page: people sign in with a token, and choose one of its projects.

The token lives in a cookie and goes with every call, so the services decide what may be done,
and any replica can answer any request.
"""

import re
from collections.abc import Callable
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp

from yesbox import AccessDenied, Client, YesboxError
from yesbox_services.web import entrance
from yesbox_services.web.app import STATIC, review_app
from yesbox_services.web.guard import Guard, comes_from_the_page, enter_project, failure, refusal

TOKEN_COOKIE = "yesbox_token"
_COOKIE_SECONDS = 30 * 24 * 3600
_TOKEN = re.compile(r"[\w.~+/=-]{1,256}", re.ASCII)
_MAX_FORM_BYTES = 1024
# With /healthz and /sign-in, all that is open.
_OPEN_FILES = ("/css/base.css", "/css/entrance.css", "/icon.svg")


class TokenGuard(Guard):
    """`connect` takes a token."""

    def __init__(self, connect: Callable[[str], Client]) -> None:
        self._app = review_app()
        self._connect = connect
        # Only for tokens that have been accepted, so that guesses cannot fill it.
        self._clients: dict[str, Client] = {}

    async def choose_responder(self, request: Request) -> ASGIApp:
        path, reads = request.scope["path"], request.method in ("GET", "HEAD")
        if reads and (page := _open_page(path)):
            return page
        # A link from elsewhere may lead to a page, since a page changes nothing by loading.
        follows_link = reads and path.endswith("/")
        host = request.headers.get("host", "")
        if not (follows_link or comes_from_the_page(request, f"https://{host}", f"http://{host}")):
            return refusal(request, "Other sites may not use the review page.")
        try:
            if (request.method, path) == ("POST", "/sign-in"):
                return await self._sign_in(request)
            if (request.method, path) == ("POST", "/sign-out"):
                response = RedirectResponse("/sign-in", 303)
                response.delete_cookie(TOKEN_COOKIE)
                return response
            return await run_in_threadpool(self._closed_page, request)
        except YesboxError as error:
            if type(error) is not AccessDenied:
                return failure(request, error)
            if follows_link:
                return RedirectResponse("/sign-in", 303)
            return refusal(request, "You are not signed in. Reload the page to sign in.", 401)

    def _closed_page(self, request: Request) -> ASGIApp:
        client = self._client(request.cookies.get(TOKEN_COOKIE, ""))
        if project_id := enter_project(request):
            request.state.client, request.state.project = client, client.project_with_id(project_id)
            # The services put the token's name for the reviewer.
            request.state.reviewer = ""
            return self._app
        projects = client.list_projects()
        if request.scope["path"] == "/":
            return entrance.project_list(projects)
        return refusal(request, "There is no such page.", 404)

    async def _sign_in(self, request: Request) -> Response:
        form = b""
        async for piece in request.stream():
            form += piece
            if len(form) > _MAX_FORM_BYTES:
                break
        token = parse_qs(form.decode("latin-1")).get("token", [""])[0].strip()
        try:
            await run_in_threadpool(lambda: self._client(token).list_projects())
        except AccessDenied:
            return entrance.sign_in_form("That token is wrong or has been revoked.")
        response = RedirectResponse("/", 303)
        secure = request.headers["origin"].startswith("https:")
        response.set_cookie(TOKEN_COOKIE, token, _COOKIE_SECONDS, secure=secure, httponly=True)
        return response

    def _client(self, token: str) -> Client:
        if not _TOKEN.fullmatch(token):
            raise AccessDenied("There is no token.")
        if known := self._clients.get(token):
            return known
        client = self._connect(token)
        try:
            client.list_projects()
        except YesboxError:
            client.close()
            raise
        if (kept := self._clients.setdefault(token, client)) is not client:
            client.close()
        return kept


def _open_page(path: str) -> Response | None:
    if path == "/healthz":
        return PlainTextResponse("alive\n")
    if path == "/sign-in":
        return entrance.sign_in_form()
    return FileResponse(STATIC / path[1:]) if path in _OPEN_FILES else None
