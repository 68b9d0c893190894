from functools import cache

import pytest

from pipelines.images import Context
from pipelines.plaque.measure.draft import first_draft
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo
from pipelines.plaque.stages import segment_photo


@pytest.fixture(scope="session")
def simulated():
    """Small simulated photos, each drawn once."""
    return cache(lambda seed=1, **options: simulate_photo(seed, size_px=(640, 360), **options))


@pytest.fixture(scope="session")
def segmentation(simulated):
    return segment_photo(simulated().photo, Settings(), Context())


@pytest.fixture(scope="session")
def draft_of():
    """A segmentation without edits, as if its photo had this size."""

    def unedited(segmentation, size_px=(640, 360), **context):
        return first_draft(segmentation, size_px, Context(**context))

    return unedited
