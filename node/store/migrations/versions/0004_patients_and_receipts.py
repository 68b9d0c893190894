"""Patients as records, and what each destination has. A patient's row is made when it is first needed."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, Boolean, Double, Integer, Text

from node.store.migrations.columns import create_table, optional, required

revision = "0004"
down_revision = "0003"

_SENT_OBJECTS = (
    "FROM deliveries JOIN revisions ON revisions.id = deliveries.revision_id "
    "JOIN outputs ON outputs.revision_id = revisions.id"
)


def upgrade() -> None:
    create_table(
        "patients",
        *required(issuer=Text, patient_id=Text, study_uid=Text, details=JSON, is_mended=Boolean),
        *optional(merged_into_id="patients"),
        sa.UniqueConstraint("patient_id", "issuer", "study_uid"),
        indexes=("merged_into_id",),
    )
    for column in optional(image_digest=Text, patient_id=Text, hold_key=Text, later_sender=Text):
        op.add_column("inputs", column)
    op.add_column("inputs", *optional(mended_details=JSON))
    op.add_column("results", *optional(warning=Text))
    op.add_column("deliveries", sa.Column("is_resend", Boolean, nullable=False, server_default=sa.false()))
    op.create_index(None, "inputs", ["hold_key"])
    op.create_index(None, "results", ["warning"])
    create_table(
        "receipts",
        *required(destination=Text, result_id="results", sop_uid=Text, state=sa.String(16)),
        sa.UniqueConstraint("result_id", "destination", "sop_uid"),
        indexes=("sop_uid",),
    )
    named = required(destination=Text, name=Text)
    create_table("declined_classes", *named, sa.UniqueConstraint("destination", "name"))
    create_table(
        "ehr_resources",
        *required(server=Text, key=Text),
        *optional(subject=Text, offered_at=Double, server_id=Text, version=Text, revision=Integer),
        sa.UniqueConstraint("key", "server"),
    )
    _write_receipts()
    op.execute(  # or the archive would be sent a misfiled original again, once someone has deleted it there
        "UPDATE deliveries SET ask_at = NULL, transaction_uid = NULL "
        "WHERE input_id IN (SELECT id FROM inputs WHERE state = 'REFILED')"
    )


def _write_receipts() -> None:
    """Part of a delivery that failed may have arrived."""
    op.execute(
        "INSERT INTO receipts (destination, result_id, sop_uid, state) "
        "SELECT destination, result_id, sop_uid, "
        "MAX(CASE WHEN deliveries.state = 'SENT' THEN 'STORED' ELSE 'OFFERED' END) "
        f"{_SENT_OBJECTS} WHERE deliveries.state = 'SENT' OR attempts > 0 "
        "GROUP BY destination, result_id, sop_uid"
    )
    op.execute(
        f"UPDATE receipts SET state = 'REJECTED' WHERE EXISTS (SELECT 1 {_SENT_OBJECTS} "
        "JOIN outputs AS listed ON listed.sop_uid = receipts.sop_uid AND listed.revision_id < revisions.id "
        "WHERE deliveries.state = 'SENT' AND deliveries.destination = receipts.destination "
        "AND revisions.result_id = receipts.result_id AND outputs.path LIKE '%rejection-note.dcm')"
    )
