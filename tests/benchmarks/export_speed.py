"""The time and memory of `gumline export`, for a small node and a large one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import insert, select

from node.store.tables import Input, Result, Revision, Visit
from tests.support.clinic import open_clinic
from tests.support.datasets import photo_dataset, scan_dataset

RESULTS = (1_000, 100_000)
PHOTOS_A_VISIT = 4  # beside one volume


def copy_first_visit(database, numbers):
    """Each copy's ids are the original's plus a multiple of the stride."""
    stride = PHOTOS_A_VISIT + 2
    with database.writing() as session:
        for table in (each.__table__ for each in (Visit, Result, Input, Revision)):
            originals = session.execute(select(table).where(table.c.id <= stride)).mappings().all()
            for number in numbers:
                session.execute(insert(table), [_copied(row, number * stride) for row in originals])


def _copied(row, offset):
    ids = {name: row[name] + offset for name in ("id", "visit_id", "result_id") if name in row}
    return {**row, **ids, **({"patient_id": str(offset)} if "patient_id" in row else {})}


def time_export(folder):
    """Seconds, and the peak memory in MB."""
    program = Path(sys.executable).with_name("gumline")
    started = time.perf_counter()
    with subprocess.Popen([program, "export", "--pseudonyms"], cwd=folder, stdout=subprocess.PIPE) as process:
        peak_kb = 0
        while process.poll() is None:  # `wait4` would count the memory that it had from this process
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak_kb = int(status[0]) if status else peak_kb
            time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - started, peak_kb / 1024


def main():
    with tempfile.TemporaryDirectory() as name, open_clinic(Path(name)) as clinic:
        clinic.receive(scan_dataset(), *(photo_dataset(seed + 1) for seed in range(PHOTOS_A_VISIT)))
        clinic.analyse()
        visits = 1
        for results in RESULTS:
            wanted = results // (PHOTOS_A_VISIT + 1)
            copy_first_visit(clinic.database, range(visits, wanted))
            visits, before = wanted, os.times()
            seconds, peak_mb = time_export(clinic.folder)
            cpu_seconds = sum(os.times()[2:4]) - sum(before[2:4])
            with (clinic.folder / "export" / "values.csv").open("rb") as file:
                rows = sum(1 for _ in file) - 1
            print(
                f"{results} results, {rows} rows: {seconds:.0f} s (CPU {cpu_seconds:.0f} s), {peak_mb:.0f} MB"
            )


if __name__ == "__main__":
    main()
