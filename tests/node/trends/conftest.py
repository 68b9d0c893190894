import pytest

from node.records.database import Database
from node.records.migrations import migrate
from node.settings import Site


@pytest.fixture
def database(tmp_path):
    opened = Database(Site(data_dir=tmp_path))
    migrate(opened)
    yield opened
    opened.close()
