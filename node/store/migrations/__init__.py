"""The schema's history. `gumline serve` brings a data folder up to date as it starts."""

from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from dicom_io.errors import InputError
from node.store.database import Database


def migrate(database: Database) -> None:
    database.has_tables()  # for its plain error, where the server cannot be reached
    with database.writing() as session:
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", "node.store:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise InputError("The records were written by a newer Gumline: install that version.") from error
