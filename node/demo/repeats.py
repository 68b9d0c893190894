"""The simulated scanner's repeatability, by the same evaluation that a site runs."""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path

from node.demo.patient import write_repeats


def repeatability_lines(folder: Path) -> str:
    """For a profile. It loads torch, so run it in a child process."""
    from node.fitting.evaluating import evaluate_repeats
    from node.fitting.scans import ScanReader

    write_repeats(folder)
    with redirect_stdout(io.StringIO()):
        evaluate_repeats(folder, folder, None, ScanReader(None, None))
    found = json.loads((folder / "repeatability.json").read_text())
    figures_mm = {key: found[key]["coefficient_mm"] for key in ("distance_mm", "bone_level_mm")}
    return "".join(f"repeatability.{key} = {mm}\n" for key, mm in figures_mm.items() if mm)
