"""patient → visit → input → result → revision → delivery; users; the audit trail. Times are Unix seconds."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    Dialect,
    Double,
    Enum,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from node.config.profiles import Profile, choose_profile

WITHDRAWN = "withdrawn"  # a status, beside those of results.json
# The authors of revisions that repeat the one before: under a new number, and with mended details.
CARRIER, MENDER = REISSUERS = ("(restore)", "(mended details)")


class InputState(StrEnum):
    RECEIVED = "received"  # stored and acknowledged, but not yet looked at
    ACCEPTED = "accepted"
    HELD = "held"  # it conflicts with an earlier input, and waits for a person
    REPLACED = "replaced"  # it was damaged, and has been sent again
    REFILED = "refiled"  # a copy under another patient or UID has taken its place
    DISCARDED = "discarded"  # it was held, and a person set it aside
    DUPLICATE = "duplicate"  # its pixels have a result already, so it is only passed on


class ResultKind(StrEnum):
    SCAN = "scan"
    VISIT = "visit"


class ResultState(StrEnum):
    WAITING = "waiting"  # for its visit to close
    DUE = "due"
    DONE = "done"


class Review(StrEnum):
    UNSIGNED = "unsigned"
    SIGNED = "signed"
    REJECTED = "rejected"
    UNSURE = "unsure"  # a photo without a revision, which waits for a clinician to say what its light is


class Role(StrEnum):
    VIEWER = "viewer"
    CLINICIAN = "clinician"
    ADMINISTRATOR = "administrator"


class DeliveryState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    HELD = "held"  # until `gumline retry`
    CANCELLED = "cancelled"  # by a newer revision
    LEFT_OUT = "left out"  # the destination takes nothing of its kind, or has nothing for it to withdraw
    DISMISSED = "dismissed"  # by an administrator


class ReceiptState(StrEnum):
    OFFERED = "offered"  # no answer came, so it may be there
    STORED = "stored"
    REJECTED = "rejected"  # by a rejection note that was stored


class StorableText(TypeDecorator[str]):
    """Senders' text can hold what PostgreSQL refuses: a NUL, or half a surrogate pair."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\\0").encode(errors="backslashreplace").decode()


def _with_reason() -> Index:
    """The few rows that need a person are found without reading the rest."""
    failed = text("reason IS NOT NULL")
    return Index(None, "state", "id", sqlite_where=failed, postgresql_where=failed)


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
        str: StorableText,
        float: Double,
        dict[str, Any]: JSON(none_as_null=True),
        list[int]: JSON,
        list[str]: JSON(none_as_null=True),
        list[list[str]]: JSON,
        StrEnum: Enum(StrEnum, native_enum=False, length=16),
    }

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)


class PatientRecord(Base):
    """Who an id belongs to. `patients.py` keeps it, from their images and from what people have mended."""

    __tablename__ = "patients"
    __table_args__ = (UniqueConstraint("patient_id", "issuer", "study_uid"),)

    issuer: Mapped[str]
    patient_id: Mapped[str]
    study_uid: Mapped[str]  # empty, unless there is no id: then the study stands alone
    details: Mapped[dict[str, Any]]  # an `Identity`
    is_mended: Mapped[bool] = mapped_column(default=False)
    merged_into_id: Mapped[int | None] = mapped_column(ForeignKey("patients.id"), index=True)


class Visit(Base):
    """A patient's study. It repeats their name and birth date, so that a list reads one table."""

    __tablename__ = "visits"
    __table_args__ = (UniqueConstraint("patient_id", "issuer", "study_uid"),)

    study_uid: Mapped[str]
    issuer: Mapped[str]
    patient_id: Mapped[str]
    patient_name: Mapped[str] = mapped_column(default="")
    birth_date: Mapped[str] = mapped_column(default="")  # ISO 8601, or empty
    taken_on: Mapped[str] = mapped_column(default="")
    search_text: Mapped[str] = mapped_column(default="")
    changes: Mapped[int] = mapped_column(default=0)  # counts its images and reviews
    is_closed: Mapped[bool] = mapped_column(default=True)  # it has been quiet since the last of them


