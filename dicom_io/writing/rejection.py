"""A rejection note: the Key Object Selection by which a PACS learns to hide instances (PS3.16 TID 2010)."""

from collections.abc import Collection, Sequence
from copy import deepcopy

from highdicom import ko
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian

from dicom_io.uids import derive_uid
from dicom_io.writing.outputs import Edition, Reference

WRONG_PATIENT = "The scan was filed under the wrong patient."

_SERIES_NUMBER = 9006


def encode_rejection_note(
    edition: Edition, rejected: Sequence[Reference], description: str, *, is_misfiled: bool
) -> Dataset:
    """Some archives still show what was rejected for its quality."""
    title = codes.DCM.RejectedForPatientSafetyReasons if is_misfiled else codes.DCM.RejectedForQualityReasons
    instances = [each.stand_in(edition.header) for each in rejected]
    content = ko.KeyObjectSelection(title, instances, description=description)
    note = ko.KeyObjectSelectionDocument(
        instances,
        content,
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **edition.identity("rejection note", _SERIES_NUMBER),
    )
    return edition.complete(note)


def listed_in(note: Dataset) -> list[str]:
    return [uid for item in note.ContentSequence if (uid := _listed_by(item))]


def narrowed(note: Dataset, sop_uids: Collection[str]) -> Dataset:
    """It lists only these, since an archive may refuse a note that names an instance which it lacks."""
    if {*sop_uids} == {*listed_in(note)}:
        return note
    note = deepcopy(note)
    note.ContentSequence = [each for each in note.ContentSequence if _listed_by(each) in (None, *sop_uids)]
    (study,) = note.CurrentRequestedProcedureEvidenceSequence
    for series in study.ReferencedSeriesSequence:
        instances = series.ReferencedSOPSequence
        series.ReferencedSOPSequence = [
            each for each in instances if each.ReferencedSOPInstanceUID in sop_uids
        ]
    study.ReferencedSeriesSequence = [
        each for each in study.ReferencedSeriesSequence if each.ReferencedSOPSequence
    ]
    note.SOPInstanceUID = derive_uid("narrowed", note.SOPInstanceUID, *sorted(sop_uids))
    note.file_meta.MediaStorageSOPInstanceUID = note.SOPInstanceUID
    return note


def _listed_by(item: Dataset) -> str | None:
    return (
        str(item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID)
        if "ReferencedSOPSequence" in item
        else None
    )
