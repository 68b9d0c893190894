"""What a header says that an instance is, before any pixel is decoded."""

from enum import StrEnum

from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from dicom_io.elements import text
from dicom_io.header import read_codes
from pipelines.findings import Skip

MANUFACTURER = "Gumline"  # of every result, and so the sign that an instance is one

OCT_CLASSES = (
    uid.OphthalmicTomographyImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.SecondaryCaptureImageStorage,
)
PHOTO_CLASSES = (
    uid.VLPhotographicImageStorage,
    uid.VLEndoscopicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
RESULT_CLASSES = {  # with the names that a site file gives them
    uid.SegmentationStorage: "SEG",
    uid.Comprehensive3DSRStorage: "SR",
    uid.SecondaryCaptureImageStorage: "SC",
    uid.EncapsulatedPDFStorage: "PDF",
    uid.KeyObjectSelectionDocumentStorage: "KOS",
}
_OCT_MODALITIES = ("OCT", "OPT")
_DECLARE = "name the periodontal pipeline in a device profile"
_EYE = tuple(codes.CID4209.concepts.values())


class Kind(StrEnum):
    VOLUME = "volume"
    B_SCAN = "b_scan"  # one frame of a volume that its series holds
    PHOTO = "photo"


def frame_count(source: Dataset) -> int:
    return int(source.get("NumberOfFrames") or 1)


def kind_of(source: Dataset, *, declared_oct: bool) -> Kind | Skip:
    """`declared_oct` is a device profile's word, which outranks the header's modality and anatomy."""
    if text(source, "Manufacturer") == MANUFACTURER:
        return Skip("This is one of Gumline's own results, so there is nothing to analyse.")
    sop_class = uid.UID(text(source, "SOPClassUID"))
    if sop_class not in OCT_CLASSES + PHOTO_CLASSES:
        name = sop_class.name.removesuffix(" Storage") or "an instance without a SOP class"
        return Skip(f"Gumline analyses OCT volumes and fluorescence photos, not {name}.")
    if text(source, "PhotometricInterpretation").startswith("MONOCHROME"):
        return _grey_kind(source, sop_class, declared_oct)
    if text(source, "Modality") in _OCT_MODALITIES or sop_class not in PHOTO_CLASSES:
        return Skip("This is a colour rendering of OCT: send the grey B-scans instead.")
    if frame_count(source) > 1:
        return Skip("This is a colour video: send single photos instead.")
    return Kind.PHOTO


def _grey_kind(source: Dataset, sop_class: uid.UID, declared_oct: bool) -> Kind | Skip:
    if sop_class not in OCT_CLASSES:
        return Skip("This photo is grey, and plaque shows only in colour: send it in colour.")
    if not declared_oct:
        if text(source, "Modality") not in _OCT_MODALITIES:
            return Skip(f"This grey image is not marked as OCT: if it is, {_DECLARE}.")
        if any(region in _EYE for region in read_codes(source, "AnatomicRegionSequence")):
            return Skip(f"This OCT is marked as of an eye: if it is of teeth, {_DECLARE}.")
    return Kind.VOLUME if frame_count(source) > 1 else Kind.B_SCAN
