"""Index for large projects."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("candidates", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_candidates_project_id_state_class_id_priority"),
            ["project_id", "state", "class_id", "priority"],
            unique=False,
        )

    with op.batch_alter_table("images", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_images_project_id_complete_class_count_mined_generation"),
            ["project_id", "complete_class_count", "mined_generation"],
            unique=False,
        )
