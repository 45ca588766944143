"""What a route may ask for besides its request."""

from typing import Annotated, cast

from fastapi import Cookie, Depends, Request

from yesbox import Project
from yesbox_services.web.guard import REVIEWER_COOKIE


# Async, so that it does not queue for a worker thread.
async def _project(request: Request) -> Project:
    return cast(Project, request.app.state.project)


ServedProject = Annotated[Project, Depends(_project)]
Reviewer = Annotated[str, Cookie(alias=REVIEWER_COOKIE)]
