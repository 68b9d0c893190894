"""Measurements to a TID 1500 structured report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import ExplicitVRLittleEndian

from dicom_io.codes import UNITS, private_code
from dicom_io.kinds import MANUFACTURER
from dicom_io.outputs import Edition, algorithm_parameters
from dicom_io.uids import derive_uid
from pipelines.findings import Algorithm, Mark, Measurement

_SERIES_NUMBER = 9003


@dataclass(frozen=True)
class ReportedValue:
    """A measurement that has a value, with all that its group in the report says."""

    measurement: Measurement
    mark: Mark
    image: Dataset  # that the mark is on
    label: str
    tracking_uid: str
    site: Code
    algorithm: Algorithm
    caveats: Sequence[str]


def encode_report(
    edition: Edition, values: Sequence[ReportedValue], sources: Sequence[Dataset], predecessor: Dataset | None
) -> Dataset:
    observer = sr.ObserverContext(
        codes.DCM.Device, sr.DeviceObserverIdentifyingAttributes(derive_uid("observer"), name=MANUFACTURER)
    )
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=observer),
        procedure_reported=codes.SCT.ImagingProcedure,
        imaging_measurements=[_group(value) for value in values],
    )
    evidence = {image.SOPInstanceUID: image for image in (*sources, *(value.image for value in values))}
    report = sr.Comprehensive3DSR(
        list(evidence.values()),
        content,
        is_complete=True,
        previous_versions=[predecessor] if predecessor else None,
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **edition.identity("report", _SERIES_NUMBER),
    )
    return edition.complete(report)


def _group(value: ReportedValue) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
    """Each value gets its own group with coordinates: one group without blanks the whole report in OHIF."""
    region = sr.ImageRegion(
        "POLYLINE", np.array(value.mark.points), sr.SourceImageForRegion.from_source_image(value.image)
    )
    group = sr.PlanarROIMeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(value.tracking_uid, value.label),
        referenced_region=region,
        measurements=[_number(value)],
    )
    if value.caveats:
        group[0].ContentSequence.append(
            sr.TextContentItem(codes.DCM.Comment, " ".join(value.caveats), "CONTAINS")
        )
    return group


def _number(value: ReportedValue) -> sr.Measurement:
    measurement, algorithm = value.measurement, value.algorithm
    assert measurement.value is not None
    unit = UNITS[measurement.measure.unit]
    parameters = [f"{name}={setting}" for name, setting in algorithm_parameters(algorithm).items()]
    number = sr.Measurement(
        private_code(measurement.measure),
        measurement.value,
        unit,
        algorithm_id=sr.AlgorithmIdentification(algorithm.name, algorithm.version, parameters or None),
        finding_sites=[sr.FindingSite(value.site, topographical_modifier=private_code(measurement.region))],
    )
    if measurement.uncertainty is not None:
        number[0].ContentSequence.append(
            sr.NumContentItem(
                codes.SCT.RangeOfMeasurementUncertainty,
                measurement.uncertainty,
                unit,
                relationship_type="HAS PROPERTIES",
            )
        )
    return number
