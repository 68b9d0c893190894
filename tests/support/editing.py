"""Edits as a reviewer makes them: on what an analysis stored."""

from pathlib import Path
from tempfile import TemporaryDirectory

from node.fitting.labelled_files import write_labelled
from node.results.editing_state import load_state, save_state
from node.results.file_names import EDITING_STATE
from pipelines.findings import Skip
from pipelines.registry import pipelines_for


def as_stored(state):
    with TemporaryDirectory() as folder:
        save_state(state, Path(folder))
        return load_state(Path(folder, EDITING_STATE))


def open_editor(image, settings, context):
    (pipeline,) = pipelines_for(type(image), None)
    found = pipeline.analyse(image, settings, context)
    state = pipeline.outline(image, settings, context) if isinstance(found, Skip) else found.state
    return pipeline.open_editor(image, settings, context, as_stored(state))


def corrected(image, settings, context, edits):
    return open_editor(image, settings, context).findings(edits)


def export_correction(image, settings, context, edits, folder, name, pseudonym=""):
    write_labelled(open_editor(image, settings, context).labelled(edits, image), folder, name, pseudonym)
