"""Through `analyze`, because its files are the outputs that users get."""

import csv
import json
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pypdf import PdfReader

from dicom_io.elements import assign
from pipelines.teeth import Tooth
from tests.support import datasets as forms
from tests.support.datasets import photo_dataset, save, scan_dataset
from tests.support.reports import content_items, observation_values, report_values, resources_in


def outputs(tmp_path, entry, modality=None):
    datasets = [dcmread(tmp_path / "out" / name) for name in entry["files"]["dicom"]]
    return [each for each in datasets if modality in (None, each.Modality)]


def resources(tmp_path, entry):
    return resources_in(json.loads((tmp_path / "out" / entry["files"]["fhir"]).read_text()))


@pytest.mark.parametrize("make", [scan_dataset, photo_dataset])
def test_report_bundle_and_table_hold_the_same_values(tmp_path, analyze, make):
    (entry,) = analyze(save(make(tooth=Tooth("FDI", 23)), tmp_path / "a.dcm"))
    (report,) = outputs(tmp_path, entry, "SR")
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as file:
        rows = sorted(
            (row["measure"], row["region"], float(row["value"]), row["unit"])
            for row in csv.DictReader(file)
            if row["value"]
        )
    assert len(rows) > 4
    caveat = entry["caveats"][0]
    assert caveat in (tmp_path / "out" / "results.csv").read_text(encoding="utf-8-sig")
    assert caveat in outputs(tmp_path, entry, "SEG")[0].ImageComments
    assert any(caveat in each.get("TextValue", "") for each in content_items(report))
    assert caveat in resources(tmp_path, entry)[-1]["note"][0]["text"]
    assert report_values(report) == observation_values(resources(tmp_path, entry)) == rows
    assert (report.VerificationFlag, report.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")


def test_a_volume_is_measured_and_its_lines_lie_on_square_pixels(tmp_path, analyze):
    (entry,) = analyze(save(scan_dataset(), tmp_path / "a.dcm"))
    truth_mm = np.median(forms.simulated_scan().distance_mm)
    assert entry["periodontal"]["median_distance_mm"] == pytest.approx(truth_mm, abs=0.3)
    assert len(entry["periodontal"]["gumline_mm"]) == 12
    pictures = {each.SOPInstanceUID: each for each in outputs(tmp_path, entry, "OT")}
    line = next(
        each for each in content_items(outputs(tmp_path, entry, "SR")[0]) if each.ValueType == "SCOORD"
    )
    row_mm, column_mm = pictures[
        line.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
    ].PixelSpacing
    assert row_mm == column_mm
    length_px = np.linalg.norm(np.subtract(line.GraphicData[:2], line.GraphicData[2:]))
    assert length_px * row_mm == pytest.approx(entry["periodontal"]["median_distance_mm"], abs=0.1)


def test_only_the_central_tooth_takes_the_named_tooths_number(tmp_path, analyze):
    (entry,) = analyze(save(photo_dataset(3, tooth=Tooth("FDI", 11)), tmp_path / "a.dcm"))
    observations = [each for each in resources(tmp_path, entry) if each["resourceType"] == "Observation"]
    on_the_tooth = [each for each in observations if each["bodySite"]["coding"][0]["code"] == "422653006"]
    assert [value[:2] for value in observation_values(on_the_tooth)] == [("bqi", "central-tooth")]


def test_every_form_of_a_scan_gives_the_same_measurement(tmp_path, analyze):
    folder = tmp_path / "in"
    (folder / "series").mkdir(parents=True)
    for number, single in enumerate(forms.as_series(scan_dataset())[::-1]):
        save(single, folder / "series" / f"IM{number}")
    save(scan_dataset(), folder / "plain.dcm")
    save(forms.as_ophthalmic(scan_dataset()), folder / "ophthalmic.dcm")
    save(forms.as_ophthalmic(scan_dataset(), order=[0, *range(10, 0, -1), 11]), folder / "shuffled.dcm")
    save(forms.in_syntax(forms.as_monochrome_1(scan_dataset()), uid.JPEGLSLossless), folder / "inverted.dcm")
    volume = forms.simulated_scan().volume
    slices = [Image.fromarray(frame) for frame in volume.samples]
    (tmp_path / "rasters" / "slices").mkdir(parents=True)
    np.save(tmp_path / "rasters" / "array.npy", volume.samples)
    slices[0].save(tmp_path / "rasters" / "stack.TIF", save_all=True, append_images=slices[1:])
    for number, picture in enumerate(slices, start=1):
        picture.save(tmp_path / "rasters" / "slices" / f"b-scan {number}.png")

    spacing = ",".join(map(str, vars(volume.spacing).values()))
    entries = analyze(folder) + analyze(tmp_path / "rasters", "--spacing", spacing)
    distances = {entry["source"].rpartition("/")[2]: entry["periodontal"]["distance_mm"] for entry in entries}
    shuffled = distances.pop("shuffled.dcm")
    assert set(distances) == {
        "series",
        "plain.dcm",
        "ophthalmic.dcm",
        "inverted.dcm",
        "array.npy",
        "stack.TIF",
        "slices",
    }
    assert all(distances["plain.dcm"])
    for values in (*distances.values(), [shuffled[0], *shuffled[10:0:-1], shuffled[11]]):
        assert values == pytest.approx(distances["plain.dcm"], abs=0.002)


def test_missing_spacing_gives_a_reason_and_no_number(tmp_path, analyze):
    (entry,) = analyze(save(assign(scan_dataset(), PixelSpacing=None), tmp_path / "a.dcm"))
    assert entry["status"] == "not_measured"
    assert "spacing" in entry["reason"]
    assert sorted(each.Modality for each in outputs(tmp_path, entry)) == ["DOC", "OT"]
    (observation,) = (each for each in resources(tmp_path, entry) if each["resourceType"] == "Observation")
    assert observation["dataAbsentReason"]["text"] == entry["reason"]
    assert "valueQuantity" not in observation


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Buc^Jérôme <&>"),
        ("ISO_IR 144", "Люксембург^Роза"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        ("ISO_IR 127", "قباني^لنزار"),
    ],
)
def test_the_patient_is_intact_in_every_output(tmp_path, analyze, character_set, name):
    """The names are the examples of PS3.5 and of pydicom's character set files."""
    source = assign(
        photo_dataset(species="dog"),
        SpecificCharacterSet=character_set,
        PatientName=name,
        IssuerOfPatientID="NORTH",
    )
    (entry,) = analyze(save(source, tmp_path / "a.dcm"))
    assert len(outputs(tmp_path, entry)) == 4
    for output in outputs(tmp_path, entry):
        assert (output.PatientName, output.PatientID, output.IssuerOfPatientID) == (
            name,
            source.PatientID,
            "NORTH",
        )
        assert (output.StudyInstanceUID, output.PatientSpeciesDescription) == (source.StudyInstanceUID, "dog")
        assert "revision 1, unsigned" in output.SeriesDescription
        assert "Gumline plaque" in [
            each.get("ManufacturerModelName") for each in output.ContributingEquipmentSequence
        ]
    pdf = PdfReader(BytesIO(outputs(tmp_path, entry, "DOC")[0].EncapsulatedDocument))
    assert all(part in pdf.metadata.title for part in name.replace("=", "^").split("^"))


