"""A node between Orthanc and a FHIR server that knows the simulated patient."""

from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from node.demo.tour import demo_patient, write_site_file
from tests.interop import peers
from tests.support.processes import Node
from tests.support.reports import resources_in


@dataclass
class Chart:
    ehr_url: str
    patient_id: str

    def observations(self, *, of_patient_only=False):
        subject = {"subject": f"Patient/{self.patient_id}"} if of_patient_only else {}
        return resources_in(httpx.get(f"{self.ehr_url}/Observation", params=subject | {"_count": 500}).json())


@contextmanager
def node_between_peers(folder, **site_options):
    """Gives the node, which is not started yet, then the PACS and the patient's chart in the EHR."""
    with peers.orthanc(folder / "orthanc") as pacs, peers.sekmet(folder / "ehr") as ehr_url:
        patient = httpx.post(f"{ehr_url}/Patient", json=demo_patient()).raise_for_status().json()
        site_file = write_site_file(folder, pacs.dicom_port, httpx.URL(ehr_url).port, **site_options)
        yield Node(site_file), pacs, Chart(ehr_url, patient["id"])
