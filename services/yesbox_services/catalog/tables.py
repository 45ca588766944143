"""The catalog's records."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Integer,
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
)

classes = Table(
    "classes",
    metadata,
    Column("project_id", ForeignKey(projects.c.id, ondelete="CASCADE"), primary_key=True),
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("pretrained_label", Text, nullable=False),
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
