import copy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from node.delivery.ehr.client import DeliveryError
from node.delivery.ehr.writing import write_bundle
from tests.support.bundles import EHR, bundle, report_bundle
from tests.support.reports import observation_values

PATIENT = "Patient/1"
REVISIONS = {1: [3.1, 3.2, 3.3], 2: [4.1, None], 3: [5.1, 5.2, 5.3, 5.4]}


def live_values(ehr):
    live = [each for each in ehr.find("Observation") if each["status"] != "entered-in-error"]
    return [each.get("valueQuantity", {}).get("value") for each in live]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(st.lists(st.sampled_from(list(REVISIONS)), min_size=1, max_size=4))
def test_the_newest_revision_stands_in_any_order_of_delivery(ehr, client, numbers):
    ehr.resources.clear()
    for number in numbers:
        write_bundle(client, EHR, bundle(number, REVISIONS[number]), PATIENT)
    assert live_values(ehr) == REVISIONS[max(numbers)]
    assert len(ehr.find("Device")) == len(ehr.find("ImagingStudy")) == 1


def test_a_repeat_writes_nothing(ehr, client):
    write_bundle(client, EHR, report_bundle(1, [3.1]), PATIENT)
    before = copy.deepcopy(ehr.resources)
    write_bundle(client, EHR, report_bundle(1, [3.1]), PATIENT)
    assert ehr.resources == before


def test_references_are_the_servers_own(ehr, client):
    write_bundle(client, EHR, bundle(1, [3.1]), PATIENT)
    device, study, observation = ehr.resources.values()
    assert observation["device"] == {"reference": f"Device/{device['id']}"}
    assert observation["partOf"] == [{"reference": f"ImagingStudy/{study['id']}"}]
    assert observation["subject"] == study["subject"] == {"reference": PATIENT}


def test_a_subject_never_changes(ehr, client):
    write_bundle(client, EHR, bundle(1, [3.1]), PATIENT)
    with pytest.raises(DeliveryError, match="another patient"):
        write_bundle(client, EHR, bundle(2, [4.1]), "Patient/2")
    assert observation_values(ehr.find("Observation"))[0][2] == 3.1


def test_an_ehr_that_files_only_documents_gets_the_pdf(ehr, client):
    documents_only = EHR.model_copy(update={"omit": {"Device", "ImagingStudy", "Observation"}})
    write_bundle(client, documents_only, report_bundle(1, [3.1]), PATIENT)
    (report,) = ehr.resources.values()
    assert report["presentedForm"][0]["contentType"] == "application/pdf"
    assert not {"result", "imagingStudy"} & set(report)


def test_another_value_under_the_same_revision_is_not_called_sent(ehr, client):
    write_bundle(client, EHR, bundle(1, [3.1]), PATIENT)
    with pytest.raises(DeliveryError, match="another value"):
        write_bundle(client, EHR, bundle(1, [2.4]), PATIENT)
