"""What a clinician and an operator do to a `Clinic`."""

from datetime import UTC, datetime

from typer.testing import CliRunner

from dicom_io.writing.outputs import Signature
from node.cli.app import app
from node.results import revising
from node.results.record import Corrections
from node.review import editors
from node.review.cases import read_case
from node.store.revisions import add_revision, latest_scan
from node.store.tables import Input
from pipelines.teeth import Tooth
from tests.support.datasets import photo_dataset
from tests.support.rough_peers import SMALLEST_MEASURABLE_PX

SIGNATURE = Signature("Ada Dent", "The clinic", datetime(2026, 1, 16, tzinfo=UTC))


def small_photo(seed=1, **subject):
    return photo_dataset(seed, SMALLEST_MEASURABLE_PX, **subject)


def command(clinic, *arguments, exit_code=0):
    call = [*map(str, arguments), "--config", str(clinic.site_file)]
    outcome = CliRunner().invoke(app, call, catch_exceptions=False)
    assert outcome.exit_code == exit_code, outcome.output
    return outcome.output


def sign(clinic, input_id, tooth=None):
    """With a `tooth`, as a correction."""
    root = clinic.files.root
    with clinic.database.writing() as session:
        received = session.get_one(Input, input_id)
        previous, folder = latest_scan(received.result, root), clinic.files.new_revision_folder(input_id, 0)
        if tooth:
            corrections = Corrections(Tooth("FDI", tooth))
            case, revision = read_case(session, received.result, clinic.config), previous.record.revision
            record = editors.correct(
                case.editable,
                corrections,
                revision.following(signatures=(SIGNATURE,)),
                previous,
                root / folder,
            )
        else:
            record = revising.sign(SIGNATURE, previous, root / folder)
        add_revision(session, received.result, record, folder, clinic.config.destinations, "ada")
    return record


def reject(clinic, input_id):
    root = clinic.files.root
    with clinic.database.writing() as session:
        result, folder = (
            session.get_one(Input, input_id).result,
            clinic.files.new_revision_folder(input_id, 0),
        )
        record = revising.withdraw("It was retaken.", latest_scan(result, root), root / folder)
        add_revision(session, result, record, folder, clinic.config.destinations, "ada")
