import numpy as np
import pytest

from pipelines.plaque.segment.network.standard_look import standardise
from tests.benchmarks.plaque_alterations import CAMERAS, with_gains


@pytest.mark.parametrize("change", CAMERAS)
def test_a_cameras_settings_drop_out(simulated, change):
    rgb = with_gains(simulated().photo.rgb, (0.75, 0.75, 0.75))
    (before, _), (after, _) = map(standardise, (rgb, CAMERAS[change](rgb)))
    assert np.abs(after - before).mean() < 0.06 * before.std()


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (0, 255, 0), (255, 0, 0)])
def test_a_flat_colour_gives_finite_values(colour):
    standard, look = standardise(np.full((32, 32, 3), colour, np.uint8))
    assert np.isfinite([*standard.ravel(), *look.values(), look.vividness]).all()