class Input(Base):
    """An instance that the node acknowledged."""

    __tablename__ = "inputs"
    __table_args__ = (
        _with_reason(),
        # Without these, SQLite picks an index on the state, and reads every earlier row for each new image.
        Index(None, "sop_uid", "state"),
        Index(None, "pixels_digest", "state"),
        {"sqlite_autoincrement": True},  # a resend's row is deleted, and its id must never be reused
    )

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
    image_digest: Mapped[str | None]  # of the pixels, with their geometry and their tooth
    patient_id: Mapped[str | None]  # that it names, while it is held
    hold_key: Mapped[str | None] = mapped_column(index=True)  # shared by those that one decision settles
    mended_details: Mapped[dict[str, Any] | None]  # an `Identity`, which outranks its header's
    later_sender: Mapped[str | None]  # of a copy, whose profile outranks its own sender's
    manufacturer: Mapped[str] = mapped_column(default="")
    model: Mapped[str] = mapped_column(default="")
    is_from_pages: Mapped[bool] = mapped_column(default=False)  # uploaded or refiled: no archive has it yet
    tags: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)  # for routing; None if unreadable
    removed_at: Mapped[float | None]  # when retention deleted its file
    result_id: Mapped[int | None] = mapped_column(ForeignKey("results.id"), index=True)

    result: Mapped["Result | None"] = relationship(back_populates="inputs")

    @property
    def device_title(self) -> str:
        """The sender that its profile goes by."""
        return self.later_sender or self.sender

    def tag(self, keyword: str) -> str:
        return str(((self.tags or {}).get(keyword) or [""])[0])

    def profile_among(self, profiles: Iterable[Profile]) -> Profile:
        return choose_profile(
            profiles, sender=self.device_title, manufacturer=self.manufacturer, model=self.model
        )


class Result(Base):
    """What becomes of an instance, of a series of B-scans, or of a whole visit."""

    __tablename__ = "results"
    __table_args__ = (
        UniqueConstraint("visit_id", "key"),
        Index(None, "review", "id"),
        Index(None, "status", "id"),
        {"sqlite_autoincrement": True},
    )

    visit_id: Mapped[int] = mapped_column(ForeignKey("visits.id"))
    kind: Mapped[ResultKind]
    key: Mapped[str] = mapped_column(index=True)  # the instance's or series' UID; empty for a visit's report
    state: Mapped[ResultState] = mapped_column(index=True)
    changes: Mapped[int] = mapped_column(default=0)  # counts up, so that work on stale inputs is noticed
    status: Mapped[str | None]  # as in results.json
    reason: Mapped[str | None]
    # Of a scan's latest revision, so that a list reads no record.
    review: Mapped[Review | None]
    title: Mapped[str] = mapped_column(default="")
    headline: Mapped[str] = mapped_column(default="")
    kept_from: Mapped[list[str] | None]  # the destinations that the rules keep it from
    warning: Mapped[str | None] = mapped_column(index=True)  # for a clinician, until it is analysed again

    visit: Mapped[Visit] = relationship()
    inputs: Mapped[list[Input]] = relationship(back_populates="result", order_by=Input.id)
    revisions: Mapped[list["Revision"]] = relationship(back_populates="result", order_by="Revision.number")

    @property
    def last_reviewer(self) -> str | None:
        """None if nobody has reviewed it since it was analysed."""
        return next((each.author for each in self.revisions[::-1] if each.author not in REISSUERS), None)


class Revision(Base):
    """Never changed once written."""

    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("result_id", "number"),)

    result_id: Mapped[int] = mapped_column(ForeignKey("results.id"))
    number: Mapped[int]
    created_at: Mapped[float]
    author: Mapped[str | None]  # the user who corrected, signed or rejected; None for the node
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
        Index(None, "destination", "state", "turn"),
        Index(None, "destination", "state", "is_unsigned", "turn"),
        Index(None, "destination", "ask_at"),
        _with_reason(),
    )

    destination: Mapped[str]
    input_id: Mapped[int | None] = mapped_column(ForeignKey("inputs.id"))
    revision_id: Mapped[int | None] = mapped_column(ForeignKey("revisions.id"))
    is_unsigned: Mapped[bool] = mapped_column(default=False)  # a revision that nobody signed or rejected
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.PENDING)
    is_resend: Mapped[bool] = mapped_column(default=False)  # so what an EHR was known to hold is read again
    attempts: Mapped[int] = mapped_column(default=0)
    turn: Mapped[int] = mapped_column(default=0)  # 0 until it fails, and then behind all others
    reason: Mapped[str | None]  # why the last attempt failed
    sent_at: Mapped[float | None]
    committed_at: Mapped[float | None]  # when the destination confirmed by Storage Commitment that it has it
    ask_at: Mapped[float | None]  # when to ask next for that, of an original that was sent
    transaction_uid: Mapped[str | None] = mapped_column(index=True)  # of the question that is open
    times_lacking: Mapped[int] = mapped_column(default=0)  # that it answered that it does not have it

    input: Mapped[Input | None] = relationship()
    revision: Mapped[Revision | None] = relationship()


