"""The SQLite database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.orm import Session

from dicom_io.errors import InputError

FILE_NAME = "gumline.sqlite"


class Database:
    def __init__(self, data_dir: Path) -> None:
        url = URL.create("sqlite", database=str(data_dir / FILE_NAME))
        # Parameters hold patient ids, and would otherwise be quoted in errors.
        self.engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1, hide_parameters=True)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that has the write lock from its start, so that what it reads stays true."""
        engine = self.engine.execution_options(begin="BEGIN IMMEDIATE")
        with Session(engine, expire_on_commit=False) as session, session.begin():
            yield session

    def reading(self) -> Session:
        return Session(self.engine)


def open_existing(data_dir: Path) -> Database:
    if not (data_dir / FILE_NAME).exists():
        raise InputError(f"No node has run in {data_dir} yet: start one with `gumline serve`.")
    return Database(data_dir)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions; the driver would not for DDL or a read
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))
