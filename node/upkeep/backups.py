"""A backup is a data folder whose records are one SQLite file, whichever database they came from."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.config.site_file import Config
from node.store import audit
from node.store.database import FILE_NAME, Database, open_existing
from node.store.files import ORIGINALS, RESULTS, deletion_lock, sync
from node.store.restored import mark_as_backup, take_into_service
from node.store.tables import AuditEvent, Base, Input, Login, Process, Revision

RECORDS = "backup.sqlite"  # written last: without it, a backup is unfinished

_UNFINISHED = "unfinished.sqlite"
_LEFT_OUT = {each.__tablename__ for each in (Login, Process)}
_BATCH = 200


def back_up(config: Config, folder: Path) -> list[str]:
    """Gives the paths that the records name and the data folder lacks."""
    if folder.resolve().is_relative_to(config.data_dir.resolve()):
        raise InputError("A backup cannot go inside the data folder: choose another disk.")
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: give each backup a new folder.")
    with closing(open_existing(config)) as live:
        _make_private(folder)
        with closing(_records_in(folder, _UNFINISHED)) as copy, deletion_lock(config.data_dir):
            copy.migrate()
            with live.reading() as source, copy.writing() as target:
                _copy_rows(source, target)
                mark_as_backup(target)
            missing = [path for path in _named_paths(copy) if not _copy_files(config.data_dir, folder, path)]
            missing = [path for path in missing if not _follow_deletion(live, copy, path)]
        _publish(folder / _UNFINISHED, folder / RECORDS)
        with live.writing() as session:
            audit.add(session, audit.command_line_user(), "backed up", "node", str(folder.absolute()))
    return missing


def copy_back(folder: Path, config: Config) -> None:
    """Files that are in the data folder already stay: some may be newer than the backup."""
    if not (folder / RECORDS).is_file():
        raise InputError(f"{folder} has no {RECORDS}: it is not a backup, or the backup did not finish.")
    if folder.resolve() == config.data_dir.resolve():
        return
    with closing(Database(config)) as database:
        _refuse_if_in_use(config, database)
    for top in (ORIGINALS, RESULTS):
        for path in (folder / top).glob("*/*"):
            _copy_files(folder, config.data_dir, path.relative_to(folder).as_posix())
    shutil.copyfile(folder / RECORDS, config.data_dir / _UNFINISHED)
    _publish(config.data_dir / _UNFINISHED, config.data_dir / RECORDS)


def prepare_records(config: Config, database: Database) -> None:
    """Bring the records up to date, from a backup's if one has been copied to the data folder."""
    if config.database and (config.data_dir / FILE_NAME).exists():  # its unfinished work would be passed over
        raise InputError(
            f"{config.data_dir} has records in SQLite: back them up without [database] in the site file, "
            f"move {FILE_NAME}* away, and restore with it."
        )
    if (config.data_dir / RECORDS).exists():
        with deletion_lock(config.data_dir):
            if (config.data_dir / RECORDS).exists():  # another process may have been quicker
                _load_backup(config, database)
    database.migrate()
    with database.writing() as session:
        take_into_service(session)


def unrecorded_originals(config: Config, database: Database) -> list[Path]:
    """After a restore into the old data folder: the images that arrived after the backup."""
    with database.reading() as session:
        known = set(session.scalars(select(Input.path)))
    files = sorted((config.data_dir / ORIGINALS).glob("*/*"))
    return [path for path in files if path.relative_to(config.data_dir).as_posix() not in known]


def missing_paths(config: Config, database: Database) -> list[str]:
    """Those that the records name and the data folder lacks."""
    return [path for path in _named_paths(database) if not (config.data_dir / path).exists()]


def _load_backup(config: Config, database: Database) -> None:
    _refuse_if_in_use(config, database)
    _make_private(config.data_dir)
    if config.database:
        database.migrate()
        with closing(_records_in(config.data_dir, RECORDS)) as backup:
            backup.migrate()
            with backup.reading() as source, database.writing() as target:
                _copy_rows(source, target)
                _advance_sequences(target)
                take_into_service(target)
        (config.data_dir / RECORDS).unlink()
        return
    for leftover in ("-wal", "-shm"):  # SQLite would replay the lost database's log into this one
        (config.data_dir / f"{FILE_NAME}{leftover}").unlink(missing_ok=True)
    _publish(config.data_dir / RECORDS, config.data_dir / FILE_NAME)


def _refuse_if_in_use(config: Config, database: Database) -> None:
    if not config.database:
        if (config.data_dir / FILE_NAME).exists():
            raise InputError(
                f"{config.data_dir} has records of its own: to restore, move {FILE_NAME}* away; "
                f"to keep them, leave {RECORDS} out of that folder."
            )
    elif database.has_tables():
        with database.reading() as session:
            if session.scalar(select(AuditEvent.id).limit(1)) or session.scalar(select(Process.id).limit(1)):
                raise InputError(
                    "The database is in use: to restore, give the site file an empty one; "
                    f"to keep it, leave {RECORDS} out of the data folder."
                )


def _records_in(folder: Path, name: str) -> Database:
    return Database(Config(data_dir=folder), file_name=name)


def _copy_rows(source: Session, target: Session) -> None:
    for table in Base.metadata.sorted_tables:
        if table.name not in _LEFT_OUT:
            rows = source.execute(select(table), execution_options={"yield_per": _BATCH})
            for batch in rows.mappings().partitions():
                target.execute(table.insert(), [dict(row) for row in batch])


def _advance_sequences(session: Session) -> None:
    for table in Base.metadata.sorted_tables:
        sequence = func.pg_get_serial_sequence(table.name, "id")
        session.execute(select(func.setval(sequence, func.max(table.c.id))))


def _named_paths(records: Database) -> Iterator[str]:
    with records.reading() as session:
        for paths in (
            select(Input.path).where(Input.removed_at.is_(None)),
            select(Revision.folder).distinct(),
        ):
            yield from session.scalars(paths, execution_options={"yield_per": _BATCH})


def _follow_deletion(live: Database, copy: Database, path: str) -> bool:
    """Whether the node itself has deleted this original since the copy of the rows, as it does a resend."""
    with live.reading() as source, copy.writing() as target:
        if (input_id := target.scalar(select(Input.id).where(Input.path == path))) is None:
            return False
        if (now := source.get(Input, input_id)) is None:
            target.execute(delete(Input).where(Input.id == input_id))
            return True
        target.execute(update(Input).where(Input.id == input_id).values(removed_at=now.removed_at))
        return now.removed_at is not None


def _copy_files(source_root: Path, target_root: Path, relative: str) -> bool:
    """An original, or a revision's folder. Whether it was there."""
    source, target = source_root / relative, target_root / relative
    try:
        pairs = [(each, target / each.name) for each in source.iterdir()] if source.is_dir() else []
        for file, copy in pairs or [(source, target)]:
            if not copy.exists():
                _copy_whole(file, copy)
    except FileNotFoundError:
        if source.exists():
            raise
        return False
    return True


def _copy_whole(file: Path, copy: Path) -> None:
    """Half a file under the real name would be spared by the next try."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    partial = shutil.copyfile(file, copy.with_name(f"{copy.name}.partial"))
    sync(partial)
    partial.rename(copy)


def _make_private(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)


def _publish(records: Path, name: Path) -> None:
    """All the files are on the disk before the records that name them."""
    for top in (ORIGINALS, RESULTS):
        for path in chain((name.parent / top).rglob("*"), name.parent.glob(top)):
            sync(path)
    sync(records)
    records.rename(name)
    sync(name.parent)
