"""Index for large projects."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("candidates", schema=None) as batch_op:
        batch_op.drop_index(batch_op.f("ix_candidates_project_id_judged_at"))
        batch_op.create_index(
            "ix_candidates_judged",
            ["project_id", "judged_at"],
            unique=False,
            sqlite_where=sa.text("judged_at IS NOT NULL"),
            postgresql_where=sa.text("judged_at IS NOT NULL"),
        )
        batch_op.create_index(
            batch_op.f("ix_candidates_project_id_state_class_id_priority"),
            ["project_id", "state", "class_id", "priority"],
            unique=False,
        )

    with op.batch_alter_table("images", schema=None) as batch_op:
        batch_op.drop_index(batch_op.f("ix_images_project_id_offered_for_drawing_box_count_turn"))
        batch_op.create_index(
            batch_op.f("ix_images_project_id_complete_class_count_mined_generation"),
            ["project_id", "complete_class_count", "mined_generation"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_images_project_id_offered_for_drawing_turn"),
            ["project_id", "offered_for_drawing", "turn"],
            unique=False,
        )
