"""A result as a reviewer finds it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.identity import Identity
from dicom_io.reading.tags import is_colour_photo
from dicom_io.writing.outputs import RevisionStamp, Signature
from node.config.profiles import DEFAULT_PROFILE, Profile
from node.config.site_file import Config
from node.results.editing_state import find_state
from node.results.record import Corrections, ScanRecord, Stored
from node.review.editors import Editable
from node.review.values import values_digest
from node.store import restored
from node.store.errors import NotFoundError, StaleError
from node.store.patients import mended_identity
from node.store.revisions import latest_scan
from node.store.store import Store
from node.store.tables import InputState, Result, ResultKind, ResultState, Review
from pipelines.editing import CANNOT_CORRECT, EditError
from pipelines.findings import UNSURE_LIGHT, Status
from pipelines.images import Photo
from pipelines.interface import Pipeline
from pipelines.registry import PIPELINES, grader_of_photos

DELETED = "The images have been deleted from this node, and only the PACS has them now."


@dataclass(frozen=True)
class Case:
    result_id: int
    latest: Stored[ScanRecord] | None  # None if it was skipped or unreadable
    paths: dict[int, Path]  # of its inputs, by id; empty once retention has deleted any
    is_refiled: bool
    profile: Profile  # that it was analysed with; today's if it has no revision
    is_photo: bool
    is_unsure: bool  # of its light
    reason: str | None  # that it has no number
    first_number: int  # of its first revision
    mended: Identity | None  # its patient's details

    @property
    def revision(self) -> int:
        return self.latest.record.revision.number if self.latest else 0

    @property
    def stands(self) -> bool:
        return self.latest is not None and not self.latest.record.revision.withdrawal

    @property
    def has_decision_to_lose(self) -> bool:
        return self.latest is not None and (not self.stands or self.corrections != Corrections())

    @property
    def standing(self) -> Stored[ScanRecord]:
        if self.latest is None or not self.stands:
            raise InputError("This scan has no result that stands, so there is nothing to review.")
        return self.latest

    @property
    def may_be_graded(self) -> bool:
        """By hand, since it has no number."""
        is_open = self.latest is None or (self.stands and self.latest.record.reason is not None)
        return self._grader is not None and is_open and bool(self.paths) and not self.is_refiled

    @property
    def pipeline(self) -> Pipeline[Any]:
        return (self.may_be_graded and self._grader) or PIPELINES[self.standing.record.pipeline]

    @property
    def _grader(self) -> Pipeline[Any] | None:
        named = self.latest.record.pipeline if self.latest else self.profile.pipeline
        return grader_of_photos(named) if self.is_photo else None

    def checked(self, corrections: Corrections) -> Corrections:
        """In the one form that equal corrections share."""
        if corrections == Corrections():
            return corrections
        try:
            edits, no_edits = self.pipeline.parse_edits(corrections.edits), self.pipeline.parse_edits({})
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            raise InputError(f"The edits are invalid at {place}: {first['msg']}.") from error
        except EditError as error:
            raise InputError(str(error)) from error
        return replace(corrections, edits={} if edits == no_edits else edits.model_dump(mode="json"))

    @property
    def corrections(self) -> Corrections:
        return self.latest.record.corrections if self.latest else Corrections()

    def next_revision(self, signature: Signature | None) -> RevisionStamp:
        signatures = (signature,) if signature else ()
        if self.latest:
            return self.latest.record.revision.following(signatures=signatures)
        return RevisionStamp(self.first_number, signatures)

    @property
    def files(self) -> dict[int, Path]:
        if not self.paths:
            raise InputError(DELETED)
        return self.paths

    @property
    def editable(self) -> Editable:
        record = self.latest.record if self.latest else None
        # An input that was skipped, or could no longer be read, has no details.
        has_findings = record and record.details and not self.may_be_graded
        return Editable(
            tuple(self.files.values()),
            self.pipeline.name,
            self.profile,
            record.said_light if record else None,
            self.mended,
            find_state(self.latest) if self.latest else None,
            CANNOT_CORRECT if has_findings else self.reason or CANNOT_CORRECT,
            self.corrections,
            values_digest(record.measurements if record else ()),
            self.may_be_graded,
        )


def find_result(session: Session, result_id: int) -> Result:
    result = session.get(Result, result_id)
    if result is None or result.kind is not ResultKind.SCAN:
        raise NotFoundError("There is no such result.")
    return result


def open_case(store: Store, result_id: int, revision: int | None = None) -> Case:
    """With a `revision`, only if that is still the latest."""
    with store.database.reading() as session:
        result = find_result(session, result_id)
        if revision is not None:
            check_unchanged(result, revision)
        return read_case(session, result, store.config)


def read_case(session: Session, result: Result, config: Config) -> Case:
    is_whole = not any(each.removed_at for each in result.inputs)
    latest, first = latest_scan(result, config.data_dir), result.inputs[0] if result.inputs else None
    if latest:
        profile, is_photo = latest.record.profile, PIPELINES[latest.record.pipeline].takes is Photo
    elif first and result.status == Status.SKIPPED:
        profile = first.profile_among(config.profiles)
        is_photo = is_colour_photo(first.tags or {})
    else:
        profile, is_photo = DEFAULT_PROFILE, False
    return Case(
        result.id,
        latest,
        {each.id: config.data_dir / each.path for each in result.inputs} if is_whole else {},
        _is_refiled(result),
        profile,
        is_photo,
        is_unsure(result),
        result.reason,
        first_number=1 if latest else restored.first_number(session, result),
        mended=mended_identity(first) if first else None,
    )


def is_unsure(result: Result) -> bool:
    """One with revisions gets here when it is analysed again."""
    return result.reason == UNSURE_LIGHT and result.review in (Review.UNSURE, Review.UNSIGNED)


def check_unchanged(result: Result, revision: int) -> None:
    """This is what keeps two people from overwriting each other."""
    if result.state is not ResultState.DONE:
        raise StaleError("This scan is being analysed: open it again in a moment.")
    if (result.revisions[-1].number if result.revisions else 0) != revision:
        who = result.revisions[-1].author if result.revisions else None
        raise StaleError(f"{who or 'The node'} has changed this result meanwhile: open it again to see how.")
    if _is_refiled(result):
        raise StaleError("This scan has been filed under another patient: review it there.")


def _is_refiled(result: Result) -> bool:
    return any(each.state is InputState.REFILED for each in result.inputs)
