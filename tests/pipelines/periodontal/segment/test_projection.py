import numpy as np

from pipelines.periodontal.measure.survey import prepare_region
from pipelines.periodontal.prepare.calibration import Calibration
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.segment.projection import project, trace_gumline
from pipelines.periodontal.settings import Settings


def test_the_projection_alone_shows_the_gumline(scan):
    region = prepare_region(scan.volume, Settings(), Calibration())
    columns = trace_gumline(project(region), load_model().networks.projection)
    errors_mm = np.abs(columns - region.to_band(scan.landmarks_mm)[:, 0, 0]) * region.grid.column_mm
    assert np.isfinite(errors_mm).mean() > 0.7
    assert np.nanmedian(errors_mm) < 0.1
