import subprocess
import sys

import pytest
from pydantic import ValidationError

from pipelines.periodontal.edits import MOST_STEPS, Drag, Draw, Edits, Hide, Point

DRAG = {"kind": "drag", "landmark": "crest", "b_scan": 3, "position_mm": 4.0}


def test_edits_survive_json():
    steps = (
        Drag(landmark="crest", b_scan=3, position_mm=4, reach_mm=None),
        Hide(landmark="cej", first_b_scan=0, last_b_scan=2),
        Draw(landmark="gumline", points=[Point(b_scan=1, position_mm=2, depth_mm=1)]),
    )
    edits = Edits(steps=steps, mesial_side="last")
    assert Edits.model_validate_json(edits.model_dump_json()) == edits
    assert Edits.model_validate_json("{}") == Edits()


@pytest.mark.parametrize(
    "steps",
    [
        [DRAG | {"position_mm": float("nan")}],
        [DRAG | {"b_scan": -1}],
        [DRAG | {"reach_mm": -1}],
        [DRAG | {"colour": "red"}],
        [DRAG] * (MOST_STEPS + 1),
        [{"kind": "hide", "landmark": "cej", "first_b_scan": 2, "last_b_scan": 1}],
        [{"kind": "draw", "landmark": "cej", "points": [{"b_scan": 1, "position_mm": 1}] * 2}],
    ],
)
def test_malformed_steps_are_rejected(steps):
    with pytest.raises(ValidationError):
        Edits(steps=steps)


def test_edits_load_without_the_heavy_libraries():
    code = "import sys, pipelines.periodontal.edits; sys.exit(bool({'torch', 'scipy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
