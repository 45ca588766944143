"""The two pages before a server's review page. They need no script."""

from collections.abc import Sequence
from html import escape

from starlette.responses import HTMLResponse

from yesbox import ProjectInfo

_PAGE = """<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <title>{title} · yesbox</title>
    <link rel="icon" href="/icon.svg" />
    <link rel="stylesheet" href="/css/base.css" />
    <link rel="stylesheet" href="/css/entrance.css" />
  </head>
  <body>
    <main><h1><img src="/icon.svg" alt="yesbox" />{title}</h1>{body}</main>
  </body>
</html>
"""
_SIGN_IN = """
<form method="post" action="/sign-in">
  <label for="token">Token</label>
  <input id="token" name="token" type="password" required autofocus />
  <p class="problem" role="alert">{problem}</p>
  <button class="button primary">Sign in</button>
</form>
<p class="hint">An admin makes one with <code>yesbox token create</code>.</p>
"""
_PROJECT = (
    '<li><a href="/projects/{id}/">{name}</a><span class="hint">{images:,} images</span></li>'
)
_NO_PROJECT = '<p class="hint">This token has no project yet.</p>'
_SIGN_OUT = '<form method="post" action="/sign-out"><button class="button">Sign out</button></form>'
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    )
}


def sign_in_form(problem: str = "") -> HTMLResponse:
    page = _PAGE.format(title="Sign in", body=_SIGN_IN.format(problem=escape(problem)))
    return HTMLResponse(page, 401 if problem else 200, _HEADERS)


def project_list(projects: Sequence[ProjectInfo]) -> HTMLResponse:
    items = "".join(
        _PROJECT.format(id=each.id, name=escape(each.name), images=each.image_count)
        for each in projects
    )
    body = (f"<ul>{items}</ul>" if items else _NO_PROJECT) + _SIGN_OUT
    return HTMLResponse(_PAGE.format(title="Projects", body=body), headers=_HEADERS)
