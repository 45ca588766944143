"""What a route may ask for besides its request."""

from typing import Annotated, cast

from fastapi import Depends, Request

from yesbox import Client, Project


# Async, so that it does not queue for a worker thread.
async def _project(request: Request) -> Project:
    return cast(Project, request.state.project)


async def _client(request: Request) -> Client:
    return cast(Client, request.state.client)


async def _reviewer(request: Request) -> str:
    return cast(str, request.state.reviewer)


ServedProject = Annotated[Project, Depends(_project)]
ServedClient = Annotated[Client, Depends(_client)]
# Empty on a server, where the services put the token's name.
Reviewer = Annotated[str, Depends(_reviewer)]
