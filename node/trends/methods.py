"""What made a value. Two values can be compared only if all of it is the same."""

from dataclasses import dataclass

from pydicom.datadict import tag_for_keyword

from node.results.record import ScanRecord
from node.store.tables import Input
from pipelines.images import Volume
from pipelines.registry import PIPELINES

_SERIAL_NUMBER = f"{tag_for_keyword('DeviceSerialNumber'):08X}"


@dataclass(frozen=True)
class Method:
    device: str
    algorithm: str
    model: str
    calibration: str  # empty for none


def method_of(record: ScanRecord, source: Input) -> Method:
    algorithm = record.algorithm
    return Method(
        device_of(source, record),
        f"{algorithm.name} {algorithm.version}",
        algorithm.model or "",
        ", ".join(filter(None, (algorithm.calibration, *_settings(record)))),
    )


def device_of(source: Input, record: ScanRecord | None) -> str:
    serial = record.header.attributes.get(_SERIAL_NUMBER, {}).get("Value", ()) if record else ()
    make = " ".join(filter(None, (source.manufacturer, source.model, *(f"no. {each}" for each in serial))))
    return f"{make} ({source.device_title})" if make else source.device_title


def _settings(record: ScanRecord) -> list[str]:
    pipeline, profile = PIPELINES[record.pipeline], record.profile
    settings = pipeline.method_settings(profile.settings_of(pipeline))
    if pipeline.takes is Volume:  # how its frames are read changes every length
        if profile.depth_axis != "rows":
            settings["depth_axis"] = profile.depth_axis
        settings |= {f"{axis}_mm": mm for axis, mm in profile.spacing_mm or () if mm}
    return [f"{name} {value}" for name, value in settings.items()]
