"""Keep evidence apart."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "evidence",
        sa.Column("project_id", sa.Text(), nullable=False),
        sa.Column("candidate_id", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id", "candidate_id"],
            ["candidates.project_id", "candidates.id"],
            name=op.f("fk_evidence_project_id_candidate_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("project_id", "candidate_id", name=op.f("pk_evidence")),
    )
    op.execute(
        "INSERT INTO evidence (project_id, candidate_id, body) "
        "SELECT project_id, id, evidence FROM candidates WHERE length(evidence) > 0"
    )
    with op.batch_alter_table("candidates", schema=None) as batch_op:
        batch_op.drop_column("evidence")
