"""Real peers. `install-peers` puts them in place; a missing one fails the test that needs it."""

import json
import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydicom import dcmread

from tests.support.processes import free_port, server

PEERS = Path(__file__).parents[2] / ".peers"
FAST_SOCKETS = os.environ | {"TCP_NODELAY": "1"}


def dcmtk(program, *arguments):
    """By its full path: pynetdicom installs programs with the same names."""
    return subprocess.run([f"/usr/bin/{program}", *map(str, arguments)], env=FAST_SOCKETS, check=True)


def storescu(port, *paths, called="GUMLINE"):
    dcmtk(
        "storescu",
        "--required",
        "--max-send-pdu",
        131072,
        "-aet",
        "SCANNER",
        "-aec",
        called,
        "127.0.0.1",
        port,
        *paths,
    )


@dataclass
class Orthanc:
    dicom_port: int
    url: str

    def instances(self):
        with httpx.Client(base_url=self.url) as client:
            return [
                dcmread(BytesIO(client.get(f"/instances/{each}/file").content))
                for each in client.get("/instances").json()
            ]

    def post(self, path, **body):
        return httpx.post(f"{self.url}{path}", json=body, timeout=60).raise_for_status().json()

    def add(self, path):
        """Gives Orthanc's id for the instance."""
        return httpx.post(f"{self.url}/instances", content=path.read_bytes()).raise_for_status().json()["ID"]

    def count(self):
        return httpx.get(f"{self.url}/statistics").json()["CountInstances"]


@contextmanager
def orthanc(folder, **more_settings):
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "Orthanc listens on every interface: run this under tests/interop/isolated."
    folder.mkdir(exist_ok=True)
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "DicomAet": "PACS",
        "DicomPort": free_port(),
        "HttpPort": free_port(),
        "Plugins": ["/usr/share/orthanc/plugins/libOrthancDicomWeb.so"],
        **more_settings,
    }
    (folder / "orthanc.json").write_text(json.dumps(settings, default=str))
    url = f"http://127.0.0.1:{settings['HttpPort']}"
    with server(
        ["/usr/sbin/Orthanc", folder / "orthanc.json"], f"{url}/system", folder / "log", env=FAST_SOCKETS
    ):
        yield Orthanc(settings["DicomPort"], url)


@contextmanager
def sekmet(folder, *, smart=False):
    """Gives the base URL. With `smart`, the client is "node" and its key is key.pem in `folder`."""
    folder.mkdir(exist_ok=True)
    port, key = free_port(), rsa.generate_private_key(65537, 2048)
    pem, url = serialization.Encoding.PEM, f"http://127.0.0.1:{port}/fhir"
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / "key.pub").write_bytes(
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    settings = {"host": "127.0.0.1", "port": port, "base_url": url, "simulator": {"enabled": False}}
    if smart:
        settings["server_auth"] = {
            "types": ["smart"],
            "smart_clients": [{"client_id": "node", "public_key_path": "key.pub"}],
        }
    (folder / "sekmet.yaml").write_text(json.dumps(settings))
    command = [PEERS / "python/bin/sekmet", "serve", "--config", "sekmet.yaml"]
    with server(command, f"{url}/metadata", folder / "log", cwd=folder):
        yield url


@contextmanager
def medplum(folder):
    folder.mkdir(exist_ok=True)
    url = f"http://127.0.0.1:{(port := free_port())}/fhir"
    command = ["node", Path(__file__).with_name("medplum.cjs"), str(port)]
    with server(
        command, f"{url}/Patient", folder / "log", env=os.environ | {"NODE_PATH": str(PEERS / "node_modules")}
    ):
        yield url
