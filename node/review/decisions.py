"""A reviewer's decisions on a result, each of which becomes a revision."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.writing.outputs import Signature
from node.access.logins import Visitor
from node.config.site_file import Config
from node.results import revising
from node.results.record import Corrections, ScanRecord
from node.review import editors
from node.review.cases import DELETED, Case, check_unchanged, open_case
from node.review.child import ReviewChild, run_once
from node.review.values import values_digest
from node.store import audit
from node.store.duplicates import measured_twin, redo, sharing_pixels
from node.store.errors import StaleError
from node.store.patients import identity_of, in_conflict, patient_of, refresh
from node.store.revisions import committing_revision
from node.store.store import Store
from node.store.tables import Result, Review
from pipelines.findings import SAID_WHITE_LIGHT, Status
from pipelines.images import Light

Make = Callable[[Path], ScanRecord]  # writes a revision's files to a folder


def save(
    store: Store,
    child: ReviewChild,
    who: Visitor,
    case: Case,
    corrections: Corrections | None,
    *,
    sign: bool,
    seen: str | None = None,
) -> None:
    """`seen` is the digest of the values that were shown. No `corrections` keeps those stored."""
    corrections = case.corrections if corrections is None else case.checked(corrections)
    signature = _signature(store.config, who) if sign else None
    previous = case.latest if case.may_be_graded and corrections.is_by_hand else case.standing
    if previous:
        old = previous.record
        if corrections == old.corrections and seen in (None, values_digest(old.measurements)):
            if signature is None or old.revision.signatures:
                raise InputError("It is signed already." if sign else "Nothing has been changed.")
            write = partial(revising.sign, signature, previous)
            _revise(store, who, case, "signed", lambda folder: child.run(write, folder))
            return
        if old.revision.signatures and not sign:
            raise InputError("This result is signed, so a change to it must be signed too.")

    def make(folder: Path) -> ScanRecord:
        revision = case.next_revision(signature)
        record = child.run(editors.correct, case.editable, corrections, revision, previous, folder)
        if seen not in (None, values_digest(record.measurements)):
            raise StaleError("The values came out other than they were shown: open the result again.")
        if corrections.is_by_hand and record.reason:
            raise InputError(record.reason)
        return record

    action = "graded by hand" if corrections.is_by_hand else "corrected"
    _revise(store, who, case, f"{action} and signed" if sign else action, make)


def say_light(store: Store, child: ReviewChild, who: Visitor, case: Case, light: Light) -> None:
    """Fluorescence is then measured and comes back unsigned."""
    if not case.is_unsure:
        raise StaleError("The light of this photo is not in question: open it again.")
    action = f"said {light} light"
    if light == "fluorescence":
        paths, revision = tuple(case.files.values()), case.next_revision(None)
        analyse = partial(
            revising.analyse_in_light, light, paths, case.profile, case.mended, revision, case.latest
        )
        _revise(store, who, case, action, partial(run_once, analyse))
        return
    make = withdrawal(child, case, SAID_WHITE_LIGHT) if case.stands else None
    with changing(store, who, case, action, make) as (_, result):
        if make is None:
            result.review, result.reason = None, SAID_WHITE_LIGHT


def sign_all(store: Store, child: ReviewChild, who: Visitor, revisions: Mapping[int, int]) -> None:
    """The results that the reviewer saw, by id. One that came later is left for them to look at."""
    for case in [open_case(store, *each) for each in revisions.items()]:
        if not case.standing.record.revision.signatures:
            save(store, child, who, case, None, sign=True)


def reject(store: Store, child: ReviewChild, who: Visitor, case: Case, reason: str) -> None:
    _revise(store, who, case, "rejected", withdrawal(child, case, reason))


def analyse_again(store: Store, who: Visitor, case: Case) -> None:
    """With today's profile. A rejected result comes back unsigned, and a signed one is never touched."""
    if not case.paths:
        raise InputError(DELETED)
    with changing(store, who, case, "retried") as (session, result):
        if result.review is Review.SIGNED:
            raise InputError("A signed result is not analysed again: correct it, or reject it first.")
        if result.review is Review.REJECTED:
            _check_may_stand_again(session, result)
        elif result.status != Status.MEASURED:
            _check_is_not_charted(session, result)
        visit = result.visit
        redo(session, result)
        refresh(session, visit)


def _check_is_not_charted(session: Session, result: Result) -> None:
    """A result without a number lets a copy in."""
    if twin := measured_twin(session, result):
        raise StaleError(f"Result {twin.id} has the same pixels, and a number: use that, or reject it first.")


def _check_may_stand_again(session: Session, result: Result) -> None:
    """What came in since its rejection was not compared with it."""
    visit, identity = result.visit, identity_of(result.inputs[0])
    if known := in_conflict(session, patient_of(visit), visit.study_uid, identity):
        raise InputError(
            f"It names {identity}, but its id is now that of {known}: move it to its own patient."
        )
    if other := next(iter(sharing_pixels(session, result)), None):
        raise InputError(f"Result {other.id} has the same pixels: reject that first.")


def keep_despite_warning(store: Store, who: Visitor, case: Case) -> None:
    with changing(store, who, case, "kept despite a warning") as (_, result):
        result.warning = None


def withdrawal(child: ReviewChild, case: Case, reason: str) -> Make:
    previous = case.standing
    return lambda folder: child.run(revising.withdraw, reason, previous, folder)


@contextmanager
def changing(
    store: Store, who: Visitor, case: Case, action: str, make: Make | None = None
) -> Iterator[tuple[Session, Result]]:
    """A transaction that adds what `make` writes, unless the result has changed meanwhile."""
    with committing_revision(
        store,
        case.result_id,
        case.revision + 1,
        make or (lambda _folder: None),
        lambda result: check_unchanged(result, case.revision),
        who.name,
    ) as (session, result, record):
        had_number = case.latest and case.latest.record.status == Status.MEASURED
        if record and record.revision.withdrawal:
            refresh(session, result.visit)
        elif result.status == Status.MEASURED and not had_number:
            _check_is_not_charted(session, result)
        audit.add(session, who.name, action, f"result {result.id}", str(record.revision) if record else "")
        yield session, result


def _revise(store: Store, who: Visitor, case: Case, action: str, make: Make) -> None:
    with changing(store, who, case, action, make):
        pass


def _signature(config: Config, who: Visitor) -> Signature:
    now = datetime.now().astimezone().replace(microsecond=0)
    return Signature(who.full_name, config.organization or config.dicom.ae_title, now)
