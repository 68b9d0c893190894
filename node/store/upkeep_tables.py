"""The node's notes to itself: jobs under way, what retention has done, and marks in time."""

from sqlalchemy import ForeignKey, Index, UniqueConstraint, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from node.store.tables import Base, Input, Secret

# Without these, SQLite picks an index on the state, and reads every earlier row for each new image.
Index(None, Input.sop_uid, Input.state)
Index(None, Input.pixels_digest, Input.state)


class Attempt(Base):
    """A job that has begun on an input or a result, and has not ended well."""

    __tablename__ = "attempts"
    __table_args__ = (UniqueConstraint("subject", "subject_id"),)

    subject: Mapped[str]  # the name of a table
    subject_id: Mapped[int]
    process: Mapped[str | None]  # that is running it
    strikes: Mapped[int] = mapped_column(default=0)  # times that the process died or ran out of memory
    not_before: Mapped[float] = mapped_column(default=0.0)


class Thinning(Base):
    """Retention has deleted the large objects of a result, up to this revision."""

    __tablename__ = "thinnings"

    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id"), unique=True)


def read_mark(session: Session, name: str) -> float | None:
    value = session.scalar(select(Secret.value).where(Secret.name == name))
    return None if value is None else float(value)


def set_mark(session: Session, name: str, at: float) -> None:
    mark = session.scalar(select(Secret).where(Secret.name == name)) or Secret(name=name)
    mark.value = repr(at)
    session.add(mark)
