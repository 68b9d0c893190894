"""Getting scans in, under the right patient, and getting results out."""

from dataclasses import dataclass, replace
from typing import Annotated

import fastapi
from fastapi import APIRouter, UploadFile
from pydantic import Json

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject
from node.review import problems, refiling, uploads
from node.review.cases import open_case
from node.review.forms import Day, Form, PatientForm, ToothForm, check_numbering
from node.store import audit
from node.store.errors import NotFoundError
from node.store.outbox import retry_deliveries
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
    """Withdraw these results, and analyse copies of their images under another patient."""
    cases = [open_case(store, *each) for each in form.revisions.items()]
    check_may_undo(who, (case for case in cases if not case.stands))
    refiling.refile_results(store, child, who, cases, form.patient.subject())


@router.get("/problems")
def list_problems(store: TheStore, who: Anyone) -> problems.Problems:
    note_view(store, who, "worklist")
    with store.database.reading() as session:
        return problems.read_problems(session)


@router.get("/inputs/{input_id}/patient")
def read_patient(store: TheStore, child: TheChild, who: Anyone, input_id: Id) -> Subject:
    """As its header names them."""
    with store.database.reading() as session:
        received = session.get(Input, input_id)
    if received is None or received.removed_at:
        raise NotFoundError("The node does not have this input's file.")
    note_view(store, who, f"input {input_id}")
    return child.run(refiling.patient_in, store.files.root / received.path)


@router.post("/inputs/{input_id}/refiling", status_code=204)
def refile_held(store: TheStore, child: TheChild, who: Staff, input_id: Id, patient: PatientForm) -> None:
    """Analyse a copy of a held input, under this patient and a new UID."""
    refiling.refile_held(store, child, who, input_id, patient.subject())


@router.post("/inputs/{input_id}/discarding", status_code=204)
def discard_held(store: TheStore, who: Staff, input_id: Id) -> None:
    with store.database.writing() as session:
        refiling.discard_held(session, who, input_id)


@router.post("/deliveries/{delivery_id}/retry", status_code=204)
def retry(store: TheStore, who: Staff, delivery_id: Id) -> None:
    with store.database.writing() as session:
        problems.retry_delivery(session, delivery_id)
        audit.add(session, who.name, "retried", f"delivery {delivery_id}")


@router.post("/deliveries/retry", status_code=204)
def retry_all(store: TheStore, who: Staff) -> None:
    with store.database.writing() as session:
        retry_deliveries(session, None)
        audit.add(session, who.name, "retried", "destination (all)")
