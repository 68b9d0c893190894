"""The schema of the first release. The tables' naming convention names each key and index."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, Boolean, Double, Integer, Text

from node.store.migrations.columns import create_table, optional, required

revision = "0002"
down_revision = None

_ENUM = sa.String(16)
_FAILED = sa.text("reason IS NOT NULL")


def upgrade() -> None:
    _create_results()
    _create_outbox()
    _create_access()
    create_table(
        "commitment_requests",
        *required(sender=Text, transaction_uid=Text, instances=JSON, is_duplicate=Boolean, receiver=Text),
        *required(received_at=Double, not_before=Double),
        sqlite_autoincrement=True,
    )
    create_table(
        "processes",
        *required(name=Text, beats=Integer, open_input_ids=JSON),
        *optional(quiet_until=Double),
        sa.UniqueConstraint("name"),
    )
    create_table(
        "attempts",
        *required(subject=Text, subject_id=Integer, strikes=Integer, not_before=Double),
        *optional(process=Text),
        sa.UniqueConstraint("subject", "subject_id"),
    )
    create_table("secrets", *required(name=Text, value=Text), sa.UniqueConstraint("name"))
    _keep_audit_append_only()


def _create_results() -> None:
    create_table(
        "visits",
        *required(study_uid=Text, issuer=Text, patient_id=Text, patient_name=Text, birth_date=Text),
        *required(taken_on=Text, search_text=Text, quiet_since=Double),
        sa.UniqueConstraint("patient_id", "issuer", "study_uid"),
    )
    create_table(
        "results",
        *required(visit_id="visits", kind=_ENUM, key=Text, state=_ENUM, changes=Integer),
        *required(title=Text, headline=Text),
        *optional(status=Text, reason=Text, review=_ENUM, kept_from=JSON),
        sa.UniqueConstraint("visit_id", "key"),
        indexes=("key", "review id", "state", "status id"),
        sqlite_autoincrement=True,
    )
    create_table(
        "inputs",
        *required(sop_uid=Text, sender=Text, path=Text, began_at=Double, received_at=Double, state=_ENUM),
        *required(damaged=Boolean, manufacturer=Text, model=Text, is_from_pages=Boolean),
        *optional(reason=Text, content_digest=Text, pixels_digest=Text, tags=JSON, removed_at=Double),
        *optional(result_id="results"),
        indexes=("pixels_digest", "result_id", "sop_uid", "state", "sop_uid state", "pixels_digest state"),
        sqlite_autoincrement=True,
    )
    create_table(
        "revisions",
        *required(result_id="results", number=Integer, created_at=Double, folder=Text, record=JSON),
        *optional(author=Text),
        sa.UniqueConstraint("result_id", "number"),
    )
    create_table("thinnings", *required(revision_id="revisions"), sa.UniqueConstraint("revision_id"))


def _create_outbox() -> None:
    columns = required(revision_id="revisions", sop_uid=Text, path=Text)
    create_table("outputs", *columns, indexes=("revision_id", "sop_uid"))
    by_state = ("destination state not_before", "destination state is_unsigned not_before")
    create_table(
        "deliveries",
        *required(destination=Text, is_unsigned=Boolean, state=_ENUM, attempts=Integer, not_before=Double),
        *optional(input_id="inputs", revision_id="revisions", reason=Text, sent_at=Double),
        *optional(committed_at=Double, ask_at=Double, transaction_uid=Text),
        *required(times_lacking=Integer),
        sa.UniqueConstraint("input_id", "destination"),
        sa.UniqueConstraint("revision_id", "destination"),
        indexes=("destination ask_at", "transaction_uid", *by_state),
    )
    for table in ("inputs", "deliveries"):
        op.create_index(None, table, ["state", "id"], sqlite_where=_FAILED, postgresql_where=_FAILED)


def _create_access() -> None:
    create_table(
        "users",
        *required(name=Text, full_name=Text, role=_ENUM),
        *optional(password_hash=Text),
        sa.UniqueConstraint("name"),
    )
    create_table(
        "logins",
        *required(digest=Text, user_id="users", is_token=Boolean, expires_at=Double, used_at=Double),
        sa.UniqueConstraint("digest"),
    )
    create_table("login_attempts", *required(at=Double, name_digest=Text, address=Text))
    columns = required(at=Double, actor=Text, action=Text, subject=Text, detail=Text)
    create_table("audit", *columns, indexes=("subject",))


def _keep_audit_append_only() -> None:
    refusal = "'The audit trail is append-only.'"
    if op.get_bind().dialect.name == "sqlite":
        for verb in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{verb} BEFORE {verb} ON audit "
                f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
        return
    op.execute(
        "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql "
        f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$"
    )
    op.execute(
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit "
        "EXECUTE FUNCTION refuse_audit_change()"
    )
