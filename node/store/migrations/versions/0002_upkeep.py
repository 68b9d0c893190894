"""Attempts at jobs, retention's progress, and indexes that keep the work per image flat."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for column in ("sop_uid", "pixels_digest"):
        op.create_index(op.f(f"ix_inputs_{column}_state"), "inputs", [column, "state"])
    op.create_table(
        "attempts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("subject_id", sa.Integer(), nullable=False),
        sa.Column("process", sa.Text(), nullable=True),
        sa.Column("strikes", sa.Integer(), nullable=False),
        sa.Column("not_before", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_attempts")),
        sa.UniqueConstraint("subject", "subject_id", name=op.f("uq_attempts_subject_subject_id")),
    )
    op.create_table(
        "thinnings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("revision_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["revision_id"], ["revisions.id"], name=op.f("fk_thinnings_revision_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_thinnings")),
        sa.UniqueConstraint("revision_id", name=op.f("uq_thinnings_revision_id")),
    )
