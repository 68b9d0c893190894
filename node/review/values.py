"""Measurements as the pages and the API show them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from dicom_io.writing.summary import format_value
from pipelines.findings import Measurement


@dataclass(frozen=True)
class Value:
    measure: str
    measure_name: str
    region: str
    region_name: str
    value: float | None
    uncertainty: float | None
    unit: str
    text: str
    absent_reason: str | None


def values_of(measurements: Sequence[Measurement]) -> list[Value]:
    return [
        Value(
            each.measure.key,
            each.measure.name,
            each.region.key,
            each.region.name,
            each.value,
            each.uncertainty,
            each.measure.unit,
            format_value(each),
            each.absent_reason,
        )
        for each in measurements
    ]


def values_digest(measurements: Sequence[Measurement]) -> str:
    """A page sends back that of the values it showed, so that no others are saved or signed."""
    shown = [(each.key, format_value(each)) for each in measurements]
    return hashlib.sha256(repr(shown).encode()).hexdigest()[:16]
