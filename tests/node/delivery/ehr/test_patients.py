import pytest

from dicom_io.elements import assign
from dicom_io.header import Patient, read_header
from node.delivery.ehr.client import DeliveryError
from node.delivery.ehr.patients import find_patient
from node.demo.tour import demo_patient
from tests.support.bundles import EHR
from tests.support.datasets import not_ours


def find(client, destination=EHR, **attributes):
    return find_patient(client, destination, [read_header(assign(not_ours(), **attributes))])


@pytest.mark.parametrize(
    ("in_image", "in_ehr"),
    [
        ({}, {}),
        ({"PatientBirthDate": ""}, {}),
        ({"PatientName": ""}, {}),
        ({"PatientName": "SIMULATED^PATIENT^MIDDLE^DR"}, {}),
        ({"PatientName": "Simuláted Patient"}, {"birthDate": "1980"}),
        ({"PatientName": "Simulated"}, {}),
        ({"PatientName": "Other^Spelling=Simulated^Patient"}, {}),
        ({}, {"name": [{"family": "Married", "given": ["Patient"]}, {"text": "Patient Simulated"}]}),
    ],
)
def test_birth_date_or_name_confirms_the_patient(ehr, client, in_image, in_ehr):
    known = ehr.add(demo_patient() | in_ehr)
    assert find(client, **in_image) == f"Patient/{known['id']}"


@pytest.mark.parametrize(
    ("in_image", "in_ehr", "words"),
    [
        ({"PatientID": ""}, {}, "no patient id"),
        ({"PatientID": "UNKNOWN"}, {}, "no patients"),
        ({"PatientID": "SIM-0001,x&_id=1"}, {}, "no patients"),
        ({"IssuerOfPatientID": "NORTH"}, {}, "the issuer 'NORTH'"),
        ({"PatientBirthDate": "19800102"}, {}, "another birth date"),
        ({"PatientName": "Simulated^Sibling"}, {}, "another name"),
        ({"PatientName": "", "PatientBirthDate": ""}, {}, "Neither"),
        ({"PatientName": "Simulated", "PatientBirthDate": ""}, {}, "Neither"),
        ({"PatientName": ""}, {"birthDate": "1980"}, "Neither"),
        ({}, {"link": [{"type": "replaced-by"}]}, "merged"),
        ({}, {"active": False}, "inactive"),
    ],
)
def test_anything_less_is_held(ehr, client, in_image, in_ehr, words):
    ehr.add(demo_patient() | in_ehr)
    with pytest.raises(DeliveryError, match=words) as raised:
        find(client, **in_image)
    assert not raised.value.failure.passing


def test_two_matches_are_held(ehr, client):
    ehr.add(demo_patient())
    ehr.add(demo_patient())
    with pytest.raises(DeliveryError, match="2 patients"):
        find(client)


def test_an_issuer_picks_its_own_identifier_system(ehr, client):
    ehr.add(demo_patient())
    north = ehr.add(demo_patient() | {"identifier": [{"system": "urn:north", "value": "SIM-0001"}]})
    destination = EHR.model_copy(update={"issuers": {"NORTH": "urn:north"}})
    assert find(client, destination, IssuerOfPatientID="NORTH") == f"Patient/{north['id']}"


def test_a_server_that_ignores_the_search_is_not_believed(ehr, client, monkeypatch):
    ehr.add(demo_patient())
    monkeypatch.setattr(ehr, "find", lambda *_: list(ehr.resources.values()))
    with pytest.raises(DeliveryError, match="does not search"):
        find(client, PatientID="OTHER")


def test_another_id_is_tried_only_if_the_ehr_has_nobody_under_the_images_own(ehr, client):
    headers, ids = [read_header(not_ours())], [Patient("", "OLD-9")]
    old = demo_patient()
    old["identifier"][0]["value"] = "OLD-9"
    known = ehr.add(old)
    assert find_patient(client, EHR, headers, ids) == f"Patient/{known['id']}"
    ehr.add(demo_patient() | {"birthDate": "1999-09-09"})
    with pytest.raises(DeliveryError, match="another birth date"):
        find_patient(client, EHR, headers, ids)
