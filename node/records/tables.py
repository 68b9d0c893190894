"""input → result → revision → delivery, and visits. Times are seconds since the Unix epoch."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Double, Enum, ForeignKey, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class InputState(StrEnum):
    RECEIVED = "received"  # stored and acknowledged, but not yet looked at
    ACCEPTED = "accepted"
    HELD = "held"  # it conflicts with an earlier input, and waits for a person
    REPLACED = "replaced"  # it was damaged, and has been sent again


class ResultKind(StrEnum):
    SCAN = "scan"
    VISIT = "visit"


class ResultState(StrEnum):
    WAITING = "waiting"  # for its visit to close
    DUE = "due"
    DONE = "done"


class DeliveryState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    HELD = "held"  # until `gumline retry`
    CANCELLED = "cancelled"  # by a newer revision


class Base(DeclarativeBase):
    # Named constraints, so that a migration can alter them on SQLite.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        str: Text,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
        StrEnum: Enum(StrEnum, native_enum=False, length=16),
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class Visit(Base):
    """A patient's study. It is open while one of its results is waiting."""

    __tablename__ = "visits"
    __table_args__ = (UniqueConstraint("study_uid", "issuer", "patient_id"),)

    study_uid: Mapped[str]
    issuer: Mapped[str]
    patient_id: Mapped[str]
    last_received_at: Mapped[float]


class Input(Base):
    """An instance that the node acknowledged."""

    __tablename__ = "inputs"
    __table_args__ = {"sqlite_autoincrement": True}  # noqa: RUF012  # a resend's row is deleted: never reuse its id

    sop_uid: Mapped[str] = mapped_column(index=True)
    sender: Mapped[str]
    path: Mapped[str]  # from the data folder
    began_at: Mapped[float]
    received_at: Mapped[float]
    state: Mapped[InputState] = mapped_column(default=InputState.RECEIVED, index=True)
    reason: Mapped[str | None]  # why it is held, or why it could not be looked at yet
    damaged: Mapped[bool] = mapped_column(default=False)
    content_digest: Mapped[str | None]
    pixels_digest: Mapped[str | None] = mapped_column(index=True)
    manufacturer: Mapped[str] = mapped_column(default="")
    model: Mapped[str] = mapped_column(default="")
    result_id: Mapped[int | None] = mapped_column(ForeignKey("results.id"), index=True)

    result: Mapped["Result | None"] = relationship(back_populates="inputs")


class Result(Base):
    """What becomes of an instance, of a series of B-scans, or of a whole visit."""

    __tablename__ = "results"
    __table_args__ = (UniqueConstraint("visit_id", "key"), {"sqlite_autoincrement": True})

    visit_id: Mapped[int] = mapped_column(ForeignKey("visits.id"))
    kind: Mapped[ResultKind]
    key: Mapped[str]  # the instance's or the series' UID; empty for the visit's report
    state: Mapped[ResultState] = mapped_column(index=True)
    changes: Mapped[int] = mapped_column(default=0)  # counts up, so that work on stale inputs is noticed
    status: Mapped[str | None]  # as in results.json
    reason: Mapped[str | None]

    visit: Mapped[Visit] = relationship()
    inputs: Mapped[list[Input]] = relationship(back_populates="result", order_by=Input.id)
    revisions: Mapped[list["Revision"]] = relationship(back_populates="result", order_by="Revision.number")


class Revision(Base):
    """Never changed once written."""

    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("result_id", "number"),)

    result_id: Mapped[int] = mapped_column(ForeignKey("results.id"))
    number: Mapped[int]
    created_at: Mapped[float]
    signed_by: Mapped[str | None]
    folder: Mapped[str]  # from the data folder
    record: Mapped[dict[str, Any]] = mapped_column(deferred=True)

    result: Mapped[Result] = relationship(back_populates="revisions")
    outputs: Mapped[list["Output"]] = relationship(order_by="Output.id")


class Output(Base):
    """A DICOM object that the node made."""

    __tablename__ = "outputs"

    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), index=True)
    sop_uid: Mapped[str] = mapped_column(index=True)
    path: Mapped[str]  # from the data folder


class Delivery(Base):
    """An original, or all of a revision's objects, on the way to one destination."""

    __tablename__ = "deliveries"
    __table_args__ = (
        UniqueConstraint("input_id", "destination"),
        UniqueConstraint("revision_id", "destination"),
        Index(None, "destination", "state"),
    )

    destination: Mapped[str]
    input_id: Mapped[int | None] = mapped_column(ForeignKey("inputs.id"))
    revision_id: Mapped[int | None] = mapped_column(ForeignKey("revisions.id"))
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.PENDING)
    attempts: Mapped[int] = mapped_column(default=0)
    not_before: Mapped[float] = mapped_column(default=0.0)
    reason: Mapped[str | None]  # why the last attempt failed
    sent_at: Mapped[float | None]

    input: Mapped[Input | None] = relationship()
    revision: Mapped[Revision | None] = relationship()
