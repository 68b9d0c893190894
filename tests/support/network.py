"""A node's two ports in the test's own process, certificates, and peers that speak byte by byte."""

import socket
import ssl
import struct
import tracemalloc
from contextlib import contextmanager

import trustme
from fastapi import FastAPI
from pydicom import uid
from pynetdicom import AE, build_context
from pynetdicom.dsutils import encode
from pynetdicom.pdu import A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import (
    A_ASSOCIATE,
    ImplementationClassUIDNotification,
    MaximumLengthNotification,
)
from pynetdicom.sop_class import Verification
from sqlalchemy import select

from node.config.site_file import Config
from node.receive import stow
from node.receive.commitment import Provider
from node.receive.dicom import Receiver
from node.server.http import serving
from node.store.commitment.archives import is_archived
from node.store.queue import Queue
from node.store.tables import Input
from tests.support.clinic import Clinic
from tests.support.datasets import item
from tests.support.processes import free_port

LOOPBACK = "127.0.0.1"
ACCEPT, DATA, ABORT = 0x02, 0x04, 0x07  # types of PDU
COMMAND, LAST = 0b01, 0b10  # a fragment's flags


def site_in(folder, *, dicom=(), **keys):
    listener = {"port": free_port(), **dict(dicom)}
    return Config(
        **{"data_dir": folder / "data", "dicom": listener, "sources": [{"ae_title": "SCANNER"}], **keys}
    )


def pacs_at(port, **keys):
    return {"name": "pacs", "kind": "dicom", "ae_title": "PACS", "host": LOOPBACK, "port": port, **keys}


@contextmanager
def lone_clinic(folder, **keys):
    """Without the peers of `open_clinic`."""
    folder.mkdir(exist_ok=True)
    clinic = Clinic(folder, None, site_in(folder, **keys))
    yield clinic
    clinic.database.close()


@contextmanager
def receiving(clinic, *, runs_jobs=True):
    """Only one clinic in a process can run jobs."""
    provider = Provider(clinic.store)
    with (
        clinic.running_jobs(*[Queue.SOURCES] * runs_jobs, ANSWER_SOURCE=provider.answer),
        Receiver(clinic.store, clinic.transfers, provider).listening(),
    ):
        yield
        provider.stop()


@contextmanager
def receiving_by_web(clinic, tls=None):
    """Gives the base URL."""
    app = FastAPI()
    app.include_router(stow.router(clinic.store, clinic.transfers))
    with serving(app, LOOPBACK, 0, tls) as port:
        yield f"{'https' if tls else 'http'}://{LOOPBACK}:{port}/dicom-web"


@contextmanager
def running(entity, handlers, port=0, **options):
    """Gives the port of a pynetdicom peer."""
    server = entity.start_server(
        (LOOPBACK, port), block=False, evt_handlers=list(handlers.items()), **options
    )
    try:
        yield server.server_address[1]
    finally:
        for association in server.active_associations:
            association.join(1)
        entity.shutdown()


def archived(clinic):
    with clinic.database.reading() as session:
        return session.scalars(select(Input.id).where(is_archived(clinic.config)).order_by(Input.id)).all()


def pad(path, count):
    with path.open("ab") as file:
        file.write(struct.pack("<HH2sxxL", 0xFFFC, 0xFFFC, b"OB", count))
        file.truncate(file.tell() + count)
    return path


def peak_bytes(work):
    """Of all threads."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def secret(folder, name, value):
    (folder / name).write_text(value)
    (folder / name).chmod(0o600)
    return {"file": folder / name}


class Authority:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self._folder, self._ca, self.file = folder, trustme.CA(), folder / "ca.pem"
        self._ca.cert_pem.write_to_path(self.file)

    def issue(self, name, host=LOOPBACK, **options):
        """As the site file names a certificate."""
        files = {"certificate_file": self._folder / f"{name}.pem", "key_file": self._folder / f"{name}.key"}
        issued = self._ca.issue_cert(host, common_name=name, **options)
        issued.cert_chain_pems[0].write_to_path(files["certificate_file"])
        issued.private_key_pem.write_to_path(files["key_file"])
        return files

    def client(self, own=None):
        context = ssl.create_default_context(cafile=self.file)
        if own:
            context.load_cert_chain(own["certificate_file"], own["key_file"])
        return context


def echoes(clinic, calling="SCANNER", tls=None):
    association = AE(calling).associate(
        LOOPBACK,
        clinic.config.dicom.port,
        [build_context(Verification)],
        "GUMLINE",
        tls_args=tls and (tls, LOOPBACK),
    )
    has_answered = association.is_established and association.send_c_echo().get("Status") == 0
    association.release()
    return has_answered


def pdu(kind, body):
    return struct.pack(">BxL", kind, len(body)) + body


def fragment(flags, data):
    return pdu(DATA, struct.pack(">LBB", len(data) + 2, 1, flags) + data)


def store_command(sop_uid="1.2.3"):
    command = item(
        AffectedSOPClassUID=uid.CTImageStorage,
        CommandField=1,
        MessageID=1,
        Priority=0,
        CommandDataSetType=1,
        AffectedSOPInstanceUID=sop_uid,
    )
    return fragment(COMMAND | LAST, encode(command, True, True))


def read_pdu(connection):
    """Its type and body; None and nothing once the node has hung up."""
    try:
        header = connection.recv(6, socket.MSG_WAITALL)
    except ConnectionResetError:
        header = b""
    if not header:
        return None, b""
    kind, length = struct.unpack(">BxL", header)
    body = b""
    while len(body) < length:
        body += connection.recv(length - len(body))
    return kind, body


def connect(port):
    return socket.create_connection((LOOPBACK, port), timeout=30)


def request_association(port):
    """A socket that has asked, as SCANNER, to send CT images."""
    request, context = A_ASSOCIATE(), build_context(uid.CTImageStorage, uid.ExplicitVRLittleEndian)
    context.context_id = 1
    request.application_context_name = "1.2.840.10008.3.1.1.1"
    request.calling_ae_title, request.called_ae_title = "SCANNER", "GUMLINE"
    request.presentation_context_definition_list = [context]
    length, implementation = MaximumLengthNotification(), ImplementationClassUIDNotification()
    implementation.implementation_class_uid = "1.2.3"
    request.user_information = [length, implementation]
    connection = connect(port)
    connection.sendall(A_ASSOCIATE_RQ(request).encode())
    return connection


def raw_association(port):
    connection = request_association(port)
    assert read_pdu(connection)[0] == ACCEPT
    return connection
