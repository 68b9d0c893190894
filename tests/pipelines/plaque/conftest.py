from functools import cache

import pytest

from pipelines.images import Context
from pipelines.plaque.pipeline import segment_photo
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo


@pytest.fixture(scope="session")
def simulated():
    """Small simulated photos, each drawn once."""
    return cache(lambda seed=1, **options: simulate_photo(seed, size_px=(640, 360), **options))


@pytest.fixture(scope="session")
def segmentation(simulated):
    return segment_photo(simulated().photo, Settings(), Context())
