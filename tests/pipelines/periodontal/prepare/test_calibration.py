import numpy as np
import pytest

from pipelines.periodontal.measure.refusals import Refusal
from pipelines.periodontal.prepare.calibration import Calibration
from tests.pipelines.periodontal.scans import distorted_grid, per_b_scan, run


def run_with(calibration, volume, tmp_path):
    (path := tmp_path / "scanner.json").write_text(calibration.model_dump_json())
    return run(volume, calibration=path)


def test_the_grid_outranks_the_stated_spacing(scan, findings, tmp_path):
    grid = np.hstack(distorted_grid(field_mm=8.8, barrel=0)).tolist()
    rectified = run_with(Calibration(grid=grid), scan.volume, tmp_path)
    for key in ("gumline_mm", "distance_mm"):
        assert per_b_scan(rectified, key) == pytest.approx(
            1.1 * per_b_scan(findings, key), abs=0.02, nan_ok=True
        )
    assert rectified.algorithm.calibration
    assert not findings.algorithm.calibration


@pytest.mark.parametrize(
    "calibration",
    [
        Calibration(energy=[[0.0]], scan_size=(250, 250)),
        Calibration(grid=np.hstack(distorted_grid(field_mm=12)).tolist()),
        Calibration(grid=np.hstack(distorted_grid(b_scans=250)).tolist()),
    ],
)
def test_a_calibration_of_other_scan_settings_is_refused(scan, calibration, tmp_path):
    assert run_with(calibration, scan.volume, tmp_path).reason == Refusal.OTHER_CALIBRATION


def test_another_kind_of_file_is_named(tmp_path):
    (path := tmp_path / "grid.csv").write_text("1,2,3,4")
    with pytest.raises(ValueError, match=r"grid\.csv is not a calibration"):
        Calibration.load(path)
