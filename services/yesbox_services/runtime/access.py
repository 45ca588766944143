"""Who is calling, and what they may do.

A call that is not listed here needs an admin. It needs the project that its request names, or, if
it names none, a token for all projects. So a call that is added later starts out closed.
"""

import hmac
import threading
from collections.abc import Callable, MutableMapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from cachetools import TTLCache, cached

from yesbox.administration import ROOT_NAME, TOKEN_PREFIX, digest_of
from yesbox.errors import AccessDenied, NotAllowed
from yesbox.tasks import DEFAULT_REVIEWER
from yesbox.v1.administration_pb2 import ROLE_ADMIN, Token

OPEN_METHODS = frozenset({"/grpc.health.v1.Health/Check", "/grpc.health.v1.Health/Watch"})
_FOR_REVIEWERS = frozenset(
    {
        *("ListProjects", "GetProject", "ListImages", "RenderImage"),
        *("LeaseTask", "ReleaseTask", "AnswerTask", "UndoTask", "EditImage"),
        *("ListLabels", "GetProgress", "RetryWork"),
        *("SetTags", "BrowseLabels", "GetHistory", "ListAudits", "SnapBox"),
        *("ListCameras", "GetCameraView", "WatchCameras"),
        *("ListJobs", "WatchJob", "ListModels", "GetModel"),
        *("GetDevice", "ServerReflectionInfo"),
    }
)
# These touch no project's data, or narrow their answer to the caller's projects themselves.
_FOR_ANY_PROJECT = frozenset(
    {"ListProjects", "ListPretrainedLabels", "GetDevice", "Evaluate", "ServerReflectionInfo"}
)
# How long a service goes on believing a token that has been revoked.
REVOCATION_SECONDS = 2.0


@dataclass(frozen=True)
class Caller:
    name: str
    is_admin: bool
    # None for all.
    project_ids: frozenset[str] | None

    def admit(self, method: str, request: Any) -> None:
        """Checks a call by its short name and its first request, and signs the request."""
        if not self.is_admin and method not in _FOR_REVIEWERS:
            raise NotAllowed(f"{method} needs an admin's token, and {self.name!r} is a reviewer's.")
        # The catalog checks this one when it has found the project.
        by_name = method == "GetProject" and not request.HasField("project_id")
        if not (by_name or method in _FOR_ANY_PROJECT):
            self.require_project(getattr(request, "project_id", ""))
        if source_project_id := getattr(request, "source_project_id", ""):
            self.require_project(source_project_id)
        if hasattr(request, "reviewer") and self is not ROOT:
            # Scripts that share a token keep their tasks apart, and none can pass for another.
            unnamed = request.reviewer in ("", DEFAULT_REVIEWER, self.name)
            request.reviewer = self.name if unnamed else f"{self.name}/{request.reviewer}"

    def require_project(self, project_id: str) -> None:
        if self.project_ids is not None and project_id not in self.project_ids:
            raise NotAllowed(f"The token {self.name!r} is limited to other projects than this.")

    def require_reviewer(self, reviewer: str) -> None:
        if self is not ROOT and reviewer.partition("/")[0] != self.name:
            raise NotAllowed("That task was handed to another reviewer.")


# The services themselves, and whoever owns the workspace or the cluster.
ROOT = Caller(ROOT_NAME, is_admin=True, project_ids=None)
# Work that no call has caused, such as handling an event, is the service's own.
current_caller = ContextVar("caller", default=ROOT)


class Gate:
    """Tells callers by their tokens. `find_token` takes the SHA-256 of a named token's secret."""

    def __init__(self, root_token: str, find_token: Callable[[str], Token | None]) -> None:
        if not root_token:
            raise ValueError("A server does not listen without a token.")
        self._root_token = root_token.encode()
        recent: MutableMapping[Any, Token | None] = TTLCache(4096, ttl=REVOCATION_SECONDS)
        self._find_token = cached(recent, lock=threading.Lock())(find_token)

    def could_know(self, secret: str) -> bool:
        """Answers at once, so that a call can be refused before its request is read."""
        return secret.startswith(TOKEN_PREFIX) or self._is_root(secret)

    def identify(self, secret: str) -> Caller:
        if self._is_root(secret):
            return ROOT
        token = self._find_token(digest_of(secret)) if self.could_know(secret) else None
        if token is None:
            raise AccessDenied("The token is missing, wrong or revoked. Set it with YESBOX_TOKEN.")
        project_ids = None if token.all_projects else frozenset(token.project_ids)
        return Caller(token.name, token.role == ROLE_ADMIN, project_ids)

    def _is_root(self, secret: str) -> bool:
        return hmac.compare_digest(secret.encode(), self._root_token)
