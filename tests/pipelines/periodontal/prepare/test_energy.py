import numpy as np

from pipelines.periodontal.prepare.energy import correct_energy, measure_energy


def test_uneven_light_is_evened_out_and_noise_is_left_alone():
    b_scan, a_line = np.mgrid[-1:1:48j, -1:1:96j]
    frames = np.full((48, 40, 96), 10, np.float32)
    frames[:, 20:30] = (100 - 15 * a_line**2 + 5 * b_scan)[:, None]
    correct_energy(frames, measure_energy(frames))
    assert np.ptp(frames[2:-2, 25, 3:-3]) < 1
    assert (frames[:, :20] == 10).all()
