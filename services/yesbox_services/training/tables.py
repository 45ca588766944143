"""The training service's records."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from yesbox_services.runtime.database import new_metadata

metadata = new_metadata()

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, nullable=False),
    # Recognises a repeated request or event.
    Column("request_id", Text, nullable=False),
    # Of the oracle's request; 0 for a user's.
    Column("ticket", BigInteger, nullable=False),
    Column("thorough", Boolean, nullable=False),
    Column("detector", Text, nullable=False),
    # The detector's own settings, as JSON.
    Column("options", Text, nullable=False, server_default="{}"),
    Column("from_source", Boolean, nullable=False, server_default="0"),
    Column("state", Integer, nullable=False),
    Column("stage", Text, nullable=False, default=""),
    Column("fraction_done", Double, nullable=False, default=0),
    Column("error", Text, nullable=False, default=""),
    Column("model_version", Integer, nullable=False, default=0),
    # Counts the claims. Only the worker that made the latest may change the job.
    Column("attempt", Integer, nullable=False, default=0),
    Column("leased_until", Double, nullable=False, default=0),
    Column("create_time", Double, nullable=False),
    Column("seconds", Double, nullable=False, default=0),
    UniqueConstraint("project_id", "request_id"),
    Index(None, "state"),
)

models = Table(
    "models",
    metadata,
    Column("project_id", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("in_use", Boolean, nullable=False),
    # The rest of its `Model` message.
    Column("description", LargeBinary, nullable=False),
)
