"""Labels to a DICOM Segmentation that viewers draw in the right place."""

from collections.abc import Sequence

import highdicom as hd
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from dicom_io.codes import segment_codes
from dicom_io.elements import assign
from dicom_io.geometry import Geometry, Placement
from dicom_io.header import read_header
from dicom_io.kinds import MANUFACTURER
from dicom_io.uids import derive_uid
from dicom_io.writing.frame_groups import encode_frame_groups
from dicom_io.writing.outputs import Edition, algorithm_parameters
from pipelines.findings import Algorithm, Segment

_SERIES_NUMBER = 9001


def encode_segmentation(
    edition: Edition,
    sources: Sequence[Dataset],
    geometry: Geometry,
    labels: NDArray[np.uint8],
    segments: Sequence[Segment],
    caveats: Sequence[str],
    *,
    is_edited: bool = False,
) -> Dataset:
    """`labels` is (frames, rows, columns), in the stored order of `sources`."""
    # OHIF garbles one-bit frames that do not end on a byte, and Orthanc refuses label maps by default.
    whole_bytes = labels[0].size % 8 == 0
    segmentation = hd.seg.Segmentation(
        _placed_headers(sources, geometry, len(labels)),
        labels,
        "BINARY" if whole_bytes else "FRACTIONAL",
        [_description(segment, edition.algorithms[0], is_edited) for segment in segments],
        fractional_type="OCCUPANCY",
        device_serial_number=MANUFACTURER,  # type 1, though software has none
        content_label=edition.subject.upper(),
        **edition.identity("segmentation", _SERIES_NUMBER),
    )
    segmentation.ImageComments = " ".join(caveats)
    _restore_source_class(segmentation, sources[0].SOPClassUID)
    encode_frame_groups(edition.complete(segmentation))
    return segmentation


def _description(segment: Segment, algorithm: Algorithm, is_edited: bool) -> hd.seg.SegmentDescription:
    family = codes.DCM.ArtificialIntelligence if algorithm.model else codes.DCM.MultispectralProcessing
    return hd.seg.SegmentDescription(
        segment.label,
        segment.name,
        *segment_codes(segment),
        algorithm_type="SEMIAUTOMATIC" if is_edited else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            algorithm.name, family, algorithm.version, parameters=algorithm_parameters(algorithm) or None
        ),
        display_color=hd.color.CIELabColor.from_rgb(*segment.colour),
    )


def _placed_headers(sources: Sequence[Dataset], geometry: Geometry, frames: int) -> list[Dataset]:
    """Stand-ins for the sources, each with a frame of reference: without one, viewers show nothing."""
    placement = geometry.placement or _stand_in_placement(sources[0], geometry, frames)
    pixel_spacing = geometry.pixel_spacing_mm or (1.0, 1.0)
    gaps_mm = np.linalg.norm(np.diff(placement.positions_mm, axis=0), axis=1)
    step_mm = float(gaps_mm.min()) if frames > 1 else 1.0
    measures = hd.PixelMeasuresSequence(pixel_spacing, step_mm, step_mm)
    orientation = hd.PlaneOrientationSequence("PATIENT", placement.orientation.tolist())
    positions = [
        hd.PlanePositionSequence("PATIENT", position) for position in placement.positions_mm.tolist()
    ]

    headers = [read_header(source).dataset() for source in sources]
    for header in headers:
        header.FrameOfReferenceUID, header.PositionReferenceIndicator = placement.frame_of_reference_uid, ""
    # highdicom goes by the class, and so refuses a series of single frames in a class that allows several.
    if frames > len(headers):
        headers[0].SOPClassUID = uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage
        shared = assign(Dataset(), PixelMeasuresSequence=measures, PlaneOrientationSequence=orientation)
        headers[0].SharedFunctionalGroupsSequence = [shared]
        headers[0].PerFrameFunctionalGroupsSequence = [
            assign(Dataset(), PlanePositionSequence=each) for each in positions
        ]
    else:
        for header, position in zip(headers, positions, strict=True):
            header.SOPClassUID = uid.SecondaryCaptureImageStorage
            header.pop("NumberOfFrames", None)
            for item in (measures[0], orientation[0], position[0]):
                header.update(item)
    return headers


def _restore_source_class(segmentation: Dataset, sop_class: str) -> None:
    references = [
        *segmentation.SourceImageSequence,
        *segmentation.ReferencedSeriesSequence[0].ReferencedInstanceSequence,
    ]
    for frame in segmentation.PerFrameFunctionalGroupsSequence:
        references += frame.DerivationImageSequence[0].SourceImageSequence
    for reference in references:
        reference.ReferencedSOPClassUID = sop_class


def _stand_in_placement(source: Dataset, geometry: Geometry, frames: int) -> Placement:
    positions_mm = np.zeros((frames, 3))
    offsets_mm = geometry.offsets_mm
    positions_mm[:, 2] = np.arange(frames) * (geometry.step_mm or 1) if offsets_mm is None else offsets_mm
    frame_of_reference = derive_uid("frame of reference", source.SOPInstanceUID)
    return Placement(frame_of_reference, np.array([1.0, 0, 0, 0, 1, 0]), positions_mm)
