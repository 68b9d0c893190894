import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def eval_data():
    """The folder of outside images. Tests that use it carry the `eval_data` mark."""
    return Path(os.environ["GUMLINE_EVAL_DATA"])
