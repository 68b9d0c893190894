import copy
import shutil
import time
from datetime import datetime, timedelta

import pytest

from dicom_io.elements import assign
from dicom_io.errors import InputError
from dicom_io.writing.rejection import listed_in
from node.config.site_file import load_config
from node.review.cases import open_case
from node.store.database import FILE_NAME, Database
from node.store.tables import AuditEvent, Input, Login, Revision, Role, User
from node.upkeep import backups, strays
from node.upkeep.tidying import tidy
from tests.support.datasets import not_ours
from tests.support.postgresql import BOTH_DATABASES, clinic_on, postgresql
from tests.support.upkeep import command, reject, sign, small_photo


@pytest.fixture(params=BOTH_DATABASES)
def clinic(request, tmp_path):
    with clinic_on(request.param, tmp_path) as opened:
        yield opened


def lose_the_records(clinic, *, files_too=True):
    clinic.database.close()
    for path in clinic.config.data_dir.glob(f"{FILE_NAME}*"):
        path.unlink()
    if files_too:
        shutil.rmtree(clinic.config.data_dir)
    if clinic.server:
        clinic.server.add_to(clinic.site_file)


def start(clinic):
    config = load_config(clinic.site_file)
    clinic.database = Database(config)
    backups.prepare_records(config, clinic.database)
    clinic.files.prepare()
    clinic.restart(config)


def restore(clinic, folder, *, by_hand=False):
    lose_the_records(clinic)
    if by_hand:
        shutil.copytree(folder, clinic.config.data_dir)
    else:
        command(clinic, "restore", folder)
    start(clinic)


def out_there(clinic):
    return {each.SOPInstanceUID for each in clinic.in_pacs()}, copy.deepcopy(clinic.ehr.resources)


def of_named_tooth(clinic, record):
    (named,) = (each for each in record.measurements if each.region.key == "central-tooth")
    wanted = f"urn:uuid:{record.measurement_uid(named)}"
    (found,) = (each for each in clinic.ehr.find("Observation") if each["identifier"][0]["value"] == wanted)
    return found


@pytest.mark.parametrize("by_hand", [False, pytest.param(True, marks=pytest.mark.interop)])
def test_a_restore_sends_nothing_stale_and_the_next_review_is_not_dropped(clinic, tmp_path, by_hand):
    clinic.receive(small_photo(1), small_photo(2))
    clinic.analyse()
    clinic.receive(small_photo(3))  # acknowledged, and no more
    command(clinic, "backup", tmp_path / "backup")
    clinic.analyse()
    for input_id, tooth in ((1, 11), (1, 12), (2, 21), (3, 31), (3, 32)):
        sign(clinic, input_id, tooth)
    clinic.finish()
    before = out_there(clinic)

    restore(clinic, tmp_path / "backup", by_hand=by_hand)
    command(clinic, "retry")
    overview = clinic.finish()
    assert out_there(clinic) == before
    assert (overview.results, overview.held_by_restore) == ({"measured": 3}, 8)
    assert "Input 1 from SCANNER" in command(clinic, "status").split("held by a restore")[1]

    # Each has had more revisions than the restored records know of.
    for input_id, tooth in ((1, 13), (3, 33)):
        record = sign(clinic, input_id, tooth)
        clinic.finish()
        assert f"{tooth}" in of_named_tooth(clinic, record)["code"]["text"]
        assert set(record.dicom_files.values()) <= out_there(clinic)[0]
    # The visit's report quotes the second photo as it was before its correction.
    assert clinic.ehr.find("DiagnosticReport") == [
        each for each in before[1].values() if each["resourceType"] == "DiagnosticReport"
    ]
    observations = copy.deepcopy(clinic.ehr.find("Observation"))
    assert "again: 4." in command(clinic, "retry", "--restored", "--input", 2)
    assert clinic.finish().held_by_restore == 0
    assert clinic.ehr.find("Observation") == observations


def test_what_was_never_sent_goes_once_released_and_new_work_goes_at_once(clinic, tmp_path):
    clinic.receive(small_photo(1))
    clinic.analyse()
    command(clinic, "backup", tmp_path / "backup")
    restore(clinic, tmp_path / "backup")
    clinic.finish()
    assert [each.Modality for each in clinic.in_pacs()] == ["XC"]
    clinic.receive(small_photo(2, taken_on=datetime.now().astimezone().date() + timedelta(days=1)))
    clinic.finish()
    assert [len(clinic.in_pacs("SEG")), len(clinic.ehr.find("DiagnosticReport"))] == [1, 1]
    command(clinic, "retry", "--restored")
    clinic.finish()
    assert [len(clinic.in_pacs("SEG")), len(clinic.ehr.find("DiagnosticReport"))] == [2, 2]
    assert {"restored", "released"} <= {each.action for each in clinic.rows(AuditEvent)}


def test_a_second_restore_passes_the_numbers_used_after_the_first(clinic, tmp_path, monkeypatch):
    clinic.receive(small_photo())
    clinic.analyse()
    command(clinic, "backup", tmp_path / "backup")
    restore(clinic, tmp_path / "backup")
    first = sign(clinic, 1, 11)
    clinic.deliver()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 600)
    restore(clinic, tmp_path / "backup")
    second = sign(clinic, 1, 12)
    clinic.deliver()
    assert second.revision.number > first.revision.number
    assert "12" in of_named_tooth(clinic, second)["code"]["text"]


