"""A PACS and an EHR that can fail, stay quick with thousands of results, and keep what a check needs."""

import hashlib
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, replace
from io import BytesIO

from fastapi.responses import JSONResponse
from pydicom import dcmread
from pynetdicom import ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

from dicom_io.instances.wrapping import wrap
from node.demo.ehr import Ehr
from node.demo.samples import SUBJECT
from node.demo.tour import demo_patient, write_site_file
from node.network.associations import new_entity, receive_to_disk, tune_socket
from node.server.http import serving
from tests.support.datasets import simulated_photo, simulated_scan
from tests.support.reports import report_values

UP, DOWN, FORGETS_TO_ANSWER = "up", "down", "stores, then fails"
SMALLEST_MEASURABLE_PX = (256, 144)


class Progress:
    """Counts what is acknowledged or stored anywhere."""

    def __init__(self):
        self.count, self._changed = 0, threading.Condition()

    def step(self):
        with self._changed:
            self.count += 1
            self._changed.notify_all()

    def wait_until(self, count, seconds):
        with self._changed:
            return self._changed.wait_for(lambda: self.count >= count, seconds)


@dataclass(frozen=True)
class Held:
    sop_uid: str
    digest: str
    patient_id: str
    description: str
    values: tuple


def summarise(path):
    content = path.read_bytes()
    instance = dcmread(BytesIO(content), stop_before_pixels=True)
    after_meta = 144 + instance.file_meta.FileMetaInformationGroupLength
    return Held(
        instance.SOPInstanceUID,
        hashlib.sha256(content[after_meta:]).hexdigest(),
        instance.PatientID,
        instance.get("SeriesDescription", ""),
        tuple(report_values(instance)) if instance.Modality == "SR" else (),
    )


class RoughPacs:
    def __init__(self, progress):
        self.mood, self.failures, self.stores, self._progress = UP, 0, 0, progress
        self.held = set()  # the same UID with the same bytes is one instance, as in any PACS

    def store(self, event):
        mood = self.mood
        if mood != DOWN:
            self.held.add(summarise(event.dataset_path))
            self.stores += 1
            self._progress.step()
        self.failures += mood != UP
        if mood == FORGETS_TO_ANSWER:
            event.assoc.abort(block=False)
        return 0x0000 if mood == UP else 0xA700


class RoughEhr(Ehr):
    def __init__(self, progress):
        super().__init__()
        self.mood, self.failures, self._progress = UP, 0, progress
        self.reports, self._by_identifier = 0, defaultdict(dict)

    def add(self, resource, version=1):
        stored = super().add(resource, version)
        for each in stored["identifier"]:
            key = stored["resourceType"], f"{each['system']}|{each['value']}"
            self._by_identifier[key][stored["id"]] = stored
        self.reports += stored["resourceType"] == "DiagnosticReport"
        self._progress.step()
        return stored

    def find(self, resource_type, identifier=None):
        if identifier is None:
            return super().find(resource_type)
        return list(self._by_identifier[resource_type, identifier].values())

    async def __call__(self, scope, receive, send):
        mood = self.mood
        if scope["type"] != "http" or mood == UP or (mood == FORGETS_TO_ANSWER and scope["method"] == "GET"):
            return await self.app(scope, receive, send)
        if mood == FORGETS_TO_ANSWER:
            await self.app(scope, receive, _unheard)
        self.failures += 1
        return await JSONResponse({"resourceType": "OperationOutcome"}, 503)(scope, receive, send)


async def _unheard(_message):
    pass


@contextmanager
def rough_peers(folder, progress):
    """Gives the PACS, the EHR, and a site file that names both."""
    pacs, ehr, entity = RoughPacs(progress), RoughEhr(progress), new_entity("PACS")
    receive_to_disk()
    for context in AllStoragePresentationContexts:
        entity.add_supported_context(context.abstract_syntax, ALL_TRANSFER_SYNTAXES)
    handlers = [(evt.EVT_CONN_OPEN, tune_socket), (evt.EVT_C_STORE, pacs.store)]
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    try:
        with serving(ehr, "127.0.0.1", 0) as ehr_port:
            yield pacs, ehr, write_site_file(folder, server.server_address[1], ehr_port)
    finally:
        entity.shutdown()


def new_study(ehr, number, size, *, with_volume=False):
    """The instances of a new patient, whom the EHR is told of. No two have the same pixels."""
    subject, patient = replace(SUBJECT, id=f"SIM-{number:05}"), demo_patient()
    ehr.add(patient | {"identifier": [patient["identifier"][0] | {"value": subject.id}]})
    instances = []
    for index in range(1, size + 1):
        if with_volume and index == size:
            volume = simulated_scan().volume
            image = replace(volume, samples=_stamped(volume.samples, number * size + index))
        else:
            photo = simulated_photo(1 + index % 4, SMALLEST_MEASURABLE_PX).photo
            image = replace(photo, rgb=_stamped(photo.rgb, number * size + index))
        instances.append(wrap(image, subject, instance_number=index))
    return instances


def _stamped(pixels, serial):
    stamped = pixels.copy()
    for bit in range(24):
        stamped.flat[bit] ^= serial >> bit & 1
    return stamped
