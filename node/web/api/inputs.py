"""Getting scans in, under the right patient."""

from dataclasses import dataclass, replace
from typing import Annotated

import fastapi
from fastapi import APIRouter, UploadFile
from pydantic import Json

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject
from node.review import copies, held, problems, refiling, uploads
from node.review.cases import open_case
from node.review.forms import Day, Form, PatientForm, ToothForm, check_numbering
from node.store.errors import NotFoundError
from node.store.patients import patient_of, person_in, stated_identity
from node.store.tables import Input
from node.web.api.results import Revisions
from node.web.context import Anyone, Id, Number, Staff, TheChild, TheStore, check_may_undo, note_view
from pipelines.teeth import Surface

router = APIRouter(tags=["filing"])


class Refiling(Revisions):
    patient: PatientForm


class Picture(Form):
    """What a file that is not DICOM cannot say."""

    patient: PatientForm | None = None
    taken_on: Day | None = None
    tooth: ToothForm | None = None
    surface: Surface | None = None
    sender: str | None = None  # needed where a profile goes by one
    number: Number = 1  # its place among the visit's photos

    def subject(self) -> Subject | None:
        tooth = self.tooth.tooth() if self.tooth else None
        if self.surface and not tooth:
            raise InputError("A surface needs its tooth: give both, or name them when you review it.")
        if self.patient is None:
            if tooth:
                raise InputError(
                    "A tooth goes with a patient's details. For a DICOM file, name it when you review it."
                )
            return None
        subject = self.patient.subject()
        check_numbering(tooth, is_animal=bool(subject.species))
        return replace(subject, taken_on=self.taken_on, tooth=tooth, surface=self.surface)


@dataclass(frozen=True)
class Uploaded:
    input_id: int


@router.post("/uploads", status_code=201)
def upload(
    store: TheStore,
    child: TheChild,
    who: Staff,
    file: UploadFile,
    about: Annotated[Json[Picture], fastapi.Form()],
) -> Uploaded:
    """One DICOM file, or one JPEG, PNG or TIFF photo."""
    return Uploaded(uploads.upload(store, child, who, file.file, about.subject(), about.sender, about.number))


@router.post("/refilings", status_code=204)
def refile(store: TheStore, child: TheChild, who: Staff, form: Refiling) -> None:
    """Mend the details of these results' patient. For another person, withdraw them and analyse copies."""
    cases = [open_case(store, *each) for each in form.revisions.items()]
    if foresee(store, who, form).kind == "move":
        check_may_undo(who, (case for case in cases if not case.stands))
    refiling.refile_results(store, child, who, cases, form.patient.subject())


@router.post("/refilings/preview")
def foresee(store: TheStore, _who: Staff, form: Refiling) -> refiling.Consequences:
    """Whether that refiling would mend or move, and what would be lost. Nothing is changed."""
    cases = [open_case(store, *each) for each in form.revisions.items()]
    with store.database.reading() as session:
        return refiling.foresee(session, cases, form.patient.subject())


@router.get("/problems")
def list_problems(store: TheStore, who: Anyone) -> problems.Problems:
    note_view(store, who, "worklist")
    with store.database.reading() as session:
        return problems.read_problems(session)


@router.get("/inputs/{input_id}/patient")
def read_patient(store: TheStore, child: TheChild, who: Anyone, input_id: Id) -> Subject:
    """As its header names them, with what has been mended and what their other images add."""
    with store.database.reading() as session:
        received = session.get(Input, input_id)
        if received is None or (received.removed_at and not received.result):
            raise NotFoundError("The node does not have this input's file.")
        known = person_in(session, received.result) if received.result else stated_identity(received)
        if received.result and (received.removed_at or known != stated_identity(received)):
            subject = copies.subject_of(patient_of(received.result.visit), known)
        else:
            subject = child.run(copies.patient_in, store.files.root / received.path)
    note_view(store, who, f"input {input_id}")
    return subject


@router.post("/inputs/{input_id}/refiling", status_code=204)
def refile_held(store: TheStore, child: TheChild, who: Staff, input_id: Id, patient: PatientForm) -> None:
    """File a held input, and those that are held with it, under this patient."""
    held.file_held(store, child, who, input_id, patient.subject())


@router.post("/inputs/{input_id}/confirming", status_code=204)
def file_as_known(store: TheStore, child: TheChild, who: Staff, input_id: Id) -> None:
    """File them under the person who has their id, with that person's details."""
    held.file_as_known(store, child, who, input_id)


@router.post("/inputs/{input_id}/discarding", status_code=204)
def discard_held(store: TheStore, who: Staff, input_id: Id) -> None:
    with store.database.writing() as session:
        held.discard_held(session, who, input_id)
