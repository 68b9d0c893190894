"""The database: SQLite in the data folder, or PostgreSQL for several machines."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as DatabaseTimeoutError
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.config.site_file import Config, DatabaseServer
from node.store.processes import live_processes

if TYPE_CHECKING:
    from dbos import DBOSClient

FILE_NAME = "gumline.sqlite"
SCHEMA_VERSION = "0004"  # the latest migration
APPLICATION = "gumline"  # to DBOS

_WRITE_LOCK = 0x67756D  # any number that nothing else locks
_WAIT_SECONDS = 60


class Database:
    def __init__(self, config: Config, process_name: str = "gumline", file_name: str = FILE_NAME) -> None:
        # Threads queue here, and not each on a connection: that would leave none for the heartbeat.
        self._turn = threading.Lock()
        self.is_shared = config.database is not None
        self.has_jobs = False
        self.wake_queue: Callable[[str], None] | None = None  # while this process runs jobs
        self._reader: Engine
        if config.database:
            self.engine = self._writer = self.jobs_engine = _postgresql(config.database, process_name)
            self._reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        else:
            self.engine = self._reader = _sqlite(config.data_dir / file_name, _configure)
            event.listen(self.engine, "begin", _begin)
            self.jobs_engine = _sqlite(config.data_dir / file_name, _configure_for_jobs)
            self._writer = self.engine.execution_options(begin="BEGIN IMMEDIATE")

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that has the write lock from its start, so that what it reads stays true."""
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            raise DatabaseTimeoutError("The database is busy.")
        queues: set[str] = set()  # that it adds jobs to
        info = {"database": self, "queues": queues}
        try:
            with Session(self._writer, expire_on_commit=False, info=info) as session, session.begin():
                if self.is_shared:
                    session.execute(select(func.pg_advisory_xact_lock(_WRITE_LOCK)))
                yield session
        finally:
            self._turn.release()
        for queue in queues:
            if wake := self.wake_queue:
                wake(queue)

    def reading(self) -> Session:
        """It sees the records as they were at its first query."""
        return Session(self._reader)

    @cached_property
    def jobs(self) -> "DBOSClient":
        from dbos import DBOSClient

        return DBOSClient(system_database_engine=self.jobs_engine, application_name=APPLICATION, lazy=True)

    def close(self) -> None:
        self.engine.dispose()
        self.jobs_engine.dispose()

    def migrate(self) -> None:
        from alembic import command, config, util

        self.has_tables()  # for its plain error, where the server cannot be reached
        with self.writing() as session:
            options = config.Config(attributes={"connection": session.connection()})
            options.set_main_option("script_location", "node.store:migrations")
            try:
                command.upgrade(options, "head")
            except util.CommandError as error:
                raise InputError(
                    "The records were written by a newer Gumline: install that version."
                ) from error

    def has_tables(self) -> bool:
        try:
            return inspect(self.engine).has_table("alembic_version")
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            raise InputError(f"The database cannot be opened ({cause}): check the site file.") from error


def open_existing(config: Config) -> Database:
    """For a command. It upgrades older records, unless an older node is still using them."""
    database = Database(config)
    if not ((config.database or (config.data_dir / FILE_NAME).exists()) and database.has_tables()):
        raise InputError(f"No node has run in {config.data_dir} yet: start one with `gumline serve`.")
    with database.reading() as session:
        if session.scalar(text("SELECT version_num FROM alembic_version")) == SCHEMA_VERSION:
            return database
        if live_processes(session, config):
            raise InputError("Another version of Gumline is running this node: use that version, or stop it.")
    database.migrate()
    return database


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


def _sqlite(path: Path, configure: Callable[[sqlite3.Connection, object], None]) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _WAIT_SECONDS},
        max_overflow=-1,
        hide_parameters=True,  # they hold patient ids, and would otherwise be quoted in errors
    )
    event.listen(engine, "connect", configure)
    return engine


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions; the driver would not for DDL or a read
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _configure_for_jobs(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = "IMMEDIATE"  # as DBOS sets up its own connections
    # A power cut may undo the record of a job's end, and then the job only runs again.
    for pragma in ("synchronous = NORMAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))
