import pytest

from node.config.site_file import Config
from node.store.database import Database
from node.store.migrations import migrate


@pytest.fixture
def database(tmp_path):
    opened = Database(Config(data_dir=tmp_path))
    migrate(opened)
    yield opened
    opened.close()
