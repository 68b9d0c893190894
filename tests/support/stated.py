"""Results whose values a test states, stored as the node stores them. No image is analysed."""

from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from uuid import uuid4

from sqlalchemy import select

from dicom_io.header import Patient, read_header
from dicom_io.instances.wrapping import wrap
from dicom_io.writing.outputs import RevisionStamp, Signature
from node.config.profiles import DEFAULT_PROFILE
from node.demo.samples import SUBJECT
from node.results.record import Corrections, ScanRecord
from node.store.revisions import add_revision, latest_scan
from node.store.tables import Input, InputState, Result, ResultKind, ResultState, Visit
from pipelines.findings import Algorithm, Concept, Measure, Measurement
from pipelines.periodontal.measures import BONE_LEVEL, DISTANCE, SCAN
from pipelines.teeth import Tooth
from tests.support.datasets import colour_bars

INCISOR, MOLAR = Tooth("FDI", 11), Tooth("FDI", 36)
PHOTO, CENTRAL = Concept("photo", "All visible teeth"), Concept("central-tooth", "Central tooth")
REFUSAL = "It cannot be measured: take it again."
SIGNATURE = Signature("Test Clinician", "GUMLINE", datetime(2026, 9, 1, tzinfo=UTC))


def scan(
    distance_mm, bone_level_mm=None, *, uncertainty_mm=None, calibration=None, model="weights 1", **about
):
    values = [
        Measurement(DISTANCE, SCAN, distance_mm, None, uncertainty_mm, None if distance_mm else REFUSAL)
    ]
    values += [Measurement(BONE_LEVEL, SCAN, bone_level_mm)] if bone_level_mm else []
    algorithm = Algorithm("Gumline periodontal", "1", model, calibration)
    return _record("periodontal", algorithm, values, {"median_distance_mm": distance_mm}, **about)


def photo(bqi, central_bqi=None, *, disclosed="unknown", side_teeth=None, **about):
    """With a `central_bqi`, it names its tooth. `side_teeth` are those that a reviewer numbered."""
    suffix = {"yes": "-dyed", "no": "-nodye", "unknown": ""}[disclosed]
    measure = Measure(f"bqi{suffix}", f"BQI{suffix}", "%")
    values = [Measurement(measure, CENTRAL, central_bqi)] if central_bqi is not None else []
    values.append(Measurement(measure, PHOTO, bqi, absent_reason=REFUSAL if bqi is None else None))
    values += [
        Measurement(measure, Concept(f"tooth-{tooth.number}", str(tooth)), value, tooth=tooth)
        for tooth, value in (side_teeth or {}).items()
    ]
    plaque = DEFAULT_PROFILE.plaque.model_copy(update={"disclosed": disclosed})
    about = {"tooth": None if central_bqi is None else INCISOR} | about
    return _record(
        "plaque",
        Algorithm("Gumline plaque", "1", "weights 2"),
        values,
        {"bqi": bqi, "teeth": [], "disclosed": disclosed},
        profile=DEFAULT_PROFILE.model_copy(update={"plaque": plaque}),
        **about,
    )


def store(database, day, *records, sender="SCANNER", **visit_columns):
    """Gives the results' ids. A patient's results of one day share a visit."""
    with database.writing() as session:
        identity = {"patient_id": SUBJECT.id, "issuer": "", "study_uid": f"1.2.{day}"}
        identity |= {name: visit_columns.pop(name) for name in list(identity) if name in visit_columns}
        stated = {"patient_name": "Simulated Patient", "birth_date": "1980-01-01", "taken_on": day[:10]}
        visit = session.scalar(select(Visit).filter_by(**identity))
        session.add(visit := visit or Visit(**identity, **stated | visit_columns))
        results = []
        for record in records:
            key = uuid4().hex
            source = Input(sop_uid=key, sender=sender, path=key, began_at=0, received_at=0)
            source.state = InputState.ACCEPTED
            result = Result(
                visit=visit, kind=ResultKind.SCAN, key=key, state=ResultState.DONE, inputs=[source]
            )
            session.add(result)
            session.flush()
            patient = Patient(visit.issuer, visit.patient_id)
            header = replace(record.header, patient=patient, acquired=day or None)
            add_revision(session, result, replace(record, header=header), Path(key), ())
            results.append(result.id)
        return results


def revise(database, result_id, author="clinician", *, sign=False, withdrawal=None, **changes):
    with database.writing() as session:
        result = session.get(Result, result_id)
        old = latest_scan(result, Path()).record
        revision = old.revision.following(signatures=(SIGNATURE,) if sign else (), withdrawal=withdrawal)
        add_revision(
            session, result, replace(old, revision=revision, **changes), Path(result.key), (), author
        )


@cache
def _header():
    return read_header(wrap(colour_bars(), replace(SUBJECT, taken_on=date(2026, 1, 15))))


def _record(
    pipeline, algorithm, values, details, *, tooth=INCISOR, surface="buccal", profile=DEFAULT_PROFILE
):
    animal = bool(tooth) and tooth.numbering == "Triadan"
    return ScanRecord(
        uuid4().hex,
        RevisionStamp(),
        replace(_header(), tooth=tooth, surface=surface, animal=animal),
        dicom_files={},
        issued=(),
        pipeline=pipeline,
        algorithm=algorithm,
        measurements=tuple(values),
        dropped=(),
        caveats=(),
        details=details,
        profile=profile,
        corrections=Corrections(),
        automatic=tuple(values),
    )
