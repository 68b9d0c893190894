import time

import pytest

from node.results.file_names import EDITING_STATE
from node.store.files import deletion_lock
from node.store.tables import AuditEvent, Input, Revision
from node.upkeep.tidying import tidy
from tests.support.datasets import as_series, not_ours, scan_dataset, unsure_dataset, white_light_dataset
from tests.support.postgresql import BOTH_DATABASES, clinic_on
from tests.support.upkeep import command, sign, small_photo


@pytest.fixture(params=BOTH_DATABASES)
def clinic(request, tmp_path):
    with clinic_on(request.param, tmp_path) as opened:
        yield opened


def kept_after_tidying(clinic, keep_days=0):
    clinic.restart(clinic.config.model_copy(update={"keep_days": keep_days}))
    tidy(clinic.store)
    inputs = clinic.rows(Input)
    assert all((clinic.files.root / each.path).exists() == (each.removed_at is None) for each in inputs)
    return [each.id for each in inputs if each.removed_at is None]


def test_only_what_is_archived_delivered_and_reviewed_is_deleted(clinic):
    conflicting = small_photo(2)
    conflicting.PatientID = "ANOTHER"
    clinic.receive(small_photo(1), small_photo(2), not_ours(), conflicting)
    clinic.analyse()
    sign(clinic, 1)
    assert kept_after_tidying(clinic) == [1, 2, 3, 4]
    clinic.deliver(only="pacs")
    assert kept_after_tidying(clinic, None) == kept_after_tidying(clinic, 1) == [1, 2, 3, 4]
    for setting in ({"archive": False}, {"archive": True, "commitment": True}):
        clinic.change_destination("pacs", **setting)
        assert kept_after_tidying(clinic) == [1, 2, 3, 4]
    clinic.change_destination("pacs", commitment=False)
    with deletion_lock(clinic.files.root):  # as in a backup
        assert kept_after_tidying(clinic) == [1, 2, 3, 4]
    assert kept_after_tidying(clinic) == [1, 2, 4]  # the EHR still waits for the first
    before = clinic.finish()
    assert kept_after_tidying(clinic) == kept_after_tidying(clinic) == [2, 4]
    deleted = [each.subject for each in clinic.rows(AuditEvent, AuditEvent.action == "deleted")]
    assert deleted == ["input 3", "input 1", "result 1"]
    assert [each.parent.name[:2] for each in clinic.files.root.rglob(EDITING_STATE)] == ["2-"]

    stored = len(clinic.in_pacs())
    clinic.receive(small_photo(1), not_ours())
    assert (clinic.finish(), len(clinic.in_pacs())) == (before, stored)
    sign(clinic, 2)
    clinic.finish()
    assert [each["status"] for each in clinic.ehr.find("DiagnosticReport")] == ["final"]


def test_a_photo_whose_light_is_in_question_is_kept(clinic):
    clinic.receive(unsure_dataset(), white_light_dataset())
    clinic.finish()
    assert kept_after_tidying(clinic) == [1]


def test_a_series_goes_whole_and_what_pages_and_reports_read_stays(clinic):
    clinic.receive(*as_series(scan_dataset()))
    clinic.finish()
    sign(clinic, 1)
    clinic.finish()
    with clinic.database.writing() as session:
        session.get_one(Input, 12).received_at += 100
    assert len(kept_after_tidying(clinic)) == 12
    with clinic.database.writing() as session:
        session.get_one(Input, 12).received_at -= 100
    assert kept_after_tidying(clinic) == []
    first, second = (
        {path.name for path in (clinic.files.root / each.folder).iterdir()}
        for each in clinic.rows(Revision, Revision.result_id == 1)
    )
    assert first == {"b-scans.csv", "bundle.json", "preview.jpg", "report.dcm", "summary.png"}
    assert second == first


def test_a_file_without_a_row_is_cleared_after_a_day_unless_it_predates_the_records(clinic, monkeypatch):
    def stray_original():
        (path := clinic.files.incoming / "new").write_bytes(b"unacknowledged")
        return clinic.files.root / clinic.files.keep_original(path)

    older = stray_original()
    tidy(clinic.store)
    clinic.receive(small_photo())
    clinic.analyse()
    left = [stray_original(), clinic.files.root / clinic.files.new_revision_folder(1, 2)]
    left.append(clinic.files.root / "staging-of-a-killed-fetch")
    for folder in left[1:]:
        folder.mkdir()
    tidy(clinic.store)
    assert all(path.exists() for path in left)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_401)
    assert kept_after_tidying(clinic, None) == [1]
    assert [path.exists() for path in (older, *left)] == [True, False, False, False]
    assert (clinic.files.root / "strays" / left[0].name).read_bytes() == b"unacknowledged"
    assert left[0].name in clinic.rows(AuditEvent, AuditEvent.action == "set aside")[0].detail
    assert "strays/: 1." in command(clinic, "status")
    assert (clinic.files.root / clinic.rows(Revision)[0].folder / "bundle.json").exists()


def test_a_deleted_original_is_not_analysed_again(clinic):
    clinic.receive(not_ours())
    clinic.finish()
    assert kept_after_tidying(clinic) == []
    assert "again: 0." in command(clinic, "retry", "--input", 1)
