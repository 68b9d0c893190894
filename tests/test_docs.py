"""What the docs state, against the code."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from fhir.resources.R4B.codesystem import CodeSystem
from fhir.resources.R4B.observation import Observation
from pydantic import BaseModel
from pydicom import dcmread, uid

from dicom_io.kinds import OCT_CLASSES, PHOTO_CLASSES, RESULT_CLASSES
from dicom_io.reading.files import DECODERS
from node.config.profiles import Profile
from node.config.site_file import Config
from node.results.fhir.terminology import CODE_SYSTEM, REVISION_SYSTEM
from node.results.file_names import BUNDLE
from node.results.record import Stored
from node.results.revising import withdraw
from node.results.scan import process_scan
from node.results.visit import process_visit
from pipelines.teeth import Tooth
from tests.support.datasets import photo_dataset, save, scan_dataset

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def uid_table(heading):
    section = read("conformance.md").split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (.+?) \| (1\.2\.[\d.]+) \|(.*)", section, re.MULTILINE)
    assert all(uid.UID(value).name == name for name, value, _ in rows)
    return {value: rest for _, value, rest in rows}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    root = tmp_path_factory.mktemp("outputs")
    dog = {"species": "dog", "tooth": Tooth("Triadan", 104)}
    dyed = Profile(name="dyed", plaque={"disclosed": "yes"})
    inputs = [
        (scan_dataset(), dyed),
        (photo_dataset(1, **dog), dyed),
        (photo_dataset(2), Profile(name="plain")),
    ]
    scans = [
        Stored(
            process_scan([save(source, root / "source")], profile, root / str(index)).result,
            root / str(index),
        )
        for index, (source, profile) in enumerate(inputs)
    ]
    process_visit(scans, (), root / "visit")
    withdraw("It was retaken.", scans[-1], root / "withdrawn")
    return root


def test_the_conformance_statement(outputs):
    analysed = uid_table("Classes analysed")
    assert {value for value, use in analysed.items() if "OCT" in use} == set(OCT_CLASSES)
    assert {value for value, use in analysed.items() if "photo" in use} == set(PHOTO_CLASSES)
    assert set(uid_table("Syntaxes decoded")) == {*uid.UncompressedTransferSyntaxes, *DECODERS}
    created = [dcmread(path) for path in outputs.rglob("*.dcm")]
    assert set(uid_table("Classes created")) == {each.SOPClassUID for each in created} == set(RESULT_CLASSES)
    assert {(each.file_meta.TransferSyntaxUID, each.SpecificCharacterSet) for each in created} == {
        (uid.ExplicitVRLittleEndian, "ISO_IR 192")
    }


def test_the_code_system_has_every_code_that_is_sent(outputs):
    published = CodeSystem.model_validate_json(read("code-system.json"))
    displays = {concept.code: concept.display for concept in published.concept}
    codings = []
    json.loads(
        (outputs / "visit" / BUNDLE).read_bytes(), object_hook=lambda each: codings.append(each) or each
    )
    own = [coding for coding in codings if coding.get("system") == published.url]
    assert {"gumline-crest", "bqi", "bqi-dyed", "triadan-104"} <= {coding["code"] for coding in own}
    assert all(coding.get("display", displays[coding["code"]]) == displays[coding["code"]] for coding in own)


def test_the_fhir_example():
    example = Observation.model_validate_json(read("fhir.md").split("```json")[1].split("```")[0])
    assert (example.code.coding[0].system, example.identifier[1].system) == (CODE_SYSTEM, REVISION_SYSTEM)


def keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {
            key for name, field in annotation.model_fields.items() for key in (name, *keys(field.annotation))
        }
    return {key for each in get_args(annotation) for key in keys(each)}


def test_every_key_of_the_site_file_is_described():
    pages = "".join(map(read, ("configuration.md", "periodontal.md", "plaque.md")))
    described = set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", pages))))
    assert keys(Config) - described == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
