"""Measurements to a TID 1500 structured report."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import Comprehensive3DSRStorage, ExplicitVRLittleEndian

from dicom_io.codes import UNITS, private_code
from dicom_io.elements import assign
from dicom_io.kinds import MANUFACTURER
from dicom_io.uids import derive_uid
from dicom_io.writing.outputs import Edition, Reference, Signature, algorithm_parameters
from pipelines.findings import Algorithm, Concept, Measurement, Points

_SERIES_NUMBER = 9003
_CODE_MEANING_LENGTH = 62  # of 64 bytes, since a letter such as Δ takes two


@dataclass(frozen=True)
class Group:
    """Values beside one line or outline. A group without one would blank the whole report in OHIF."""

    label: str
    tracking_uid: str
    picture: Dataset
    points: Points  # on the picture
    values: Sequence[tuple[Measurement, Code]]  # each with its finding site
    algorithm: Algorithm
    caveats: Sequence[str]
    photo: Dataset | None = None  # the source, where it is a single image


def encode_report(
    edition: Edition, groups: Sequence[Group], sources: Sequence[Dataset], earlier: Sequence[Reference]
) -> Dataset:
    """The last SR among the result's `earlier` objects is this one's predecessor."""
    predecessors = [each for each in earlier if each.sop_class == Comprehensive3DSRStorage][-1:]
    observer = sr.ObserverContext(
        codes.DCM.Device, sr.DeviceObserverIdentifyingAttributes(derive_uid("observer"), name=MANUFACTURER)
    )
    first, *others = map(_group, groups)
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        procedure_reported=codes.SCT.ImagingProcedure,
        imaging_measurements=[first],
    )
    # The patient is copied from the first, so that is one of ours: a source may lack attributes.
    evidence = {image.SOPInstanceUID: image for image in (*(group.picture for group in groups), *sources)}
    report = sr.Comprehensive3DSR(
        list(evidence.values()),
        content,
        is_complete=True,
        is_final=edition.revision.is_reviewed,
        previous_versions=[each.stand_in(edition.header) for each in predecessors] or None,
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **edition.identity("report", _SERIES_NUMBER),
    )
    # highdicom copies and searches all the content that it is given, which took twice as long as making it.
    report.ContentSequence[-1].ContentSequence.extend(each[0] for each in others)
    if signatures := edition.revision.signatures:  # highdicom takes only one, and dates it now
        report.VerificationFlag = "VERIFIED"
        report.VerifyingObserverSequence = [_verifying_observer(each) for each in signatures]
    return edition.complete(report)


def _verifying_observer(signature: Signature) -> Dataset:
    """PS3.3 C.17.2. The name is not split into its parts, and a caret says so."""
    return assign(
        Dataset(),
        VerifyingObserverName=f"{signature.name}^",
        VerifyingOrganization=signature.organization,
        VerificationDateTime=f"{signature.at:%Y%m%d%H%M%S%z}",
        VerifyingObserverIdentificationCodeSequence=[],
    )


def _group(group: Group) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    picture = sr.SourceImageForRegion.from_source_image(group.picture)
    template = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(group.tracking_uid, group.label),
        referenced_region=sr.ImageRegion("POLYLINE", np.array(group.points), picture),
        measurements=[number for value in group.values for number in _numbers(group, *value)] or None,
    )
    if group.caveats:
        comment = sr.TextContentItem(codes.DCM.Comment, " ".join(group.caveats), "CONTAINS")
        template[0].ContentSequence.append(comment)
    return template


def _numbers(group: Group, measurement: Measurement, site: Code) -> list[sr.Measurement]:
    """The uncertainty stands beside the value, because PixelMed refuses it as a property of one."""
    measure, region, algorithm = measurement.measure, measurement.region, group.algorithm
    parameters = [f"{name}={setting}" for name, setting in algorithm_parameters(algorithm).items()]
    # Viewers show a code's meaning and not its site, and a value without its region would mislead.
    meaning = textwrap.shorten(f"{measure.name}, {region.name}", _CODE_MEANING_LENGTH, placeholder="...")
    numbers = (
        (private_code(Concept(measure.key, meaning)), measurement.value),
        (codes.SCT.RangeOfMeasurementUncertainty, measurement.uncertainty),
    )
    return [
        sr.Measurement(
            name,
            number,
            UNITS[measure.unit],
            algorithm_id=sr.AlgorithmIdentification(algorithm.name, algorithm.version, parameters or None),
            finding_sites=[sr.FindingSite(site, topographical_modifier=private_code(region))],
            referenced_images=[sr.SourceImageForMeasurement.from_source_image(group.photo)]
            if group.photo
            else None,
        )
        for name, number in numbers
        if number is not None
    ]
