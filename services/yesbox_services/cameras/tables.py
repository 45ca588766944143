"""The cameras service's records."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from yesbox_services.runtime.database import new_metadata

metadata = new_metadata()

cameras = Table(
    "cameras",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    # Recognises a repeated request.
    Column("request_id", Text, nullable=False),
    # With its password. Empty if frames are pushed.
    Column("url", Text, nullable=False),
    # Its `Camera` message, as its holder last reported it.
    Column("description", LargeBinary, nullable=False),
    # There is something to read: it has an address, and is no video that has been played.
    Column("readable", Boolean, nullable=False),
    # Counts the claims. Only the replica that made the latest may report.
    Column("claim", Integer, nullable=False, default=0),
    Column("holder", Text, nullable=False, default=""),
    Column("leased_until", Double, nullable=False, default=0),
    # Until then, its holder keeps its view in the object store, for the other replicas.
    Column("viewed_until", Double, nullable=False, default=0),
    UniqueConstraint("project_id", "name"),
)

# Those that have been heard from while there were cameras to share out.
replicas = Table(
    "replicas",
    metadata,
    Column("id", Text, primary_key=True),
    Column("alive_until", Double, nullable=False),
)

# The frames that were kept and are not known to have been judged.
frames = Table(
    "frames",
    metadata,
    Column("project_id", Text, primary_key=True),
    Column("image_id", Text, primary_key=True),
    Column("camera", Text, nullable=False),
    # 0 once it has been chosen to go.
    Column("kept_at", Double, nullable=False),
    # From 0 to 1, among its camera's frames of the time. The lowest go first from a full queue.
    Column("standing", Double, nullable=False),
)
