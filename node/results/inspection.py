"""A first look at an instance: whose it is, which way it goes, and whether it has been seen before."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pydicom import Dataset

from dicom_io.elements import text
from dicom_io.errors import InputError, reading
from dicom_io.header import Patient, iso_date, read_patient
from dicom_io.identity import Identity, read_identity
from dicom_io.kinds import Kind, kind_of
from dicom_io.reading.files import read_dataset
from dicom_io.reading.fingerprint import Fingerprint, fingerprint
from dicom_io.reading.tags import read_tags
from node.config.profiles import Profile, choose_profile
from node.config.rules import Tags
from node.results.record import NoResult
from pipelines.findings import Skip, Status


@dataclass(frozen=True)
class Inspection:
    route: Kind | NoResult
    fingerprint: Fingerprint
    patient: Patient
    study_uid: str = ""
    series_uid: str = ""
    manufacturer: str = ""
    model: str = ""
    identity: Identity = field(default_factory=Identity)
    taken_on: str = ""
    tags: Tags | None = None


def profile_of(source: Dataset, profiles: Iterable[Profile], sender: str) -> Profile:
    manufacturer, model = text(source, "Manufacturer"), text(source, "ManufacturerModelName")
    return choose_profile(profiles, sender=sender, manufacturer=manufacturer, model=model)


def route(source: Dataset, profile: Profile) -> Kind | NoResult:
    kind = kind_of(source, declared_oct=profile.declares_oct)
    return NoResult(Status.SKIPPED, kind.reason) if isinstance(kind, Skip) else kind


def inspect_instance(
    path: Path, profiles: Iterable[Profile], sender: str, decoded: Path | None
) -> Inspection:
    source = read_dataset(path)
    with reading("The DICOM header"):
        way = route(source, profile_of(source, profiles, sender))
        return Inspection(
            way,
            fingerprint(source, decoded if isinstance(way, Kind) else None),
            read_patient(source),
            study_uid=text(source, "StudyInstanceUID"),
            series_uid=text(source, "SeriesInstanceUID"),
            manufacturer=text(source, "Manufacturer"),
            model=text(source, "ManufacturerModelName"),
            identity=read_identity(source),
            taken_on=iso_date(source, "StudyDate"),
            tags=read_tags(source),
        )


def unreadable(path: Path, error: InputError) -> Inspection:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Inspection(NoResult(Status.ERROR, str(error)), Fingerprint(digest, damaged=True), Patient("", ""))


def warm_up() -> None:
    """A child process imports this module, and the DICOM libraries with it, to make the call."""
