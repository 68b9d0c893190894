"""A PACS and EHRs that answer as real ones are documented to, and misbehave when a test says so."""

import copy
from contextlib import contextmanager

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from pydicom import dcmread, uid
from pynetdicom import ALL_TRANSFER_SYNTAXES, evt

from dicom_io.kinds import OCT_CLASSES, PHOTO_CLASSES, RESULT_CLASSES
from dicom_io.writing.rejection import listed_in
from node.demo.ehr import Ehr
from node.network.associations import new_entity, receive_to_disk, tune_socket
from node.server.http import serving
from tests.support.datasets import item
from tests.support.network import running

ABORT, STORE_AND_ABORT = "abort", "store, then abort"
CLASSES = (*OCT_CLASSES, *PHOTO_CLASSES, *RESULT_CLASSES, uid.CTImageStorage)


class StrictPacs:
    """It treats rejection notes as dcm4chee's StoreService.java does, and answers 0111 to what it has."""

    def __init__(self):
        self.stored, self.rejected, self.offered = {}, set(), []
        self.fault = lambda _instance: None  # gives a status, a status with a comment, or one of the aborts

    def visible(self, modality=None):
        standing = (each for key, each in list(self.stored.items()) if key not in self.rejected)
        return [each for each in standing if modality in (None, each.Modality)]

    def on_store(self, event):
        self.offered.append(instance := dcmread(event.dataset_path))
        fault = self.fault(instance)
        status = self._keep(instance) if fault in (None, STORE_AND_ABORT) else fault
        if fault in (ABORT, STORE_AND_ABORT):
            event.assoc.abort(block=False)
            return 0xA700
        return item(Status=status[0], ErrorComment=status[1]) if isinstance(status, tuple) else status

    def _keep(self, instance):
        is_note = instance.Modality == "KO"
        if instance.SOPInstanceUID in self.rejected:
            return 0xA771, "Subsequent occurrence of rejected Object"
        if instance.SOPInstanceUID in self.stored:
            return 0xA770 if is_note else 0x0111
        listed = set(listed_in(instance)) if is_note else set()
        if listed - set(self.stored):
            return 0xA772, "Failed to reject Instance - no such Instance."
        if listed & self.rejected:
            return 0xA774, "Failed to reject Instance - already rejected."
        self.rejected |= listed
        self.stored[instance.SOPInstanceUID] = instance
        return 0x0000


@contextmanager
def strict_pacs(clinic=None, declined=()):
    """It takes the place of the clinic's own."""
    pacs, entity = StrictPacs(), new_entity("PACS")
    receive_to_disk()
    for sop_class in set(CLASSES) - set(declined):
        entity.add_supported_context(sop_class, ALL_TRANSFER_SYNTAXES)
    with running(entity, {evt.EVT_CONN_OPEN: tune_socket, evt.EVT_C_STORE: pacs.on_store}) as pacs.port:
        if clinic:
            clinic.change_destination("pacs", port=pacs.port)
        yield pacs


class LaggingEhr(Ehr):
    """Its searches show what it held when it last caught up (hapi-fhir issues 1389 and 1929).

    Their first page is empty, with a link to the next (microsoft/fhir-server issue 388).
    """

    def __init__(self):
        super().__init__()
        self.indexed, self.requests = {}, []
        self.fault = lambda _method: None  # gives a status to refuse with, or "lose" for the answer

    def catch_up(self):
        self.indexed = copy.deepcopy(self.resources)

    async def _search(self, request: Request, resource_type: str, identifier: str, page: int = 1):
        if page == 1:
            link = {
                "relation": "next",
                "url": f"{request.url.replace(hostname='behind.proxy.invalid')}&page=2",
            }
            return {"resourceType": "Bundle", "type": "searchset", "link": [link]}
        known = self.resources if resource_type == "Patient" else self.indexed
        found = [known[each["id"]] for each in self.find(resource_type, identifier) if each["id"] in known]
        return {
            "resourceType": "Bundle",
            "type": "searchset",
            "entry": [{"resource": each} for each in found],
        }

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        self.requests.append((scope["method"], scope["path"]))
        if not (fault := self.fault(scope["method"])):
            return await self.app(scope, receive, send)
        if fault == "lose":
            await self.app(scope, receive, _unheard)
        outcome = {"resourceType": "OperationOutcome", "issue": [{"diagnostics": "Not now."}]}
        return await JSONResponse(outcome, 504 if fault == "lose" else fault)(scope, receive, send)


async def _unheard(_message):
    pass


class DocumentsEhr(Ehr):
    """As Oracle Health's R4 documentation has it: a search needs a patient, and identifiers are dropped."""

    def __init__(self):
        super().__init__()
        self.loses_answers, self.app = False, FastAPI()
        self.app.get("/fhir/Patient")(self._patients)
        self.app.get("/fhir/DocumentReference")(self._documents)
        self.app.get("/fhir/DocumentReference/{resource_id}")(self._read)
        self.app.post("/fhir/DocumentReference")(self._write)
        self.app.put("/fhir/DocumentReference/{resource_id}")(self._write)

    async def _patients(self, identifier: str):
        return await self._search("Patient", identifier)

    async def _documents(self, patient: str):
        found = [
            each
            for each in self.find("DocumentReference")
            if each["subject"]["reference"] == f"Patient/{patient}"
        ]
        return {
            "resourceType": "Bundle",
            "type": "searchset",
            "entry": [{"resource": each} for each in found],
        }

    async def _write(self, request: Request):
        document, old = await request.json(), self.resources.get(request.path_params.get("resource_id"))
        version = int(old["meta"]["versionId"]) if old else 0
        is_valid = "T" in document["context"]["period"]["end"] and (old or document["docStatus"] == "final")
        if not is_valid or (old and request.headers.get("If-Match") != f'W/"{version}"'):
            return Response(status_code=400)
        stored = self.add({key: each for key, each in document.items() if key != "identifier"}, version + 1)
        headers = {} if old else {"Location": f"{request.url}/{stored['id']}"}
        return Response(status_code=504 if self.loses_answers else 200 if old else 201, headers=headers)


@contextmanager
def in_place_of_the_ehr(clinic, ehr, **settings):
    """It knows the same patients."""
    ehr.resources, clinic.ehr = clinic.ehr.resources, ehr
    with serving(ehr if callable(ehr) else ehr.app, "127.0.0.1", 0) as port:
        clinic.change_destination("ehr", url=f"http://127.0.0.1:{port}/fhir", **settings)
        yield ehr
