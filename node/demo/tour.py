"""The demo, step by step. What it prints is read back from the PACS and the EHR."""

import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from pydicom import dcmread

from node.config.site_file import Config, load_config
from node.delivery.dicom import push_to_node
from node.demo.ehr import Ehr
from node.demo.pacs import AE_TITLE, running_pacs
from node.demo.samples import SUBJECT, Sample, write_photo, write_volume
from node.results.fhir.terminology import Json
from node.server.http import serving
from node.server.running import running_node
from node.store.database import Database
from node.store.overview import read_overview

_PATIENT_ID_SYSTEM = "urn:example:mrn"
_PATIENCE_SECONDS = 300
_SITE_FILE = """\
quiet_seconds = 1
dicom.port = {dicom_port}
web.port = {web_port}
sources = [{{ ae_title = "SCANNER" }}]

[[destinations]]
name = "pacs"
kind = "dicom"
ae_title = "{pacs_title}"
host = "127.0.0.1"
port = {pacs_port}

[[destinations]]
name = "ehr"
kind = "fhir"
url = "http://127.0.0.1:{ehr_port}/fhir"
patient_id_system = "{system}"
release = "{release}"
"""


class DemoError(Exception):
    pass


def tour(folder: Path, say: Callable[[str], None]) -> None:
    with running_peers(folder) as (ehr, pacs_port, ehr_port):
        config = load_config(write_site_file(folder, pacs_port, ehr_port))
        with running_node(config) as store:
            say(
                f"The node listens on port {config.dicom.port}, "
                f"a PACS on {pacs_port} and an EHR on {ehr_port}."
            )
            say("Simulating an OCT volume (250 B-scans of 1024×250) and three fluorescence photos...")
            volume = write_volume(folder / "sent" / "oct.dcm", seed=1)
            photos = [
                write_photo(folder / "sent" / f"photo-{seed}.dcm", seed, coverage_percent=percent)
                for seed, percent in enumerate((3, 20, 55), start=1)
            ]
            say("Pushing them over DICOM...")
            push([volume, *photos], config)
            wait_until_idle(store.database, config)
            say(_describe_pacs(folder / "pacs"))
            say(_describe_ehr(ehr, volume, photos))
            say("\n".join(["\nPictures:", *(f"  {path}" for path in _save_pictures(folder))]))


@contextmanager
def running_peers(folder: Path) -> Iterator[tuple[Ehr, int, int]]:
    """Gives the EHR, which knows the simulated patient, then the PACS's port and its own."""
    ehr = Ehr()
    ehr.add(demo_patient())
    with running_pacs(folder / "pacs") as pacs_port, serving(ehr.app, "127.0.0.1", 0) as ehr_port:
        yield ehr, pacs_port, ehr_port


def push(samples: Sequence[Sample], config: Config) -> None:
    if failures := push_to_node([sample.path for sample in samples], config):
        raise DemoError(" ".join(failure.reason for failure in failures.values()))


def demo_patient() -> Json:
    family, given = SUBJECT.name.split("^")
    return {
        "resourceType": "Patient",
        "identifier": [{"system": _PATIENT_ID_SYSTEM, "value": SUBJECT.id}],
        "name": [{"family": family, "given": [given]}],
        "birthDate": str(SUBJECT.birth_date),
    }


def write_site_file(
    folder: Path, pacs_port: int, ehr_port: int, *, release: str = "preliminary", tables: str = ""
) -> Path:
    with socket.create_server(("127.0.0.1", 0)) as dicom, socket.create_server(("127.0.0.1", 0)) as web:
        ports = {"dicom_port": dicom.getsockname()[1], "web_port": web.getsockname()[1]}
    path = folder / "gumline.toml"
    text = _SITE_FILE.format(
        pacs_title=AE_TITLE,
        pacs_port=pacs_port,
        ehr_port=ehr_port,
        system=_PATIENT_ID_SYSTEM,
        release=release,
        **ports,
    )
    path.write_text(text + tables, encoding="utf-8")
    return path


def wait_until_idle(database: Database, config: Config, *, refusals: int = 0) -> None:
    """More results without a number than `refusals` are a failure."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with database.reading() as session:
            overview = read_overview(session, config)
        if overview.is_idle:
            unmeasured = [each.reason for each in overview.latest_unmeasured]
            problems = unmeasured if len(unmeasured) > refusals else []
            problems += [reason for outbox in overview.outboxes.values() for reason in outbox.problems]
            if problems:
                raise DemoError(" ".join(problems))
            return
        time.sleep(0.1)
    raise DemoError(f"The results did not arrive within {_PATIENCE_SECONDS} seconds.")


def _describe_pacs(folder: Path) -> str:
    instances = [dcmread(path, stop_before_pixels=True) for path in sorted(folder.iterdir())]
    series = Counter((each.Modality, each.get("SeriesDescription", "The original")) for each in instances)
    lines = (f"  {count} × {modality:<3}  {description}" for (modality, description), count in series.items())
    return "\n".join(["\nThe PACS holds:", *lines])


def _describe_ehr(ehr: Ehr, volume: Sample, photos: Sequence[Sample]) -> str:
    observations = ehr.find("Observation")
    headlines: dict[str, Json] = {}  # each result's first Observation, in the order that the images were sent
    for observation in observations:
        headlines.setdefault(observation["identifier"][1]["value"], observation)
    lines = [
        f"  {each['code']['text']}: {each['valueQuantity']['value']} {each['valueQuantity']['unit']}"
        f" (simulated: {sample.truth})"
        for each, sample in zip(headlines.values(), (volume, *photos), strict=True)
    ]
    return "\n".join([f"\nThe EHR holds {len(observations)} Observations, among them:", *lines])


def _save_pictures(folder: Path) -> list[Path]:
    pictures = folder / "pictures"
    pictures.mkdir()
    for path in (folder / "pacs").iterdir():
        instance = dcmread(path, defer_size="1 MB")
        if "EncapsulatedDocument" in instance:
            (pictures / "visit.pdf").write_bytes(instance.EncapsulatedDocument)
        elif "summaries" in (words := instance.get("SeriesDescription", "").split()):
            Image.fromarray(instance.pixel_array).save(pictures / f"{words[1]}-{instance.InstanceNumber}.png")
    return sorted(pictures.iterdir())
