"""Mend a patient's details, or move scans to another person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject
from dicom_io.writing.rejection import WRONG_PATIENT
from node.access.logins import Visitor
from node.results.record import Corrections
from node.review.cases import Case, check_unchanged
from node.review.child import ReviewChild
from node.review.copies import check_born_before, check_patient, make_copy, put_in_place, study_for
from node.review.decisions import changing, withdrawal
from node.store import audit, patients
from node.store.store import Store
from node.store.tables import WITHDRAWN, Input, InputState, Result, Review


@dataclass(frozen=True)
class Consequences:
    kind: Literal["mend", "move"]
    sentences: list[str]


def foresee(session: Session, cases: Sequence[Case], subject: Subject) -> Consequences:
    """It refuses what `refile_results` would."""
    results = [session.get_one(Result, case.result_id) for case in cases]
    if all(_is_mending(session, case, result, subject) for case, result in zip(cases, results, strict=True)):
        return Consequences("mend", _foresee_mending(session, results, subject))
    for case, result in zip(cases, results, strict=True):
        check_patient(session, subject, result.visit.taken_on, leaving=[each.id for each in results])
        if not case.paths:
            raise InputError(
                "The images have been deleted from this node, so they cannot move: reject the result."
            )
    standing = [case.standing.record for case in cases if case.stands]
    losses = {
        "Signatures that are lost": sum(bool(each.revision.signatures) for each in standing),
        "Results that lose their corrections or tooth numbers": sum(
            each.corrections != Corrections() for each in standing
        ),
    }
    known = patients.known_identity(session, subject.patient, ignored=[each.id for each in results])
    sentences = [
        f"Scans that move to {subject.identity}, id {subject.id}: {len(cases)}.",
        f"That id is known here as {known}." if known.name or known.birth_date else "That id is new here.",
        "Their values are withdrawn from the PACS and the EHR. Copies are analysed, and come back unsigned.",
        *(f"{what}: {count}." for what, count in losses.items() if count),
        "A misfiled original has to be removed in the PACS itself.",
    ]
    return Consequences("move", sentences)


def refile_results(
    store: Store, child: ReviewChild, who: Visitor, cases: Sequence[Case], subject: Subject
) -> None:
    with store.database.reading() as session:
        is_move = foresee(session, cases, subject).kind == "move"
    if is_move:
        _move(store, child, who, cases, subject)
        return
    with store.database.writing() as session:
        results = [session.get_one(Result, case.result_id) for case in cases]
        for case, result in zip(cases, results, strict=True):
            check_unchanged(result, case.revision)
            old = patients.person_in(session, result)
            if (new := replace(old, name=subject.name, birth_date=subject.identity.birth_date)) != old:
                for each in patients.mend(session, result.visit, old, new):
                    audit.add(session, who.name, "mended details", f"result {each.id}")


def _is_mending(session: Session, case: Case, result: Result, subject: Subject) -> bool:
    old = patients.person_in(session, result)
    is_animal = case.latest.record.header.animal if case.latest else bool(old.species)
    is_same_kind = is_animal == bool(subject.species) and "species" not in old.conflicts(subject.identity)
    is_same_id = patients.patient_of(result.visit) == subject.patient
    return is_same_id and is_same_kind and old.may_be_mended_to(subject.identity)


def _foresee_mending(session: Session, results: Sequence[Result], subject: Subject) -> list[str]:
    firsts, typed = [each.inputs[0] for each in results], (subject.name, subject.identity.birth_date)
    olds = [patients.person_in(session, each) for each in results]
    if all((old.name, old.birth_date) == typed for old in olds) and not any(
        each.mended_details for each in firsts
    ):
        raise InputError("It is filed under this patient already.")
    for each in results:
        check_born_before(subject, each.visit.taken_on)
    new = replace(olds[0], name=typed[0], birth_date=typed[1])
    return [
        f"In every visit of this patient, {olds[0]} becomes {new}.",
        "Signatures and corrections stand, and the results are sent again with these details.",
        "The PACS keeps the old details in the images themselves, so mend them there too.",
    ]


def _move(store: Store, child: ReviewChild, who: Visitor, cases: Sequence[Case], subject: Subject) -> None:
    """Each is withdrawn in the transaction that records its copy, so it never has two patients, or none."""
    leaving, new_ids = [case.result_id for case in cases], []
    for case in cases:
        with store.database.reading() as session:
            visit = session.get_one(Result, case.result_id).visit
            study = study_for(session, subject, visit.taken_on, visit.study_uid, leaving)
        copies = [make_copy(store, child, *each, subject, study) for each in case.files.items()]
        make = withdrawal(child, case, WRONG_PATIENT) if case.stands else None
        with changing(store, who, case, "refiled", make) as (session, result):
            result.status, result.reason, result.warning = WITHDRAWN, None, None
            if result.review is Review.UNSURE:
                result.review = None
            new_ids += put_in_place(session, who, copies)
            patients.refresh(session, result.visit)
            # Under the same id, a copy was in conflict with the results that had not left yet.
            for each in session.scalars(
                select(Input).where(Input.id.in_(new_ids), Input.state == InputState.HELD)
            ):
                patients.readmit(session, each)
