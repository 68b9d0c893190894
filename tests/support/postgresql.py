"""Debian's PostgreSQL, in a temporary folder and on loopback."""

import os
import secrets
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil
import psycopg
import pytest

from node.config.site_file import load_config
from tests.support.clinic import Clinic, small_peers
from tests.support.processes import free_port, wait_for

BOTH_DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.interop)]
# It refuses to run as root, which the tests appear to be in their namespace.
_AS_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []


class Postgresql:
    def __init__(self, folder):
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self._folder, self._port, self._numbers = folder, free_port(), count(1)
        self._password = secrets.token_hex()
        folder.mkdir(exist_ok=True)
        (folder / "password").write_text(self._password)
        initdb = [self._programs / "initdb", "--no-sync", "--auth=scram-sha-256", "--username=postgres"]
        options = ["--encoding=UTF8", "--no-locale", f"--pwfile={folder / 'password'}", folder / "cluster"]
        subprocess.run([*_AS_USER, *initdb, *options], check=True, capture_output=True)
        self.start()
        self._execute(f"CREATE USER gumline PASSWORD '{self._password}'")

    def start(self):
        options = ["-D", self._folder / "cluster", "-h", "127.0.0.1", "-p", str(self._port), "-k", ""]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen([*_AS_USER, self._programs / "postgres", *options], stderr=log)
        wait_for(self._is_ready)

    def crash(self):
        """No checkpoint and no goodbye: the next start replays the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @contextmanager
    def frozen(self):
        """It keeps its connections, and answers on none."""
        server = psutil.Process(self._process.pid)
        server.suspend()
        for each in (backends := server.children()):
            with suppress(psutil.NoSuchProcess):
                each.suspend()
        try:
            yield
        finally:
            for each in (*backends, server):
                with suppress(psutil.NoSuchProcess):
                    each.resume()

    def add_to(self, site_file, takeover_seconds=3):
        """Give a site file an empty database, as an ordinary user's."""
        name = f"node_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name} OWNER gumline")
        text = site_file.read_text().split("\n[database]")[0]
        site_file.write_text(
            f'{text}\n[database]\nurl = "postgresql://gumline@127.0.0.1:{self._port}/{name}"\n'
            f'password.file = "{self._folder / "password"}"\ntakeover_seconds = {takeover_seconds}\n'
        )
        return site_file

    def _execute(self, statement):
        address = {"host": "127.0.0.1", "port": self._port, "user": "postgres", "password": self._password}
        with psycopg.connect(**address, autocommit=True) as connection:
            return connection.execute(statement)

    def _is_ready(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(psycopg.OperationalError):
            return bool(self._execute("SELECT 1"))


@contextmanager
def postgresql(folder):
    server = Postgresql(folder)
    try:
        yield server
    finally:
        server.crash()


@contextmanager
def clinic_on(database, folder):
    """It also has a `site_file` for commands, and a `server`, which is None for SQLite."""
    with small_peers(folder) as (ehr, site_file), ExitStack() as stack:
        server = stack.enter_context(postgresql(folder / "server")) if database == "postgresql" else None
        clinic = Clinic(folder, ehr, load_config(server.add_to(site_file) if server else site_file))
        clinic.site_file, clinic.server = site_file, server
        yield clinic
        clinic.database.close()
