"""What every object that Gumline makes has in common: patient, study, identity and origin."""

from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from typing import Any

import highdicom as hd
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.uid import SecondaryCaptureImageStorage, SegmentationStorage

from dicom_io.codes import PRIVATE_SCHEME, PRIVATE_SCHEME_UID
from dicom_io.elements import assign, text
from dicom_io.header import UTF_8, Header, time_zone
from dicom_io.kinds import MANUFACTURER
from dicom_io.uids import derive_uid
from pipelines.findings import Algorithm

VERSION = version("gumline")
NOT_A_DEVICE = "Gumline is not a cleared medical device."


@dataclass(frozen=True)
class Signature:
    name: str
    organization: str
    at: datetime


@dataclass(frozen=True)
class RevisionStamp:
    number: int = 1
    signatures: tuple[Signature, ...] = ()  # a visit's report has one for each of its results' signers
    withdrawal: str | None = None  # the reason
    follows_signed: bool = False  # an earlier revision was signed

    def following(
        self, *, signatures: tuple[Signature, ...] = (), withdrawal: str | None = None
    ) -> "RevisionStamp":
        return RevisionStamp(
            self.number + 1, signatures, withdrawal, self.follows_signed or bool(self.signatures)
        )

    @property
    def is_reviewed(self) -> bool:
        return bool(self.signatures or self.withdrawal)

    @property
    def heading(self) -> str:
        return f"R{str(self)[1:]}"

    def __str__(self) -> str:
        state = "WITHDRAWN" if self.withdrawal else "signed" if self.signatures else "unsigned"
        return f"revision {self.number}, {state}"


@dataclass(frozen=True)
class Reference:
    """An instance of the study, whose file may have been deleted here since."""

    sop_class: str
    series_uid: str
    sop_uid: str

    def stand_in(self, header: Header) -> Dataset:
        """As much of it as another object needs to refer to it."""
        dataset = assign(
            header.dataset(),
            SOPClassUID=self.sop_class,
            SeriesInstanceUID=self.series_uid,
            SOPInstanceUID=self.sop_uid,
        )
        if self.sop_class not in (SecondaryCaptureImageStorage, SegmentationStorage):
            for keyword in ("Rows", "Columns"):  # highdicom tells an image by them
                dataset.pop(keyword, None)
        return dataset


@dataclass(frozen=True)
class Edition:
    """One revision of one result."""

    header: Header
    subject: str  # a word for series names: "plaque"
    revision: RevisionStamp
    digest: str  # of patient, pixels and findings, so that other content never gets the same UID
    algorithms: tuple[Algorithm, ...]

    def identity(
        self, kind: str, series_number: int, *, index: int = 1, one_series_per_visit: bool = False
    ) -> dict[str, Any]:
        """The arguments that highdicom's constructors share, for object `index` of a `kind`."""
        series_scope = (self.header.patient, self.header.study_uid) if one_series_per_visit else self.digest
        now = datetime.now(time_zone(self.header.dataset()))
        return {
            "sop_instance_uid": derive_uid(self.digest, self.revision, kind, index),
            "series_instance_uid": derive_uid("series", series_scope, self.subject, self.revision, kind),
            "series_number": series_number,
            "instance_number": index,
            "series_description": f"Gumline {self.subject} {kind} ({self.revision})",
            "content_date": now.date(),
            "content_time": now.time(),
            "manufacturer": MANUFACTURER,
            "manufacturer_model_name": MANUFACTURER,
            "software_versions": VERSION,
            "specific_character_set": UTF_8,
            "contributing_equipment": [_equipment(algorithm) for algorithm in self.algorithms],
            "coding_schemes": [
                CodingSchemeIdentificationItem(PRIVATE_SCHEME, name="Gumline", uid=PRIVATE_SCHEME_UID)
            ],
        }

    def reissue(self, output: Dataset) -> Dataset:
        """An earlier revision's object, as one of this revision's."""
        for keyword in ("SOPInstanceUID", "SeriesInstanceUID"):
            setattr(output, keyword, derive_uid(self.digest, self.revision, text(output, keyword)))
        output.file_meta.MediaStorageSOPInstanceUID = output.SOPInstanceUID
        output.SeriesDescription = f"{text(output, 'SeriesDescription').partition(' (')[0]} ({self.revision})"
        return output

    def complete(self, output: hd.SOPClass) -> Dataset:
        """Add what highdicom leaves out: the issuer, the species and the time zone."""
        source = self.header.dataset()
        output.copy_patient_and_study_information(source)
        if "TimezoneOffsetFromUTC" in source:
            output.TimezoneOffsetFromUTC = source.TimezoneOffsetFromUTC
        # These are in the node's zone, not the study's, and Content Date and Time say the same.
        del output.InstanceCreationDate, output.InstanceCreationTime
        return output


def reference_to(instance: Dataset) -> Reference:
    return Reference(
        *(text(instance, each) for each in ("SOPClassUID", "SeriesInstanceUID", "SOPInstanceUID"))
    )


def algorithm_parameters(algorithm: Algorithm) -> dict[str, str]:
    named = {"model": algorithm.model, "calibration": algorithm.calibration}
    return {name: value for name, value in named.items() if value}


def describe(algorithm: Algorithm) -> str:
    parameters = (f"{name} {value}" for name, value in algorithm_parameters(algorithm).items())
    return ", ".join((f"{algorithm.name} {algorithm.version}", *parameters))


def _equipment(algorithm: Algorithm) -> hd.ContributingEquipment:
    return hd.ContributingEquipment(
        MANUFACTURER,
        codes.DCM.ProcessingEquipment,
        manufacturer_model_name=algorithm.name,
        software_versions=algorithm.version,
        contribution_description=describe(algorithm),
    )
