"""The table that every service's database has beside its own."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Table, Text

from yesbox_services.runtime.database import new_metadata

metadata = new_metadata()

outbox = Table(
    "outbox",
    metadata,
    # SQLite numbers only a key that is spelt INTEGER.
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("topic", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)
