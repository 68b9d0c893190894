"""The one way out for the trial tables: the command and the page both take it."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from dicom_io.errors import InputError
from node.base.csv_files import encode_table
from node.config.site_file import Config
from node.store import audit
from node.store.database import Database
from node.trials import coverage, values
from node.trials.cells import Naming
from node.trials.pseudonyms import Pseudonyms
from node.trials.reading import Days, read_visits


class TrialTable(StrEnum):
    VALUES = "values.csv"
    COVERAGE = "coverage.csv"


@dataclass(frozen=True)
class Export:
    config: Config
    database: Database
    actor: str
    days: Days

    def table(self, table: TrialTable, *, with_pseudonyms: bool) -> Iterator[bytes]:
        """It is refused, or audited, before the first byte is asked for."""
        self.begin(f"{table} {'with pseudonyms' if with_pseudonyms else 'with names'}")
        naming = Naming(Pseudonyms(self.database) if with_pseudonyms else None)
        visits, teeth = read_visits(self.database, self.days), self.config.mouth.named_teeth()
        is_values = table is TrialTable.VALUES
        columns = values.COLUMNS if is_values else coverage.COLUMNS
        rows_of = values.value_rows if is_values else partial(coverage.coverage_rows, mouth_teeth=teeth)
        rows = (row for visit in visits for row in rows_of(visit, naming))
        return encode_table(columns, (list(map(row.get, columns)) for row in rows))

    def begin(self, what: str) -> None:
        if not any(read_visits(self.database, self.days)):
            is_open = self.days == Days()
            raise InputError(
                "There are no results to export yet." if is_open else f"There are no results {self.days}."
            )
        with self.database.writing() as session:
            audit.add(session, self.actor, "exported", "export", f"{what}, {self.days}")
