"""Tokens, dead letters and resynchronising, as `client.admin`."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from yesbox import to_wire
from yesbox.transport import Stubs
from yesbox.v1 import administration_pb2 as pb
from yesbox.v1.catalog_pb2 import GetProjectRequest

# Lets a server refuse other text without a look-up, and a secret scanner find a leak.
TOKEN_PREFIX = "ybx_"
# What logs call the token of a workspace, or the one that a cluster's services share.
ROOT_NAME = "root"


class Role(StrEnum):
    REVIEWER = "reviewer"
    ADMIN = "admin"


@dataclass(frozen=True)
class Token:
    name: str
    role: Role
    project_ids: tuple[str, ...] | None  # None for all projects.
    revoked: bool
    created: datetime


@dataclass(frozen=True)
class DeadLetter:
    """An event that a service has given up on."""

    group: str
    event: str
    problem: str
    failed: datetime


@dataclass(frozen=True)
class DeadLetters:
    total: int
    latest: tuple[DeadLetter, ...]  # At most 1,000, oldest first.


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class Administration:
    """Every call needs an admin's token for all projects."""

    def __init__(self, stubs: Stubs) -> None:
        self._catalog = stubs.catalog

    def create_token(self, name: str, role: Role | str, *, projects: Sequence[str] | None) -> str:
        """Returns the secret, which cannot be read again. `projects` are names; None is all."""
        token = pb.Token(
            name=name,
            role=pb.Role.Value(f"ROLE_{to_wire.choice(Role, role).name}"),
            all_projects=projects is None,
            project_ids=[
                self._catalog.GetProject(GetProjectRequest(name=project)).project.id
                for project in to_wire.names(projects or ())
            ],
        )
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        request = pb.CreateTokenRequest(token=token, secret_sha256=digest_of(secret))
        self._catalog.CreateToken(request)
        return secret

    def tokens(self) -> list[Token]:
        """In the order of their names, revoked ones too."""
        return [
            Token(
                token.name,
                Role[pb.Role.Name(token.role).removeprefix("ROLE_")],
                None if token.all_projects else tuple(token.project_ids),
                token.revoked,
                token.create_time.ToDatetime(UTC),
            )
            for token in self._catalog.ListTokens(pb.ListTokensRequest()).tokens
        ]

    def revoke_token(self, name: str) -> None:
        """Every service refuses new calls with it within two seconds."""
        self._catalog.RevokeToken(pb.RevokeTokenRequest(name=name))

    def dead_letters(self) -> DeadLetters:
        response = self._catalog.ListDeadLetters(pb.ListDeadLettersRequest())
        latest = tuple(
            DeadLetter(each.group, each.topic, each.problem, each.fail_time.ToDatetime(UTC))
            for each in response.dead_letters
        )
        return DeadLetters(response.total, latest)

    def replay_dead_letters(self) -> int:
        """Publishes them all again, and returns how many. One that fails again comes back."""
        return self._catalog.ClearDeadLetters(pb.ClearDeadLettersRequest(replay=True)).cleared

    def discard_dead_letters(self) -> int:
        return self._catalog.ClearDeadLetters(pb.ClearDeadLettersRequest(replay=False)).cleared

    def resync(self) -> None:
        """Makes up for lost events, after a restore or the loss of Kafka's data. Always safe."""
        self._catalog.Resync(pb.ResyncRequest())
