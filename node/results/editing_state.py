"""The file in which a revision keeps what its pipeline found. The revisions that correct it share it."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from node.results.file_names import EDITING_STATE
from node.results.record import ScanRecord, Stored
from pipelines.editing import CANNOT_CORRECT, EditError
from pipelines.findings import EditingState


def save_state(state: EditingState, folder: Path) -> None:
    np.savez(folder / EDITING_STATE, allow_pickle=False, **state)


def find_state(scan: Stored[ScanRecord]) -> Path | None:
    """A result's folders lie side by side."""
    name = scan.record.state_folder
    return path if name and (path := scan.folder.with_name(name) / EDITING_STATE).exists() else None


def load_state(path: Path) -> EditingState:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            return dict(arrays)
    except (BadZipFile, EOFError, ValueError) as error:  # each array has a checksum
        raise EditError(CANNOT_CORRECT) from error
