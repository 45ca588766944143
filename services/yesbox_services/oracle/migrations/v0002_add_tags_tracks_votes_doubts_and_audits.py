"""Add tags, tracks, votes, doubts and audits."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "audits",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_audits_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "number", name=op.f("pk_audits")),
    )
    op.create_table(
        "checks",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("is_object", sa.Boolean(), nullable=False),
        sa.Column("answered_rightly", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_checks_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "id", name=op.f("pk_checks")),
    )
    with op.batch_alter_table("candidates", schema=None) as batch_op:
        batch_op.add_column(sa.Column("look", sa.BigInteger(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("certainty", sa.Double(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("votes", sa.Integer(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("track", sa.Text(), server_default="", nullable=False))
        batch_op.add_column(sa.Column("frame", sa.BigInteger(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("tile", sa.Text(), server_default="", nullable=False))
        batch_op.add_column(sa.Column("shown", sa.Boolean(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("audit", sa.Integer(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("draw", sa.Integer(), server_default="0", nullable=False))
        batch_op.create_index(
            batch_op.f("ix_candidates_project_id_audit_draw"),
            ["project_id", "audit", "draw"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_candidates_project_id_tile"), ["project_id", "tile"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_candidates_project_id_track"), ["project_id", "track"], unique=False
        )

    with op.batch_alter_table("images", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("offered_for_sweep", sa.Boolean(), server_default="0", nullable=False)
        )
        batch_op.add_column(sa.Column("frame", sa.BigInteger(), server_default="0", nullable=False))
        batch_op.add_column(sa.Column("in_video", sa.Boolean(), server_default="0", nullable=False))
        batch_op.add_column(
            sa.Column("checked_version", sa.Integer(), server_default="0", nullable=False)
        )
        batch_op.add_column(sa.Column("released", sa.Boolean(), server_default="0", nullable=False))
        batch_op.add_column(
            sa.Column("missed_count", sa.Integer(), server_default="0", nullable=False)
        )
        batch_op.create_index(
            batch_op.f("ix_images_project_id_missed_count"),
            ["project_id", "missed_count"],
            unique=False,
        )

    with op.batch_alter_table("log", schema=None) as batch_op:
        batch_op.add_column(sa.Column("doubt", sa.Integer(), nullable=True))
        batch_op.create_index(
            batch_op.f("ix_log_project_id_doubt_position"),
            ["project_id", "doubt", "position"],
            unique=False,
        )

    op.create_index(
        "ix_log_project_id_class_id_origin_position",
        "log",
        ["project_id", "class_id", "origin", "position"],
    )
    op.execute("UPDATE log SET doubt = 0 WHERE kind = 'accepted' AND withdrawn_at IS NULL")
