"""A write counts only when the EHR is known to hold it."""

from base64 import b64decode
from io import BytesIO

import pytest
from pypdf import PdfReader

from node.cli.checks import check_site
from node.delivery.ehr import writing
from node.demo.tour import demo_patient
from node.jobs import deliveries
from tests.support.datasets import photo_dataset
from tests.support.review import reject, save
from tests.support.strict_peers import DocumentsEhr, LaggingEhr, in_place_of_the_ehr


@pytest.fixture(autouse=True)
def _no_retry_by_itself(monkeypatch):
    monkeypatch.setattr(deliveries, "FIRST_PAUSE_SECONDS", 60)


def statuses(ehr):
    """By result, in the order that they came."""
    by_result = {each["identifier"][1]["value"].split("/")[0]: set() for each in ehr.find("Observation")}
    for each in ehr.find("Observation"):
        by_result[each["identifier"][1]["value"].split("/")[0]].add(each["status"])
    return list(by_result.values())


@pytest.mark.parametrize("lag", ["for ever", "one revision", "only pages"])
@pytest.mark.parametrize("remembers", [True, False])
def test_a_signature_and_a_rejection_arrive_though_searches_lag_and_page(web, lag, remembers):
    clinic, client = web.clinic, web.client()
    with in_place_of_the_ehr(clinic, LaggingEhr()) as ehr:
        clinic.receive(photo_dataset(1), photo_dataset(2))
        clinic.finish()
        if lag != "for ever" or not remembers:
            ehr.catch_up()
        if not remembers:  # as with what the first release filed
            with clinic.database.writing() as session:
                session.query(writing.EhrResource).delete()
        save(client, 1, sign=True).raise_for_status()
        clinic.finish()
        if lag == "only pages":
            ehr.catch_up()
        reject(client, 2).raise_for_status()
        assert clinic.finish().outboxes["ehr"].problems == {}
    assert statuses(ehr) == [{"final"}, {"entered-in-error"}]
    assert [each["status"] for each in ehr.find("DiagnosticReport")] == ["final"]


@pytest.mark.parametrize(
    ("decide", "status"), [(reject, "entered-in-error"), (lambda *a: save(*a, sign=True), "final")]
)
def test_a_create_whose_answer_was_lost_is_found_though_no_search_shows_it(web, decide, status):
    clinic = web.clinic
    with in_place_of_the_ehr(clinic, LaggingEhr()) as ehr:
        ehr.fault = lambda method: (
            "lose" if method == "POST" and ehr.requests[-1][1].endswith("Observation") else None
        )
        clinic.receive(photo_dataset())
        clinic.finish()
        (unheard,) = ehr.find("Observation")
        ehr.fault = lambda _method: None
        decide(web.client(), 1).raise_for_status()
        assert clinic.retry().outboxes["ehr"].problems == {}
    assert (statuses(ehr), ehr.resources[unheard["id"]]["status"]) == ([{status}], status)


def test_an_update_that_is_accepted_and_not_made_is_not_sent(web):
    with in_place_of_the_ehr(web.clinic, LaggingEhr()) as ehr:
        web.clinic.receive(photo_dataset())
        web.clinic.finish()
        ehr.fault = lambda method: 202 if method == "PUT" else None
        save(web.client(), 1, sign=True).raise_for_status()
        assert "does not hold it yet" in next(iter(web.clinic.finish().outboxes["ehr"].problems))


def test_an_id_that_the_ehr_has_given_to_something_else_is_not_overwritten(web):
    clinic = web.clinic
    clinic.receive(photo_dataset())
    clinic.finish()
    strangers = clinic.ehr.find("Observation")[0]
    strangers["identifier"] = [{"system": "urn:lab", "value": "glucose"}]
    save(web.client(), 1, sign=True).raise_for_status()
    assert clinic.finish().outboxes["ehr"].problems == {}
    assert clinic.ehr.resources[strangers["id"]] is strangers


def test_a_visits_report_writes_only_itself_and_its_first_speaks_of_no_earlier_one(web):
    clinic, client = web.clinic, web.client()
    with in_place_of_the_ehr(clinic, LaggingEhr(), release="reviewed") as ehr:
        clinic.receive(photo_dataset(1), photo_dataset(2))
        clinic.finish()
        save(client, 1, {"surface": "buccal"}, sign=True).raise_for_status()
        reject(client, 2).raise_for_status()
        clinic.deliver()
        ehr.requests.clear()
        clinic.finish()
    assert not [path for _, path in ehr.requests if "Observation" in path]
    (report,) = ehr.find("DiagnosticReport")
    pdf = PdfReader(BytesIO(b64decode(report["presentedForm"][0]["data"]))).pages[0].extract_text()
    assert "earlier" not in " ".join(
        [pdf, report["conclusion"], *(each["note"][0]["text"] for each in ehr.find("Observation"))]
    )


@pytest.mark.parametrize("survivor_has_the_id", [True, False])
def test_a_merge_in_the_ehr_is_followed(web, survivor_has_the_id):
    clinic = web.clinic
    clinic.receive(photo_dataset(1))
    clinic.finish()
    (old,) = clinic.ehr.find("Patient")
    new_id = [] if survivor_has_the_id else [{"system": "urn:example:mrn", "value": "NEW"}]
    survivor = clinic.ehr.add(demo_patient() | {"identifier": new_id or old["identifier"]})
    old |= {
        "active": False,
        "link": [{"type": "replaced-by", "other": {"reference": f"Patient/{survivor['id']}"}}],
    }
    clinic.receive(photo_dataset(2))
    save(web.client(), 1, sign=True).raise_for_status()
    assert clinic.finish().outboxes["ehr"].problems == {}
    assert {each["subject"]["reference"] for each in clinic.ehr.find("Observation")} == {
        f"Patient/{survivor['id']}"
    }


def test_an_ehr_that_takes_only_documents_and_searches_only_by_patient(web):
    clinic, client = web.clinic, web.client()
    with in_place_of_the_ehr(clinic, DocumentsEhr(), documents_only=True, release="reviewed") as ehr:
        assert not [each for each in check_site(clinic.config) if each.problem]
        clinic.receive(photo_dataset(1), photo_dataset(2))
        clinic.finish()
        client.post("/api/signatures", json={"revisions": {1: 1, 2: 1}}).raise_for_status()
        ehr.loses_answers = True
        assert clinic.finish().outboxes["ehr"].pending == 1
        ehr.loses_answers = False
        clinic.retry()
        (document,) = ehr.find("DocumentReference")
        assert b64decode(document["content"][0]["attachment"]["data"]).startswith(b"%PDF")
        for result_id, expected in ((1, ("current", "amended")), (2, ("entered-in-error",) * 2)):
            reject(client, result_id).raise_for_status()
            assert clinic.finish().outboxes["ehr"].problems == {}
            assert [(each["status"], each["docStatus"]) for each in ehr.find("DocumentReference")] == [
                expected
            ]
