"""The pipelines. Each is a folder, whose `entry.py` holds its `Pipeline`."""

from collections.abc import Mapping
from typing import Any

from pipelines.images import Image, Photo
from pipelines.interface import Pipeline
from pipelines.periodontal.entry import PERIODONTAL
from pipelines.plaque.entry import PLAQUE

# An image is offered to them in this order.
PIPELINES: dict[str, Pipeline[Any]] = {each.name: each for each in (PERIODONTAL, PLAQUE)}


def pipelines_for(image_type: type[Image], named: str | None) -> list[Pipeline[Any]]:
    """Those to offer an image to. One that its profile names is the only one."""
    takers = [each for each in PIPELINES.values() if each.takes is image_type]
    return [each for each in takers if each.name == named] or takers


def grader_of_photos(named: str | None) -> Pipeline[Any] | None:
    """The one in which a clinician can grade a photo that all have skipped."""
    return next((each for each in pipelines_for(Photo, named) if each.grades_by_hand), None)


def pipeline_of_mean(mean: Mapping[str, Any]) -> Pipeline[Any]:
    """The first release stored only plaque's means, and named no pipeline in them."""
    return PIPELINES[mean.get("pipeline", PLAQUE.name)]
