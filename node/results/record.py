"""A revision of a result, as it is stored. Every output is made from one of these."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic_core import to_jsonable_python
from pydicom import Dataset
from pydicom.uid import Comprehensive3DSRStorage

from dicom_io.header import Header
from dicom_io.uids import derive_uuid
from dicom_io.writing.outputs import Edition, Reference, RevisionStamp
from node.config.profiles import Profile
from pipelines.findings import Algorithm, Headlined, Measurement, Points, Status
from pipelines.images import Light, Photo
from pipelines.registry import PIPELINES, pipeline_of_mean
from pipelines.sites import Assessment, SiteValue
from pipelines.teeth import Surface, Tooth

REPLACES = "This replaces revision"

# Output UIDs derive from these keys of the stored record. The profile's paths differ among machines.
_IDENTIFYING = (
    "uid", "revision", "header", "issued", "pipeline", "algorithm", "measurements", "dropped", "caveats",
    "details", "corrections", "automatic", "sources", "said_light",
)  # fmt: skip


def digest_of(*contents: object) -> str:
    """Of their JSON, as it would be stored, so that no class's name enters it."""
    return hashlib.sha256(json.dumps(to_jsonable_python(contents), sort_keys=True).encode()).hexdigest()


def per_b_scan(details: dict[str, Any]) -> dict[str, list[float | None]]:
    """The details that have a value for each B-scan."""
    return {
        key: value
        for key, value in details.items()
        if key.endswith("_mm") and isinstance(value, list) and value
    }


@dataclass(frozen=True)
class Corrections:
    """All that reviewers have changed. A tooth or a surface outranks the image's own."""

    tooth: Tooth | None = None
    surface: Surface | None = None
    edits: dict[str, Any] = field(default_factory=dict)  # the pipeline's `Edits`, as JSON; empty for none

    @property
    def is_by_hand(self) -> bool:
        return bool(self.edits.get("by_hand"))


@dataclass(frozen=True)
class Record:
    uid: str  # of the result: the same in all its revisions
    revision: RevisionStamp
    header: Header
    dicom_files: dict[str, str]  # each file's name and SOP Instance UID, in the order to send them
    issued: tuple[Reference, ...]  # the DICOM objects of every revision so far, oldest first

    @property
    def has_had_report(self) -> bool:
        """A new revision then needs an SR, if only to say that there is no value."""
        return any(each.sop_class == Comprehensive3DSRStorage for each in self.issued)

    def stand_in(self, file_name: str) -> Dataset:
        """For one of its DICOM files, which retention may have deleted."""
        sop_uid = self.dicom_files[file_name]
        return next(each for each in self.issued if each.sop_uid == sop_uid).stand_in(self.header)


@dataclass(frozen=True)
class ScanRecord(Record, Headlined):
    """The findings in a volume or a photo."""

    pipeline: str
    algorithm: Algorithm
    measurements: tuple[Measurement, ...]  # the headline first
    dropped: tuple[Measurement, ...]  # in an earlier revision, and not in this one
    caveats: tuple[str, ...]
    details: dict[str, Any]
    profile: Profile
    corrections: Corrections
    automatic: tuple[Measurement, ...]  # before any correction
    sources: tuple[Reference, ...] = ()
    summary_outline: Points = ()  # of the main picture, on the summary
    said_light: Light | None = None  # by a clinician, of an unsure photo
    state_folder: str | None = None  # the name of the folder with its EDITING_STATE: its own, or an earlier

    @property
    def assessment(self) -> Assessment[Any]:
        pipeline = PIPELINES[self.pipeline]
        settings = self.profile.settings_of(pipeline)
        surface = self.header.surface or pipeline.usual_surface(settings)
        return Assessment(
            self.measurements, self.details, settings, self.header.tooth, surface, self.corrections.is_by_hand
        )

    @property
    def lasting_caveats(self) -> list[str]:
        """For an output that takes an earlier one's place, or is the first that its reader gets."""
        return [each for each in self.caveats if not each.startswith(REPLACES)]

    @property
    def site_values(self) -> list[SiteValue]:
        return list(PIPELINES[self.pipeline].site_values(self.assessment))

    @property
    def title(self) -> str:
        return " · ".join(filter(None, (PIPELINES[self.pipeline].title, self.subject, self.grading)))

    @property
    def subject(self) -> str | None:
        """A title stands beside the headline, so it must not pass a whole photo's value off as a tooth's."""
        if not (tooth := self.header.tooth):
            return None
        return str(tooth) if self.tooth_of(self.measurements[0]) else f"whole photo ({tooth} not yet placed)"

    @property
    def grading(self) -> str | None:
        return "graded by hand" if self.corrections.is_by_hand else None

    def edition(self, pixels_digest: str = "") -> Edition:
        digest = digest_of({key: getattr(self, key) for key in _IDENTIFYING}, pixels_digest)
        return Edition(self.header, self.pipeline, self.revision, digest, (self.algorithm,))

    @property
    def is_in_visit_report(self) -> bool:
        """Photos share one SR. A volume gets its own, at once."""
        return PIPELINES[self.pipeline].takes is Photo

    def measurement_uid(self, measurement: Measurement) -> str:
        """Neither a revision nor a new tooth number changes it."""
        return str(derive_uuid(self.uid, *measurement.key))

    def tooth_of(self, measurement: Measurement) -> Tooth | None:
        is_named = PIPELINES[self.pipeline].is_of_named_tooth(measurement.region)
        return measurement.tooth or (self.header.tooth if is_named else None)

    def label(self, measurement: Measurement) -> str:
        tooth = self.tooth_of(measurement)
        label = f"{measurement.measure.name}, {measurement.region.name}"
        label = f"{label} ({tooth})" if tooth and str(tooth) not in label else label
        return f"{label}, {self.grading}" if self.grading else label


@dataclass(frozen=True)
class VisitRecord(Record):
    mouth_means: tuple[dict[str, Any], ...]  # as each one's pipeline gave it, with its name
    covered: tuple[str, ...]  # the results that it reports
    recalls: bool  # an earlier report had a result that was withdrawn since

    @property
    def described_means(self) -> list[str]:
        return [pipeline_of_mean(each).describe_mean(each) for each in self.mouth_means]


RecordT = TypeVar("RecordT", bound=Record)


@dataclass(frozen=True)
class Stored(Generic[RecordT]):
    """A revision, and the folder that holds its files."""

    record: RecordT
    folder: Path


@dataclass(frozen=True)
class NoResult:
    """An input that is not ours, or is unreadable."""

    status: Status
    reason: str
    title: str = ""  # of the pipeline that gave the reason
