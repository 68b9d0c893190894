import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from dicom_io.errors import InputError
from node.config.site_file import Config
from node.store.database import SCHEMA_VERSION, Database
from node.store.tables import Base


def test_the_migrations_make_the_tables_that_the_code_uses(tmp_path):
    database = Database(Config(data_dir=tmp_path))
    database.migrate()
    database.migrate()
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == SCHEMA_VERSION


def test_a_newer_data_folder_is_refused(tmp_path):
    database = Database(Config(data_dir=tmp_path))
    database.migrate()
    with database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Gumline"):
        database.migrate()