class Receipt(Base):
    """What a PACS has of the objects that the node made. One without a receipt is not there."""

    __tablename__ = "receipts"
    __table_args__ = (UniqueConstraint("result_id", "destination", "sop_uid"),)

    destination: Mapped[str]
    result_id: Mapped[int] = mapped_column(ForeignKey("results.id"))
    sop_uid: Mapped[str] = mapped_column(index=True)
    state: Mapped[ReceiptState]


class DeclinedClass(Base):
    """A class of object that a PACS did not take when it was last offered one."""

    __tablename__ = "declined_classes"
    __table_args__ = (UniqueConstraint("destination", "name"),)

    destination: Mapped[str]
    name: Mapped[str]


class EhrResource(Base):
    """A resource that the node wrote to an EHR, or tried to."""

    __tablename__ = "ehr_resources"
    __table_args__ = (UniqueConstraint("key", "server"),)

    server: Mapped[str]  # its URL: an id means nothing on another
    key: Mapped[str]  # its type and its first identifier
    subject: Mapped[str | None]
    offered_at: Mapped[float | None]  # when a create was sent, until it is known what became of that
    server_id: Mapped[str | None]
    version: Mapped[str | None]
    revision: Mapped[int | None]  # that the EHR is known to hold; None if it has to be read again


class CommitmentRequest(Base):
    """A source's Storage Commitment request, until it has the answer."""

    __tablename__ = "commitment_requests"
    __table_args__ = ({"sqlite_autoincrement": True},)

    sender: Mapped[str]
    transaction_uid: Mapped[str]
    instances: Mapped[list[list[str]]] = mapped_column(deferred=True)  # each one's class and UID
    is_duplicate: Mapped[bool]  # its transaction's UID was in use for other instances
    receiver: Mapped[str]  # the process that has its association
    received_at: Mapped[float]


class Process(Base):
    """A receiver or a worker that shares a PostgreSQL database."""

    __tablename__ = "processes"

    name: Mapped[str] = mapped_column(unique=True)
    beats: Mapped[int] = mapped_column(default=0)  # counts up while it lives, so no clocks are compared
    # A receiver's `Traffic`, as of its last beat.
    quiet_until: Mapped[float | None]
    open_input_ids: Mapped[list[int]] = mapped_column(default=list)


class User(Base):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    full_name: Mapped[str]  # as signed reports give it
    role: Mapped[Role]
    password_hash: Mapped[str | None]  # None once the user is disabled


class Login(Base):
    """A browser's login, or an API token."""

    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(unique=True)  # of the secret, which only its holder has
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    is_token: Mapped[bool]
    expires_at: Mapped[float]
    used_at: Mapped[float]

    user: Mapped[User] = relationship(lazy="joined")


class LoginAttempt(Base):
    """One that has not succeeded."""

    __tablename__ = "login_attempts"

    at: Mapped[float]
    name_digest: Mapped[str]  # people type passwords as names
    address: Mapped[str]


class Secret(Base):
    """A random key that the node made for itself."""

    __tablename__ = "secrets"

    name: Mapped[str] = mapped_column(unique=True)
    value: Mapped[str]


class TimeMark(Base):
    """A moment that the node remembers."""

    __tablename__ = "marks"

    name: Mapped[str] = mapped_column(unique=True)
    at: Mapped[float]


class Thinning(Base):
    """Retention has deleted the large objects of a result, up to this revision."""

    __tablename__ = "thinnings"

    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), unique=True)


class AuditEvent(Base):
    """The database refuses to change or delete one."""

    __tablename__ = "audit"

    at: Mapped[float]
    actor: Mapped[str]  # a user, a sender's title, or the node
    action: Mapped[str]
    subject: Mapped[str] = mapped_column(index=True)  # by number, as in "result 12"
    detail: Mapped[str]
