import pytest

from node.config.site_file import Config
from node.store.database import Database


@pytest.fixture
def database(tmp_path):
    opened = Database(Config(data_dir=tmp_path))
    opened.migrate()
    yield opened
    opened.close()
