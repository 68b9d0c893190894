"""What commit e9f9dca stored opens whole: a data folder, and a backup of it. `write_release.py` made them."""

import copy
import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydicom import dcmread

from node.config.site_file import Config
from node.store.database import Database, open_existing
from node.store.tables import AuditEvent, Base, Input, Result, ResultKind, ResultState, User
from node.upkeep import backups
from pipelines.editing import CANNOT_CORRECT
from tests.support.clinic import open_clinic
from tests.support.reports import observation_values
from tests.support.review import open_web, read, reject, result_ids, save


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    with tarfile.open(Path(__file__).with_name("e9f9dca.tar.xz")) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("released"), filter="data")
    return folder


@pytest.fixture(scope="module")
def stated(released):
    """What the release's API said of each result, and what its EHR held."""
    return json.loads((released / "stated.json").read_text())


@pytest.fixture(params=["data", "backup"])
def web(request, tmp_path, released, stated, monkeypatch):
    monkeypatch.setattr("tests.support.review.add_users", lambda _database: {})
    with open_clinic(tmp_path) as clinic:
        clinic.database.close()
        shutil.rmtree(clinic.config.data_dir)
        shutil.copytree(released / request.param, clinic.config.data_dir)
        clinic.database = Database(clinic.config)
        backups.prepare_records(clinic.config, clinic.database)
        clinic.files.prepare()
        clinic.restart(clinic.config)
        clinic.ehr.resources = copy.deepcopy(stated["ehr"])
        with open_web(clinic) as opened:
            opened.is_restored = request.param == "backup"
            yield opened


@pytest.fixture
def client(web):
    """Logged in with the password that the release stored."""
    client = web.stranger()
    web.log_in(client)
    page = client.get("/").raise_for_status().text
    client.headers["X-CSRF-Token"] = page.split('name="csrf-token" content="')[1].split('"')[0]
    return client


def holds(now, then):
    """Later versions may say more."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_values_pictures_users_and_the_audit_trail_are_whole(web, client, stated):
    assert result_ids(client) == [each["row"]["id"] for each in stated["scans"].values()]
    for name, then in stated["scans"].items():
        now, url = read(client, then["row"]["id"]), f"/results/{then['row']['id']}"
        assert holds(now, then | {"revision": now["revision"]} if web.is_restored else then), name
        client.get(url).raise_for_status()
        for file in ("preview.jpg", "summary.png") if then["analysis"] else ():
            client.get(f"/api{url}/files/{file}").raise_for_status()
    assert [each.name for each in web.clinic.rows(User)] == ["viewer", "clinician", "administrator"]
    decisions = web.clinic.rows(AuditEvent, AuditEvent.actor == "clinician", AuditEvent.detail != "")
    assert [each.action for each in decisions][:3] == ["signed", "corrected", "rejected"]
    assert backups.missing_paths(web.clinic.config, web.clinic.database) == []


def test_a_resend_changes_nothing_and_what_was_undelivered_goes(web, stated):
    clinic = web.clinic
    before = clinic.finish()
    undelivered = stated["scans"]["undelivered"]["analysis"]["values"][0]["value"]
    is_filed = ("bqi", "photo", undelivered, "%") in observation_values(clinic.ehr.find("Observation"))
    assert is_filed != web.is_restored  # a restore holds it for a person
    inputs, filed = clinic.rows(Input), copy.deepcopy(clinic.ehr.resources)
    clinic.receive(*(dcmread(clinic.files.root / each.path) for each in inputs))
    assert (clinic.finish(), len(clinic.rows(Input)), clinic.ehr.resources) == (before, len(inputs), filed)


def test_a_new_signature_updates_the_same_observations(web, client, stated):
    clinic, then = web.clinic, stated["scans"]["corrected"]
    clinic.finish()
    before = {each["id"]: each for each in clinic.ehr.find("Observation")}
    corrections, digest = (then["analysis"][each] for each in ("corrections", "values_digest"))
    save(client, then["row"]["id"], corrections, sign=True, values_digest=digest).raise_for_status()
    clinic.deliver()
    after = clinic.ehr.find("Observation")
    signed = [
        each for each in after if (before[each["id"]]["status"], each["status"]) == ("preliminary", "final")
    ]
    assert len(after) == len(before)
    assert sorted((each[0], each[1]) for each in observation_values(signed)) == sorted(
        (each["measure"], each["region"]) for each in then["analysis"]["values"] if each["value"] is not None
    )
    assert observation_values(signed) == observation_values(before[each["id"]] for each in signed)


def test_a_released_result_says_how_to_make_it_correctable(web, client, stated):
    then = stated["scans"]["undelivered"]
    result_id, named = then["row"]["id"], {"surface": "lingual"}
    url = f"/api/results/{result_id}"
    client.get(f"{url}/pictures/photo").raise_for_status()
    for answer in (client.post(f"{url}/preview", json={}), save(client, result_id, named)):
        assert (answer.status_code, answer.json()) == (422, {"detail": CANNOT_CORRECT})
    save(client, result_id, sign=True).raise_for_status()
    reject(client, result_id).raise_for_status()
    client.post(f"{url}/analysis", json={"revision": read(client, result_id)["revision"]}).raise_for_status()
    web.clinic.analyse()
    save(client, result_id, named).raise_for_status()


def test_a_released_result_moves_to_another_patient(web, client, stated):
    result_id = stated["scans"]["corrected"]["row"]["id"]
    patient = {"id": "OTHER", "family_name": "Other"}
    form = {"revisions": {result_id: read(client, result_id)["revision"]}, "patient": patient}
    client.post("/api/refilings", json=form).raise_for_status()
    web.clinic.analyse()
    (moved,) = result_ids(client, search="OTHER")
    assert [read(client, each)["row"]["status"] for each in (result_id, moved)] == ["withdrawn", "measured"]


@pytest.mark.parametrize("name", ["refused", "white light"])
def test_a_photo_that_the_release_gave_no_number_can_be_graded(client, stated, name):
    result_id = stated["scans"][name]["row"]["id"]
    brush = {"kind": "brush", "line_px": [[120, 70]], "radius_px": 500, "to": "plaque"}
    save(client, result_id, {"edits": {"by_hand": True, "steps": [brush]}}, sign=True).raise_for_status()
    assert read(client, result_id)["row"]["headline"] == "100.0 %"


def test_a_command_upgrades_the_records_and_a_visit_that_lost_its_report_gets_one(released, tmp_path):
    config = Config(data_dir=shutil.copytree(released / "data", tmp_path / "data"))
    with closing(sqlite3.connect(config.data_dir / "gumline.sqlite")) as records, records:
        # As the release left a B-scan without a series' UID that came first.
        records.execute("UPDATE results SET kind = 'SCAN' WHERE kind = 'VISIT'")
        visits = records.execute("SELECT count(*) FROM results WHERE key = ''").fetchone()[0]
    with closing(open_existing(config)) as database, database.reading() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []
        reports = [(each.kind, each.state) for each in session.query(Result).filter_by(key="")]
    assert reports == [(ResultKind.VISIT, ResultState.WAITING)] * visits != []
