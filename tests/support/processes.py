"""Real processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from node.config.site_file import load_config
from node.store.database import Database
from node.store.overview import read_overview

GUMLINE = str(Path(sys.executable).with_name("gumline"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=300):
    """For what another process does, where there is no event to wait on."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition was never met."
        time.sleep(0.1)
    return value


@contextmanager
def server(command, ready_url, log, **options):
    with (
        log.open("a") as output,
        subprocess.Popen(command, stdout=output, stderr=output, **options) as process,
    ):

        def is_ready():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return client.get(ready_url).is_success

        try:
            with httpx.Client() as client:
                wait_for(is_ready)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def gumline(*arguments):
    return subprocess.run([GUMLINE, *map(str, arguments)], capture_output=True, text=True, check=False)


def kill_all(process):
    """SIGKILL for a process of `Node.spawned` and its children, as a power cut would end them."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Node:
    """`gumline serve`, on a site file."""

    def __init__(self, site_file):
        self.site_file, self.config, self.log = (
            site_file,
            load_config(site_file),
            site_file.with_name("node.log"),
        )
        self.database = Database(self.config)

    def running(self):
        health = f"http://127.0.0.1:{self.config.web.port}/healthz"
        return server([GUMLINE, "serve", "--config", self.site_file], health, self.log)

    def spawn(self, *command, program=(GUMLINE,), **options):
        """In a process group of its own, and without waiting for it to be ready."""
        with self.log.open("a") as log:
            arguments = [*program, *command, "--config", self.site_file]
            return subprocess.Popen(arguments, stdout=log, stderr=log, start_new_session=True, **options)

    @contextmanager
    def spawned(self, *command, **options):
        process = self.spawn(*command, **options)
        try:
            yield process
        finally:
            kill_all(process)

    def get(self, path, **options):
        """None if nothing listens."""
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self.config.web.port}{path}", verify=False, **options)

    def wait_for_health(self, status=200):
        wait_for(lambda: (answer := self.get("/healthz")) and answer.status_code == status)

    def overview(self):
        with self.database.reading() as session:
            return read_overview(session, self.config)

    def wait_until_idle(self):
        return wait_for(lambda: (overview := self.overview()).is_idle and overview)
