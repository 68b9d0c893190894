from contextlib import closing

import pytest

from node.config.site_file import SmartClient
from node.delivery.ehr.auth import credentials
from node.delivery.ehr.client import DeliveryError, FhirClient
from node.delivery.ehr.patients import find_patient
from node.delivery.ehr.writing import write_bundle
from node.demo.tour import demo_patient
from tests.interop import peers
from tests.support import bundles
from tests.support.reports import resources_in

pytestmark = pytest.mark.interop


@pytest.fixture(params=["sekmet with SMART", "medplum"])
def ehr(request, tmp_path, transactions):
    scope = (
        "system/*.cruds" if transactions else None
    )  # sekmet judges a transaction whole, not by its entries
    smart = SmartClient(client_id="node", private_key_file=tmp_path / "key.pem", key_id="1", scope=scope)
    is_medplum = request.param == "medplum"
    with peers.medplum(tmp_path) if is_medplum else peers.sekmet(tmp_path, smart=True) as url:
        destination = bundles.EHR.model_copy(update={"url": url, "smart": None if is_medplum else smart})
        # The node's own scope does not let it register a patient.
        registrar = smart.model_copy(update={"scope": "system/Patient.c"})
        desk = destination.model_copy(update={"smart": None if is_medplum else registrar})
        with closing(FhirClient(url, credentials(desk))) as client:
            client.request("POST", "Patient", demo_patient())
        with closing(FhirClient(url, credentials(destination))) as client:
            yield destination, client


@pytest.mark.parametrize("transactions", [False, True])
def test_a_first_delivery_a_repeat_a_correction_and_a_stale_retry(ehr, transactions):
    destination, client = ehr[0].model_copy(update={"transactions": transactions}), ehr[1]
    first, corrected = [3.1, 3.2, 3.3, 3.4, 3.5, 3.6, 3.7, 3.8], [4.1, None, 4.3]

    def deliver(number, values):
        patient = find_patient(client, destination, [bundles.record(number, values).header])
        for bundle in (bundles.bundle(number, values), bundles.report_bundle(number, values)):
            write_bundle(client, destination, bundle, patient)
        kinds = ("Observation", "DiagnosticReport", "Device", "ImagingStudy")
        return patient, {kind: resources_in(client.request("GET", f"{kind}?_count=100")) for kind in kinds}

    patient, delivered = deliver(1, first)
    assert sorted(each["valueQuantity"]["value"] for each in delivered["Observation"]) == first
    assert deliver(1, first) == (patient, delivered)

    _, filed = deliver(2, corrected)
    assert deliver(1, first) == (patient, filed)
    (report,), (device,), (study,) = filed["DiagnosticReport"], filed["Device"], filed["ImagingStudy"]
    by_reference = {f"Observation/{each['id']}": each for each in filed["Observation"]}
    current = [by_reference.pop(each["reference"]) for each in report["result"]]
    assert [each.get("valueQuantity", {}).get("value") for each in current] == corrected
    assert [each["status"] for each in by_reference.values()] == ["entered-in-error"] * 5
    for observation in filed["Observation"]:
        assert observation["subject"]["reference"] == patient
        assert observation["device"]["reference"] == f"Device/{device['id']}"
        assert observation["partOf"][0]["reference"] == f"ImagingStudy/{study['id']}"

    with pytest.raises(DeliveryError, match="answered 412") as raised:
        client.request("PUT", f"Observation/{current[0]['id']}", current[0], {"If-Match": 'W/"999"'})
    assert raised.value.failure.passing
