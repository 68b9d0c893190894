"""The database: SQLite in the data folder, or PostgreSQL for several machines."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, make_url, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as DatabaseTimeoutError
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.config.site_file import Config, DatabaseServer
from node.store import upkeep_tables  # noqa: F401 (it completes the tables' metadata)

FILE_NAME = "gumline.sqlite"

_WRITE_LOCK = 0x67756D  # any number that nothing else locks
_WAIT_SECONDS = 60


class Database:
    def __init__(self, config: Config, process_name: str = "gumline", file_name: str = FILE_NAME) -> None:
        # Threads queue here, and not each on a connection: that would leave none for the heartbeat.
        self._turn = threading.Lock()
        self.is_shared = config.database is not None
        self._reader: Engine
        if config.database:
            self.engine = self._writer = _postgresql(config.database, process_name)
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        else:
            self.engine = self._reader = _sqlite(config.data_dir / file_name)
            self._writer = self.engine.execution_options(begin="BEGIN IMMEDIATE")

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that has the write lock from its start, so that what it reads stays true."""
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            raise DatabaseTimeoutError("The database is busy.")
        try:
            with Session(self._writer, expire_on_commit=False) as session, session.begin():
                if self.is_shared:
                    session.execute(select(func.pg_advisory_xact_lock(_WRITE_LOCK)))
                yield session
        finally:
            self._turn.release()

    def reading(self) -> Session:
        """It sees the records as they were at its first query."""
        return Session(self._reader)

    def close(self) -> None:
        self.engine.dispose()

    def has_tables(self) -> bool:
        try:
            return inspect(self.engine).has_table("alembic_version")
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            raise InputError(f"The database cannot be opened ({cause}): check the site file.") from error


def open_existing(config: Config) -> Database:
    if (config.database or (config.data_dir / FILE_NAME).exists()) and (
        database := Database(config)
    ).has_tables():
        return database
    raise InputError(f"No node has run in {config.data_dir} yet: start one with `gumline serve`.")


def _postgresql(server: DatabaseServer, process_name: str) -> Engine:
    password = server.password.read() if server.password else None
    return create_engine(
        make_url(server.url).set(drivername="postgresql+psycopg", password=password),
        connect_args={
            "connect_timeout": 10,
            "tcp_user_timeout": 1000 * _WAIT_SECONDS,
            "application_name": process_name,
            # Each end notices within a minute that the other's machine is gone.
            "keepalives_idle": 30,
            "keepalives_interval": 10,
            "keepalives_count": 3,
            "options": "-c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3 "
            # A machine that freezes must not keep the write lock.
            f"-c idle_in_transaction_session_timeout={_WAIT_SECONDS}s",
        },
        max_overflow=15,
        pool_pre_ping=True,
        hide_parameters=True,
    )


def _sqlite(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _WAIT_SECONDS},
        max_overflow=-1,
        hide_parameters=True,  # they hold patient ids, and would otherwise be quoted in errors
    )
    event.listen(engine, "connect", _configure)
    event.listen(engine, "begin", _begin)
    return engine


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions; the driver would not for DDL or a read
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))
