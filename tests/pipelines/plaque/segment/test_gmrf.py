import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.plaque.segment.gmrf import divergence_terms, fit_fields


def draw_field(rng, across, down, noise_variance, side=256):
    """An exact sample on a torus, from the field's spectrum."""
    cosines = np.cos(2 * np.pi * np.fft.fftfreq(side))
    spectrum = noise_variance / (1 - 2 * across * cosines - 2 * down * cosines[:, None])
    return np.fft.ifft2(np.fft.fft2(rng.standard_normal((side, side))) * spectrum**0.5).real


def test_least_squares_recovers_each_superpixels_field():
    rng = np.random.default_rng(0)
    channel = np.hstack([3 + draw_field(rng, 0.3, 0.1, 2), 3.5 + draw_field(rng, -0.1, 0.25, 0.5)])
    fields = fit_fields(channel, np.tile(np.repeat([0, 1], 256), (256, 1)))
    assert fields.mean == pytest.approx([3, 3.5], abs=0.05)
    assert fields.weights == pytest.approx(np.array([[0.3, 0.1], [-0.1, 0.25]]), abs=0.015)
    assert fields.noise_variance == pytest.approx([2, 0.5], rel=0.04)


@given(st.integers(0, 9999), st.sampled_from([0, 1e-4, 1]))
def test_any_picture_gives_a_valid_covariance(seed, roughness):
    rng = np.random.default_rng(seed)
    channel = np.linspace(0, rng.random(), 12) + roughness * rng.standard_normal((12, 12))
    covariance = fit_fields(channel, rng.integers(0, 60, (12, 12))).covariance()
    assert np.linalg.eigvalsh(covariance).min() >= -1e-9


@given(st.integers(0, 9999), st.floats(-3, 3))
def test_the_terms_add_up_to_both_divergences(seed, difference):
    factors = np.random.default_rng(seed).standard_normal((2, 9, 20))
    first, second = factors @ factors.mT
    shift = np.full(9, difference)

    def one_way(p, q):
        logs = np.linalg.slogdet(q)[1] - np.linalg.slogdet(p)[1]
        return (np.trace(np.linalg.solve(q, p)) + shift @ np.linalg.solve(q, shift) - 9 + logs) / 2

    texture, precision = divergence_terms(first, second)
    assert texture + precision * difference**2 == pytest.approx(
        one_way(first, second) + one_way(second, first)
    )
