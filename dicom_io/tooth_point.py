"""A pixel on the tooth that a photo names, kept in its Acquisition Context (PS3.3 C.7.6.14)."""

from highdicom.sr import CodedConcept
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicom_io.codes import private_code
from dicom_io.elements import assign, whole_number
from dicom_io.header import read_codes
from pipelines.findings import Concept

_PIXELS = Code("{pixels}", "UCUM", "pixels")
_AXES = (
    private_code(Concept("tooth-x", "Column of a pixel on the named tooth, from 0")),
    private_code(Concept("tooth-y", "Row of a pixel on the named tooth, from 0")),
)


def mark_tooth(photo: Dataset, point_px: tuple[int, int]) -> None:
    photo.AcquisitionContextSequence = [
        assign(
            Dataset(),
            ValueType="NUMERIC",
            ConceptNameCodeSequence=[CodedConcept.from_code(axis)],
            NumericValue=str(px),
            MeasurementUnitsCodeSequence=[CodedConcept.from_code(_PIXELS)],
        )
        for axis, px in zip(_AXES, point_px, strict=True)
    ]


def marked_tooth(photo: Dataset) -> tuple[int, int] | None:
    """(x, y)."""
    values = {
        name.value: whole_number(item, "NumericValue")
        for item in photo.get("AcquisitionContextSequence") or ()
        for name in read_codes(item, "ConceptNameCodeSequence")
        if name in _AXES
    }
    x, y = (values.get(axis.value) for axis in _AXES)
    return None if x is None or y is None else (x, y)
