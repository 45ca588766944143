"""Add guidelines, merges, frames and team settings."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("classes", schema=None) as batch_op:
        batch_op.add_column(sa.Column("guideline", sa.Text(), server_default="", nullable=False))
        batch_op.add_column(sa.Column("source_label", sa.Text(), server_default="", nullable=False))
        batch_op.add_column(
            sa.Column("merged_into", sa.Integer(), server_default="0", nullable=False)
        )

    with op.batch_alter_table("images", schema=None) as batch_op:
        batch_op.add_column(sa.Column("moment", sa.LargeBinary(), nullable=True))

    with op.batch_alter_table("projects", schema=None) as batch_op:
        batch_op.add_column(sa.Column("precision", sa.Double(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("votes", sa.Integer(), server_default="1", nullable=False))
        batch_op.add_column(
            sa.Column("check_share", sa.Double(), server_default="0", nullable=False)
        )
        batch_op.add_column(
            sa.Column("source_project_id", sa.Text(), server_default="", nullable=False)
        )
        batch_op.add_column(
            sa.Column("sweeps", sa.BigInteger(), server_default="0", nullable=False)
        )