@pytest.mark.filterwarnings("ignore:Invalid value")
@pytest.mark.parametrize("make", [scan_dataset, photo_dataset])
def test_absent_and_invalid_attributes_do_not_stop_a_result(tmp_path, analyze, make):
    source = assign(
        make(), PatientSex="U", PatientBirthDate="00000000", StudyDate="00000000", StudyTime="25:61"
    )
    for keyword in (
        "PatientID",
        "PatientName",
        "AccessionNumber",
        "StudyID",
        "ReferringPhysicianName",
        "InstanceNumber",
        "Modality" if make is photo_dataset else "SeriesNumber",
        "Manufacturer",
    ):
        delattr(source, keyword)
    assign(source, StudyID=["split", "in two"], ImageOrientationPatient=[0] * 6, ImagePositionPatient=[0] * 3)
    forms.with_raw(forms.with_raw(source, "LossyImageCompressionRatio", b"10:1"), "InstanceNumber", b"n/a ")
    (entry,) = analyze(save(source, tmp_path / "a.dcm"))
    assert entry["status"] == "measured"
    assert {
        (each.PatientSex, each.PatientBirthDate, each.PatientID) for each in outputs(tmp_path, entry)
    } == {("", "", "")}
    assert not any("effectiveDateTime" in each for each in resources(tmp_path, entry))


def test_uids_repeat_for_the_same_input_and_change_with_its_patient_or_pixels(tmp_path, analyze):
    def uids(source):
        (entry,) = analyze(save(source, tmp_path / "a.dcm"))
        return {each.SOPInstanceUID for each in outputs(tmp_path, entry)}

    first = uids(photo_dataset())
    assert uids(photo_dataset()) == first
    assert not uids(assign(photo_dataset(), PatientID="other")) & first
    assert not uids(assign(photo_dataset(), PixelData=photo_dataset(2).PixelData)) & first


def test_a_visit_of_28_photos_stays_tidy(tmp_path, analyze):
    (tmp_path / "in").mkdir()
    for number in range(1, 29):
        photo = assign(photo_dataset(), SOPInstanceUID=f"1.2.3.{number}", InstanceNumber=number)
        save(photo, tmp_path / "in" / f"{number}.dcm")
    entries = analyze(tmp_path / "in")
    made = [
        dcmread(tmp_path / "out" / name)
        for name in {name for entry in entries for name in entry["files"]["dicom"]}
    ]
    (report,) = (each for each in made if each.Modality == "SR")
    assert sum(value[:2] == ("bqi", "photo") for value in report_values(report)) == 28
    assert len({each.SeriesInstanceUID for each in made if each.Modality == "OT"}) == 1
    (page,) = PdfReader(tmp_path / "out" / entries[0]["files"]["pdf"]).pages
    assert page.extract_text().count(f"{entries[0]['plaque']['bqi']:.1f} %") == 28


def test_the_surface_in_the_header_names_the_thirds(tmp_path, analyze):
    (entry,) = analyze(save(scan_dataset(tooth=Tooth("FDI", 11), surface="lingual"), tmp_path / "a.dcm"))
    assert entry["periodontal"]["surface"] == "lingual"
    assert any(
        "First third, lingual" in each.get("code", {}).get("text", "") for each in resources(tmp_path, entry)
    )
