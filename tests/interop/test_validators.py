"""Every kind of output, through validators that share no code with Gumline."""

import json
import re
import subprocess
from datetime import datetime

import pytest
from pydicom import dcmread, uid

from dicom_io.elements import assign
from dicom_io.writing.outputs import Signature
from node.config.profiles import DEFAULT_PROFILE
from node.results import revising
from node.results.editing_state import find_state
from node.results.file_names import BUNDLE
from node.results.record import Corrections, Stored
from node.results.scan import process_scan
from node.results.visit import process_visit
from node.review import editors
from node.review.values import values_digest
from pipelines.teeth import Tooth
from tests.interop.peers import PEERS
from tests.support import datasets as forms
from tests.support.datasets import photo_dataset, save, scan_dataset

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder for each study, with a folder for each revision of each result."""
    root = tmp_path_factory.mktemp("outputs")

    def scan(study, name, sources, previous=None):
        (folder := root / study / name).mkdir(parents=True)
        paths = [
            save(source, root / f"{study}-{name}-{index}.source") for index, source in enumerate(sources)
        ]
        return Stored(process_scan(paths, DEFAULT_PROFILE, folder, previous).result, folder)

    def visit(study, name, scans, previous=None):
        return Stored(process_visit(scans, (), root / study / name, previous), root / study / name)

    tooth = Tooth("FDI", 11)
    series = forms.as_series(
        assign(scan_dataset(), SOPInstanceUID="1.2.1", SeriesInstanceUID="1.2.2"),
        uid.OphthalmicTomographyImageStorage,
    )
    first = scan("person", "series-1", series[:8])
    second = scan("person", "series-2", series, first)
    scans = [
        scan("person", "series-3-refused", series[:3] + series[5:], second),
        scan("person", "volume", [scan_dataset(tooth=tooth)]),
        scan("person", "ophthalmic", [forms.as_ophthalmic(scan_dataset())]),
        scan("person", "photo", [photo_dataset(tooth=tooth)]),
    ]
    early = visit("person", "visit-1", scans)
    odd = scan("person", "odd-size", [photo_dataset(2, (481, 271))])
    late = visit("person", "visit-2", [*scans, odd], early)

    def review(name, decide, *arguments, previous):
        return Stored(decide(*arguments, previous, root / "person" / name), root / "person" / name)

    signature = Signature("Prüf Klinikerin", "Test Clinic", datetime.now().astimezone())
    naming = Corrections(Tooth("FDI", 21), edits={"divergence_threshold": 5})
    paths, digest = (root / "person-photo-0.source",), values_digest(scans[3].record.measurements)
    state = find_state(scans[3])
    original = editors.Editable(
        paths, "plaque", DEFAULT_PROFILE, None, None, state, "", Corrections(), digest, False
    )
    reviewed = [
        review("volume-signed", revising.sign, signature, previous=scans[1]),
        review(
            "photo-signed",
            editors.correct,
            original,
            naming,
            scans[3].record.revision.following(signatures=(signature,)),
            previous=scans[3],
        ),
        review("photo-withdrawn", revising.withdraw, "It was retaken.", previous=odd),
    ]
    signed = visit("person", "visit-signed", reviewed, late)
    withdrawn = review("volume-withdrawn", revising.withdraw, "The image is too poor.", previous=reviewed[0])
    visit("person", "visit-withdrawn", [withdrawn, reviewed[2]], signed)

    dog = photo_dataset(id="D1", species="dog", tooth=Tooth("Triadan", 104))
    assign(
        dog,
        IssuerOfPatientID="NORTH",
        PatientName="Ünï^코드",
        TimezoneOffsetFromUTC="+0900",
        StudyTime="101010",
    )
    assign(
        dog,
        LossyImageCompression="01",
        LossyImageCompressionRatio=10,
        LossyImageCompressionMethod="ISO_10918_1",
    )
    visit("dog", "visit", [scan("dog", "photo", [dog])])
    visit(
        "unidentified",
        "visit",
        [scan("unidentified", "photo", [photo_dataset(id="", name="", birth_date=None, taken_on=None)])],
    )
    return root


def run(*command, **options):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", **options
    )
    return done.returncode, done.stdout.splitlines()


def errors(lines):
    return [line for line in lines if line.startswith(("Error", "E:", "F:")) or " - Error - " in line]


def test_dciodvfy_and_dcentvfy(made):
    paths = sorted(made.rglob("*.dcm"))
    kinds = {
        (each.Modality, each.get("SegmentationType"), "PixelSpacing" in each) for each in map(dcmread, paths)
    }
    assert len(kinds) == 7  # two kinds of SEG, key images, summaries, SR, PDF and rejection notes
    assert {str(path): found for path in paths if (found := errors(run("dciodvfy", path)[1]))} == {}
    for study in (each for each in made.iterdir() if each.is_dir()):
        distinct = {
            path.read_bytes(): path for path in study.rglob("*.dcm")
        }  # a signed revision repeats some
        assert errors(run("dcentvfy", *distinct.values())[1]) == []


def test_dsrdump(made):
    for path in made.rglob("report.dcm"):
        status, lines = run("dsrdump", path)
        assert (status, errors(lines)) == (0, [])
        assert any("Imaging Measurement Report" in line for line in lines)


@pytest.mark.parametrize(
    "report",
    ["person/volume-signed", "person/volume-withdrawn", "person/series-2", "person/visit-2", "dog/visit"],
)
def test_pixelmed(made, report):
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprOp", "ExprGrp", "TotalOp")]
    validator = ("-cp", "/usr/share/java/pixelmed.jar", "com.pixelmed.validate.DicomSRValidator")
    status, lines = run("java", *limits, *validator, made / report / "report.dcm")
    assert (status, errors(lines)) == (0, [])
    assert any("Found Root Template TID_1500" in line for line in lines)


def test_every_bundle_is_valid_r4(made, tmp_path):
    wanted = (
        "Bundle Observation DiagnosticReport ImagingStudy Device Resource DomainResource observation-status "
    )
    wanted += "diagnostic-report-status imagingstudy-status device-nametype bundle-type"
    (tmp_path / "definitions").mkdir()
    for name in ("profiles-types", "profiles-resources", "valuesets"):
        published = json.loads(
            (PEERS / f"node_modules/@medplum/definitions/dist/fhir/r4/{name}.json").read_text()
        )
        for each in (entry["resource"] for entry in published["entry"]):
            if name == "profiles-types" or each["id"] in wanted.split():
                (tmp_path / "definitions" / f"{each['resourceType']}-{each['id']}.json").write_text(
                    json.dumps(each)
                )
    (tmp_path / "check.json").write_text('{"localPackagePaths": ["definitions"]}')

    def check(path):
        return run(PEERS / "python/bin/pyfhircheck", "bundle", path, "-c", "check.json", cwd=tmp_path)

    kinds = (
        "person/volume",
        "person/series-3-refused",
        "person/photo",
        "person/visit-2",
        "person/visit-signed",
        "person/visit-withdrawn",
        "person/volume-withdrawn",
        "dog/visit",
        "unidentified/visit",
    )
    for path in (made / kind / BUNDLE for kind in kinds):
        status, lines = check(path)
        assert status == 0, "\n".join(lines)
        urls = {entry["fullUrl"] for entry in json.loads(path.read_text())["entry"]}
        assert set(re.findall(r'"reference": "(.*?)"', path.read_text())) <= urls  # no validator checks this

    (tmp_path / "faulty.json").write_text(path.read_text().replace('"preliminary"', '"done"'))
    assert check(tmp_path / "faulty.json")[0] == 1
