import numpy as np

from pipelines.periodontal.calibration import Calibration
from pipelines.periodontal.model import load_model
from pipelines.periodontal.projection import project, trace_gumline
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.survey import prepare_region


def test_the_projection_alone_shows_the_gumline(scan):
    region = prepare_region(scan.volume, Settings(), Calibration())
    columns = trace_gumline(project(region), load_model().networks.projection)
    errors_mm = np.abs(columns - region.to_band(scan.landmarks_mm)[:, 0, 0]) * region.grid.column_mm
    assert np.isfinite(errors_mm).mean() > 0.7
    assert np.nanmedian(errors_mm) < 0.1
