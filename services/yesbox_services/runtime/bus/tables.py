"""The embedded bus's records."""

from sqlalchemy import Column, Float, Index, Integer, LargeBinary, Table, Text

from yesbox_services.runtime.database import new_metadata

metadata = new_metadata()

events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    Index(None, "topic", "id"),
    # Positions point past pruned rows, so an id must never come again.
    sqlite_autoincrement=True,
)

# The services that have declared their groups.
members = Table("members", metadata, Column("service", Text, primary_key=True))

positions = Table(
    "positions",
    metadata,
    Column("group_name", Text, primary_key=True),
    Column("topic", Text, primary_key=True),
    Column("service", Text, nullable=False),
    # The last event that the group has dealt with.
    Column("event_id", Integer, nullable=False),
)

dead_letters = Table(
    "dead_letters",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("group_name", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    Column("problem", Text, nullable=False),
    Column("failed_at", Float, nullable=False),
)
