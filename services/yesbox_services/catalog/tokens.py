"""Named tokens. Only the hash of a secret is ever here."""

import re
import time
from typing import Any

from sqlalchemy import Connection, Row, select

from yesbox.administration import ROOT_NAME
from yesbox.errors import AlreadyExists, InvalidInput, NotFound
from yesbox.v1.administration_pb2 import ROLE_ADMIN, ROLE_REVIEWER, Token
from yesbox_services.catalog.projects import project_row
from yesbox_services.catalog.tables import grants, tokens
from yesbox_services.runtime.database import Database, insert_or_ignore

# No slash, which parts a token's name from the name that a script gives itself.
_NAME = re.compile(r"[\w.@-]{1,64}", re.ASCII)
_SHA256 = re.compile("[0-9a-f]{64}")


def create(connection: Connection, token: Token, secret_sha256: str) -> Token:
    """A revoked token gives up its name, so that a person who lost theirs keeps it."""
    _check(token, secret_sha256)
    for project_id in token.project_ids:
        project_row(connection, project_id)
    named = tokens.c.name == token.name
    connection.execute(
        tokens.delete().where(named, tokens.c.revoked, tokens.c.secret_sha256 != secret_sha256)
    )
    row = {"name": token.name, "role": token.role, "all_projects": token.all_projects}
    row |= {"secret_sha256": secret_sha256, "revoked": False, "created_at": time.time()}
    if insert_or_ignore(connection, tokens, row):
        granted = [{"token_name": token.name, "project_id": each} for each in token.project_ids]
        insert_or_ignore(connection, grants, granted)
    stored = connection.execute(tokens.select().where(named)).first()
    if stored is None or stored.secret_sha256 != secret_sha256:
        raise AlreadyExists(f"There is already a token {token.name!r}. Revoke it to replace it.")
    return _to_token(connection, stored)


def list_all(connection: Connection) -> list[Token]:
    rows = connection.execute(tokens.select().order_by(tokens.c.name)).all()
    return [_to_token(connection, row) for row in rows]


def revoke(connection: Connection, name: str) -> None:
    statement = tokens.update().where(tokens.c.name == name).values(revoked=True)
    if not connection.execute(statement).rowcount:
        raise NotFound(f"There is no token {name!r}. `yesbox token list` names them.")


def find(database: Database, secret_sha256: str) -> Token | None:
    query = tokens.select().where(tokens.c.secret_sha256 == secret_sha256, ~tokens.c.revoked)
    with database.read() as connection:
        row = connection.execute(query).first()
        return None if row is None else _to_token(connection, row)


def _check(token: Token, secret_sha256: str) -> None:
    if not _NAME.fullmatch(token.name) or token.name == ROOT_NAME:
        raise InvalidInput(
            f"A token cannot be named {token.name!r}. Use up to 64 letters, digits and ._@- "
            f"but not {ROOT_NAME!r}."
        )
    if token.role not in (ROLE_ADMIN, ROLE_REVIEWER):
        raise InvalidInput("A token's role is admin or reviewer.")
    if token.all_projects == bool(token.project_ids):
        raise InvalidInput("A token is either for some projects or for all.")
    if not _SHA256.fullmatch(secret_sha256):
        raise InvalidInput("secret_sha256 must be 64 lower-case hexadecimal digits.")


def _to_token(connection: Connection, row: Row[Any]) -> Token:
    granted = select(grants.c.project_id).where(grants.c.token_name == row.name)
    token = Token(
        name=row.name,
        role=row.role,
        all_projects=row.all_projects,
        project_ids=sorted(connection.scalars(granted)),
        revoked=row.revoked,
    )
    token.create_time.FromSeconds(int(row.created_at))
    return token