def test_a_backup_is_private_has_no_logins_and_spares_newer_images(clinic, tmp_path, monkeypatch):
    with clinic.database.writing() as session:
        user = User(name="ada", full_name="Ada", role=Role.CLINICIAN, password_hash="hash")
        session.add(Login(digest="secret-digest", user=user, is_token=True, expires_at=9e9, used_at=0))
    tidy(clinic.store)
    clinic.receive(not_ours())
    command(clinic, "backup", folder := tmp_path / "backup")
    assert sorted(path.name for path in folder.iterdir()) == [backups.RECORDS, "originals"]
    assert not any(path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*")))
    assert b"secret-digest" not in (folder / backups.RECORDS).read_bytes()
    for call, refusal in ((("restore", folder), "to restore"), (("backup", folder), "not empty")):
        with pytest.raises(InputError, match=refusal):
            command(clinic, *call)

    clinic.receive(not_ours(id="LATER"))
    newer = clinic.config.data_dir / clinic.rows(Input)[1].path
    lose_the_records(clinic, files_too=False)
    assert str(newer) in command(clinic, "restore", folder)
    start(clinic)
    monkeypatch.setattr(strays, "SAFE_AGE_SECONDS", 0)
    tidy(clinic.store)
    assert newer.exists()
    assert (len(clinic.rows(User)), clinic.rows(Login)) == (1, [])


@pytest.mark.interop
def test_a_node_moves_to_postgresql_only_with_its_records(tmp_path):
    with clinic_on("sqlite", tmp_path) as clinic, postgresql(tmp_path / "server") as server:
        clinic.receive(small_photo())
        command(clinic, "backup", tmp_path / "backup")
        server.add_to(clinic.site_file)
        with pytest.raises(InputError, match="has records in SQLite"):
            start(clinic)
        restore(clinic, tmp_path / "backup")
        assert (clinic.database.is_shared, clinic.finish().results) == (True, {"measured": 1})
        clinic.database.close()


def test_a_resend_deleted_during_a_backup_is_no_loss_but_a_missing_file_is(clinic, tmp_path, monkeypatch):
    clinic.receive(small_photo())
    clinic.analyse()
    clinic.receive(small_photo())
    named_paths = backups._named_paths
    monkeypatch.setattr(backups, "_named_paths", lambda records: clinic.admit() or named_paths(records))
    command(clinic, "backup", tmp_path / "backup")
    monkeypatch.undo()
    restore(clinic, tmp_path / "backup")
    assert len(clinic.rows(Input)) == 1
    clinic.files.discard_folder(folder := clinic.rows(Revision)[0].folder)
    assert folder in command(clinic, "backup", tmp_path / "second", exit_code=1)


def test_the_pages_accept_a_restored_result(clinic, tmp_path):
    clinic.receive(small_photo())
    clinic.analyse()
    command(clinic, "backup", tmp_path / "backup")
    restore(clinic, tmp_path / "backup")
    assert open_case(clinic.store, 1, open_case(clinic.store, 1).revision).revision > 1


def test_the_report_of_resent_images_waits_until_each_is_confirmed(clinic, tmp_path):
    command(clinic, "backup", tmp_path / "backup")
    restore(clinic, tmp_path / "backup")
    clinic.receive(small_photo(1), small_photo(2))
    for input_id in (1, 2):
        assert clinic.finish().held_by_restore == 2
        assert not clinic.ehr.find("DiagnosticReport")
        sign(clinic, input_id)
    assert clinic.finish().held_by_restore == 0
    assert [each["status"] for each in clinic.ehr.find("DiagnosticReport")] == ["final"]

    later = datetime.now().astimezone() + timedelta(hours=2)
    new = small_photo(3, taken_on=datetime.now().astimezone().date())
    clinic.receive(assign(new, AcquisitionDateTime=f"{later:%Y%m%d%H%M%S%z}"))
    assert clinic.finish().held_by_restore == 0
    assert len(clinic.ehr.find("DiagnosticReport")) == 2


def test_a_restore_spares_files_and_names_missing_ones_which_a_resend_brings_back(clinic, tmp_path):
    clinic.receive(not_ours(id="A"), lost := not_ours(id="B"))
    clinic.admit()
    command(clinic, "backup", folder := tmp_path / "backup")
    spared, missing = (each.path for each in clinic.rows(Input))
    (folder / spared).write_bytes(b"")
    for root in (folder, clinic.config.data_dir):
        (root / missing).unlink()
    lose_the_records(clinic, files_too=False)
    assert missing in command(clinic, "restore", folder, exit_code=1)
    start(clinic)
    outbox = clinic.finish().outboxes["pacs"]
    assert (outbox.sent, outbox.held + outbox.pending) == (1, 1)
    clinic.receive(lost)
    assert clinic.finish().received == 2
    assert sorted(each.PatientID for each in clinic.in_pacs()) == ["A", "B"]


def test_a_resend_after_a_restore_waits_for_the_operator(clinic, tmp_path):
    clinic.receive(small_photo(1))
    clinic.finish()
    command(clinic, "backup", tmp_path / "backup")
    restore(clinic, tmp_path / "backup")
    for path in (clinic.folder / "pacs").iterdir():
        path.unlink()
    assert "retry --restored`: 2" in command(clinic, "resend", "--to", "pacs")
    clinic.finish()
    assert [each.Modality for each in clinic.in_pacs()] == ["XC"]
    command(clinic, "retry", "--restored")
    clinic.finish()
    assert len(clinic.in_pacs("SR")) == 1


def test_a_rejection_after_a_restore_hides_what_was_sent_after_the_backup(clinic, tmp_path):
    clinic.receive(small_photo(1))
    command(clinic, "backup", tmp_path / "backup")
    clinic.finish()
    (segmentation,) = clinic.in_pacs("SEG")
    restore(clinic, tmp_path / "backup")
    clinic.finish()
    reject(clinic, 1)
    clinic.finish()
    assert segmentation.SOPInstanceUID in {each for note in clinic.in_pacs("KO") for each in listed_in(note)}
