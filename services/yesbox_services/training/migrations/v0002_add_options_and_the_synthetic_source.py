"""Add options and the synthetic source."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.add_column(sa.Column("options", sa.Text(), server_default="{}", nullable=False))
        batch_op.add_column(
            sa.Column("from_source", sa.Boolean(), server_default="0", nullable=False)
        )
