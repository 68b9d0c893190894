"""A rejection note: the Key Object Selection by which a PACS learns to hide instances (PS3.16 TID 2010)."""

from collections.abc import Sequence

from highdicom import ko
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian

from dicom_io.writing.outputs import Edition, Reference

_SERIES_NUMBER = 9006


def encode_rejection_note(edition: Edition, rejected: Sequence[Reference], description: str) -> Dataset:
    instances = [each.stand_in(edition.header) for each in rejected]
    content = ko.KeyObjectSelection(codes.DCM.RejectedForQualityReasons, instances, description=description)
    note = ko.KeyObjectSelectionDocument(
        instances,
        content,
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **edition.identity("rejection note", _SERIES_NUMBER),
    )
    return edition.complete(note)
