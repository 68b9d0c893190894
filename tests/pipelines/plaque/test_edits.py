import subprocess
import sys

import pytest
from pydantic import ValidationError

from pipelines.plaque.edits import MOST_STEPS, Edits, Flip, Merge, Number, Split
from pipelines.teeth import Tooth

FLIP = {"kind": "flip", "at_px": [1, 2], "to": "plaque"}


def test_edits_survive_json():
    steps = [
        Flip(at_px=(1.5, 2), to="background", whole_patch=True),
        Merge(first_px=(1, 2), second_px=(3, 4)),
        Split(line_px=[(1, 2), (3, 4)]),
        Number(at_px=(1, 2), tooth=Tooth("Triadan", 104)),
        Number(at_px=(1, 2), tooth=None),
    ]
    edits = Edits(steps=steps, divergence_threshold=6)
    assert Edits.model_validate_json(edits.model_dump_json()) == edits
    assert Edits.model_validate_json("{}") == Edits()


@pytest.mark.parametrize(
    "fields",
    [
        {"steps": [FLIP | {"at_px": [float("nan"), 2]}]},
        {"steps": [FLIP | {"colour": "red"}]},
        {"steps": [FLIP] * (MOST_STEPS + 1)},
        {"steps": [{"kind": "split", "line_px": [[1, 2]]}]},
        {"steps": [{"kind": "split", "line_px": [[1, 2], [1e300, 2]]}]},
        {"steps": [{"kind": "number", "at_px": [1, 2], "tooth": {"numbering": "FDI", "number": 19}}]},
        {"divergence_threshold": 1.4},
    ],
)
def test_malformed_edits_are_refused(fields):
    with pytest.raises(ValidationError):
        Edits.model_validate(fields)


def test_the_model_loads_without_the_heavy_libraries():
    code = "import sys, pipelines.plaque.edits; sys.exit(bool({'torch', 'cv2'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
