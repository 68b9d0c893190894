"""Where a reviewer's decisions become revisions. The work on pixels is done in a worker of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar

from pydantic import ValidationError
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.writing.outputs import Signature
from node.access.logins import Visitor
from node.base.child_process import ChildProcess, LazyChildProcess
from node.results import revising, scan
from node.results.record import Corrections, ScanRecord
from node.review import editors
from node.review.cases import DELETED, Case, check_unchanged, find_result, read_case
from node.review.values import values_digest
from node.store import audit
from node.store.errors import StaleError
from node.store.intake import redo
from node.store.revisions import committing_revision
from node.store.store import Store
from node.store.tables import Result, Review
from pipelines.editing import EditError
from pipelines.images import Light

P = ParamSpec("P")
T = TypeVar("T")

Make = Callable[[Path], ScanRecord]  # writes a revision's files to a folder

_SAID_WHITE = "A clinician said that this is a white-light photo, in which plaque does not show."


class Desk:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._worker = LazyChildProcess(lambda: ChildProcess(scan.warm_up))

    def wake(self) -> None:
        """When someone comes to review, so that the worker is warm by their first edit."""
        self._worker.wake()

    def close(self) -> None:
        self._worker.stop()

    def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return self._worker.run(_with_plain_errors, partial(function, *args, **kwargs))

    def case(self, result_id: int, revision: int | None = None) -> Case:
        """With a `revision`, only if that is still the latest."""
        with self.store.database.reading() as session:
            result = find_result(session, result_id)
            if revision is not None:
                check_unchanged(result, revision)
            return read_case(session, result, self.store.config)

    def preview(self, case: Case, corrections: Corrections) -> editors.Preview:
        return self.run(editors.preview, case.original, checked(case, corrections))

    def save(
        self,
        who: Visitor,
        case: Case,
        corrections: Corrections | None,
        *,
        sign: bool,
        seen: str | None = None,
    ) -> None:
        """`seen` is the digest of the values that were shown. No `corrections` keeps those stored."""
        corrections = case.corrections if corrections is None else checked(case, corrections)
        signature = self._signature(who) if sign else None
        previous = case.latest if case.may_be_graded and corrections.is_by_hand else case.standing
        if previous:
            old = previous.record
            if corrections == old.corrections and seen in (None, values_digest(old.measurements)):
                if signature is None or old.revision.signatures:
                    raise InputError("It is signed already." if sign else "Nothing has been changed.")
                self._revise(
                    who, case, "signed", lambda folder: self.run(revising.sign, signature, folder, previous)
                )
                return
            if old.revision.signatures and not sign:
                raise InputError("This result is signed, so a change to it must be signed too.")

        def make(folder: Path) -> ScanRecord:
            original, revision = case.original, case.next_revision(signature)
            self.run(editors.check_correctable, original, corrections)
            record = self.run(
                revising.correct,
                original.paths,
                case.profile,
                corrections,
                revision,
                folder,
                previous,
                original.said_light,
            )
            if seen not in (None, values_digest(record.measurements)):
                raise StaleError("The values came out other than they were shown: open the result again.")
            if corrections.is_by_hand and record.reason:
                raise InputError(record.reason)
            return record

        action = "graded by hand" if corrections.is_by_hand else "corrected"
        self._revise(who, case, f"{action} and signed" if sign else action, make)

    def say_light(self, who: Visitor, case: Case, light: Light) -> None:
        """Fluorescence is then measured and comes back unsigned."""
        if not case.is_unsure:
            raise StaleError("The light of this photo is not in question: open it again.")
        action = f"said {light} light"
        if light == "fluorescence":
            paths, revision = tuple(case.files.values()), case.next_revision(None)
            analyse = partial(revising.correct, paths, case.profile, Corrections(), revision)
            self._revise(who, case, action, lambda folder: self.run(analyse, folder, case.latest, light))
            return
        make = self.withdrawal(case, _SAID_WHITE) if case.stands else None
        with self.changing(who, case, action, make) as (_, result):
            if make is None:
                result.review, result.reason = None, _SAID_WHITE

    def sign_all(self, who: Visitor, revisions: Mapping[int, int]) -> None:
        """The results that the reviewer saw, by id. One that came later is left for them to look at."""
        for case in [self.case(*each) for each in revisions.items()]:
            if not case.standing.record.revision.signatures:
                self.save(who, case, None, sign=True)

    def reject(self, who: Visitor, case: Case, reason: str) -> None:
        self._revise(who, case, "rejected", self.withdrawal(case, reason))

    def analyse_again(self, who: Visitor, case: Case) -> None:
        """With today's profile. A rejected result comes back unsigned, and a signed one is never touched."""
        if not case.paths:
            raise InputError(DELETED)
        with self.changing(who, case, "retried") as (session, result):
            if result.review is Review.SIGNED:
                raise InputError("A signed result is not analysed again: correct it, or reject it first.")
            redo(session, result)

    def withdrawal(self, case: Case, reason: str) -> Make:
        previous = case.standing
        return lambda folder: self.run(revising.withdraw, reason, folder, previous)

    @contextmanager
    def changing(
        self, who: Visitor, case: Case, action: str, make: Make | None = None
    ) -> Iterator[tuple[Session, Result]]:
        """A transaction that adds what `make` writes, unless the result has changed meanwhile."""
        with committing_revision(
            self.store,
            case.result_id,
            case.revision + 1,
            make or (lambda _folder: None),
            lambda result: check_unchanged(result, case.revision),
            who.name,
        ) as (session, result, record):
            audit.add(
                session, who.name, action, f"result {result.id}", str(record.revision) if record else ""
            )
            yield session, result

    def _revise(self, who: Visitor, case: Case, action: str, make: Make) -> None:
        with self.changing(who, case, action, make):
            pass

    def _signature(self, who: Visitor) -> Signature:
        config = self.store.config
        now = datetime.now().astimezone().replace(microsecond=0)
        return Signature(who.full_name, config.organization or config.dicom.ae_title, now)


def _with_plain_errors(call: Callable[[], T]) -> T:
    try:
        return call()
    except EditError as error:
        raise InputError(str(error)) from error


def checked(case: Case, corrections: Corrections) -> Corrections:
    """In the one form that equal corrections share."""
    pipeline = case.pipeline
    try:
        edits = pipeline.parse_edits(corrections.edits)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The edits are invalid at {'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from error
    return replace(
        corrections, edits={} if edits == pipeline.parse_edits({}) else edits.model_dump(mode="json")
    )
