"""The catalog's records."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
)

from yesbox_services.runtime.database import new_metadata

metadata = new_metadata()

projects = Table(
    "projects",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    # Of the request that created it, to recognise a repeat.
    Column("request_id", Text, nullable=False),
    Column("start", Integer, nullable=False),
    Column("detector", Text, nullable=False),
    Column("pretrained_model", Text, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("image_count", BigInteger, nullable=False),
    # Counts the names ever added, and so orders images and their names.
    Column("last_position", BigInteger, nullable=False),
    Column("precision", Double, nullable=False, server_default="0"),
    Column("votes", Integer, nullable=False, server_default="1"),
    Column("check_share", Double, nullable=False, server_default="0"),
    Column("source_project_id", Text, nullable=False, server_default=""),
    # Counts the times that deleted images' files were freed, so that an upload can notice.
    Column("sweeps", BigInteger, nullable=False, server_default="0"),
)

classes = Table(
    "classes",
    metadata,
    Column("project_id", ForeignKey(projects.c.id, ondelete="CASCADE"), primary_key=True),
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("pretrained_label", Text, nullable=False),
    Column("guideline", Text, nullable=False, server_default=""),
    Column("source_label", Text, nullable=False, server_default=""),
    # The class that it is now part of; 0 while it stands.
    Column("merged_into", Integer, nullable=False, server_default="0"),
)

images = Table(
    "images",
    metadata,
    Column("project_id", ForeignKey(projects.c.id, ondelete="CASCADE"), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("split", Text, nullable=False),
    # Suits the bytes, whatever the names say.
    Column("extension", Text, nullable=False),
    # A frame's `Moment` message; empty for a photo.
    Column("moment", LargeBinary),
    UniqueConstraint("project_id", "position"),
)

image_names = Table(
    "image_names",
    metadata,
    Column("project_id", Text, primary_key=True),
    Column("image_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    ForeignKeyConstraint(
        ["project_id", "image_id"], [images.c.project_id, images.c.id], ondelete="CASCADE"
    ),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    # A secret has 256 random bits, so its hash needs neither salt nor stretching.
    Column("secret_sha256", Text, nullable=False, unique=True),
    Column("role", Integer, nullable=False),
    Column("all_projects", Boolean, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
)

grants = Table(
    "grants",
    metadata,
    Column("token_name", ForeignKey(tokens.c.name, ondelete="CASCADE"), primary_key=True),
    Column("project_id", ForeignKey(projects.c.id, ondelete="CASCADE"), primary_key=True),
)
