"""Waits and crash counts move to the job engine, and marks in time leave the table of secrets."""

import sqlalchemy as sa
from alembic import op

from node.store.migrations.columns import create_table, required

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":  # the first start queues all unfinished work again
        op.execute("DROP SCHEMA IF EXISTS dbos CASCADE")
    op.drop_table("attempts")
    op.drop_column("commitment_requests", "not_before")
    op.drop_column("visits", "quiet_since")
    op.add_column("visits", sa.Column("changes", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("visits", sa.Column("is_closed", sa.Boolean(), nullable=False, server_default=sa.true()))

    for columns in (["destination", "state"], ["destination", "state", "is_unsigned"]):
        op.drop_index(op.f(f"ix_deliveries_{'_'.join(columns)}_not_before"), "deliveries")
    op.drop_column("deliveries", "not_before")
    op.add_column("deliveries", sa.Column("turn", sa.Integer(), nullable=False, server_default="0"))
    for columns in (["destination", "state"], ["destination", "state", "is_unsigned"]):
        op.create_index(None, "deliveries", [*columns, "turn"])

    create_table("marks", *required(name=sa.Text, at=sa.Double), sa.UniqueConstraint("name"))
    is_mark = "name IN ('backed-up-at', 'restored-at', 'swept-until')"
    op.execute(
        f"INSERT INTO marks (name, at) SELECT name, CAST(value AS DOUBLE PRECISION) FROM secrets "
        f"WHERE {is_mark}"
    )
    op.execute(f"DELETE FROM secrets WHERE {is_mark} OR name LIKE 'pause-%'")
    _free_the_reports_key()


def _free_the_reports_key() -> None:
    """A B-scan without a series' UID took the key of its visit's report, or joined that report."""
    op.execute(
        "UPDATE inputs SET state = 'RECEIVED', result_id = NULL "
        "WHERE result_id IN (SELECT id FROM results WHERE kind = 'VISIT')"
    )
    op.execute("UPDATE results SET key = 'result ' || CAST(id AS TEXT) WHERE kind = 'SCAN' AND key = ''")
    op.execute(
        "INSERT INTO results (visit_id, kind, key, state, changes, title, headline) "
        "SELECT DISTINCT visit_id, 'VISIT', '', 'WAITING', 1, '', '' FROM results "
        "WHERE id IN (SELECT result_id FROM revisions) "
        "AND visit_id NOT IN (SELECT visit_id FROM results WHERE kind = 'VISIT')"
    )
