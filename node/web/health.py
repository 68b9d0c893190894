"""Whether the node can store an instance, and work on it."""

import asyncio
import os
import tempfile
from concurrent.futures import Future
from threading import Thread

from sqlalchemy.exc import SQLAlchemyError

from node.jobs.recovery import Watch
from node.store.database import FILE_NAME
from node.store.files import ORIGINALS, RESULTS
from node.store.store import Store

ANSWER_SECONDS = 3.0
NO_DATABASE = "The database does not answer."


class Health:
    def __init__(self, store: Store, watch: Watch) -> None:
        self._store, self._watch = store, watch
        self._look: Future[str | None] | None = None

    async def problem(self) -> str | None:
        """A disk or a database that has frozen keeps one thread waiting, however many ask."""
        if self._look is None or self._look.done():
            look: Future[str | None] = Future()
            self._look = look
            look.set_running_or_notify_cancel()
            Thread(target=lambda: look.set_result(self._find_problem()), daemon=True).start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._look), ANSWER_SECONDS)
        except TimeoutError:
            return "The database or the data folder does not answer."

    def _find_problem(self) -> str | None:
        files, database = self._store.files, self._store.database
        try:
            if not files.has_room():
                return "The data folder's disk is nearly full."
            for folder in (files.incoming, files.root / ORIGINALS, files.root / RESULTS):
                tempfile.TemporaryFile(dir=folder).close()
            if not database.is_shared and not os.access(files.root / FILE_NAME, os.W_OK):
                return NO_DATABASE
            with database.writing() as session:
                session.connection()
        except OSError as error:
            return f"The data folder cannot be written: {error.strerror}."
        except SQLAlchemyError:
            return NO_DATABASE
        return None if self._watch.do_jobs_run() else "No job has run lately: check that a worker is running."
