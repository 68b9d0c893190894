"""What made a value. Two values can be compared only if all of it is the same."""

from dataclasses import dataclass

from pydicom.datadict import tag_for_keyword

from node.results.record import ScanRecord
from node.store.tables import Input

_SERIAL_NUMBER = f"{tag_for_keyword('DeviceSerialNumber'):08X}"
_SCANNER_SETTINGS = {"raw_spectra", "intensity_scale"}


@dataclass(frozen=True)
class Method:
    device: str
    algorithm: str
    model: str
    calibration: str  # empty for none


def method_of(record: ScanRecord, source: Input) -> Method:
    algorithm = record.algorithm
    calibration = [algorithm.calibration, *(_scanner_settings(record) if record.pipeline != "plaque" else ())]
    return Method(
        device_of(source, record),
        f"{algorithm.name} {algorithm.version}",
        algorithm.model or "",
        ", ".join(filter(None, calibration)),
    )


def device_of(source: Input, record: ScanRecord | None) -> str:
    serial = record.header.attributes.get(_SERIAL_NUMBER, {}).get("Value", ()) if record else ()
    make = " ".join(filter(None, (source.manufacturer, source.model, *(f"no. {each}" for each in serial))))
    return f"{make} ({source.sender})" if make else source.sender


def _scanner_settings(record: ScanRecord) -> list[str]:
    """These change a length as surely as a calibration file does."""
    profile = record.profile
    settings = profile.periodontal.model_dump(include=_SCANNER_SETTINGS, exclude_defaults=True)
    if profile.depth_axis != "rows":
        settings["depth_axis"] = profile.depth_axis
    if profile.spacing_mm:
        settings |= {f"{axis}_mm": mm for axis, mm in profile.spacing_mm if mm}
    return [f"{name} {value}" for name, value in settings.items()]
