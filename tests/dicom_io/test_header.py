import pytest
from highdicom.sr import CodedConcept
from pydicom import uid
from pydicom.sr._snomed_dict import mapping
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from dicom_io.codes import coded_tooth, tooth_code
from dicom_io.elements import assign
from dicom_io.header import Patient, read_header
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.kinds import Kind, kind_of
from pipelines.teeth import Tooth, parse_tooth
from tests.support.datasets import as_class, colour_bars, item, noise_volume, scan_dataset

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value")


def photo(**attributes):
    return assign(wrap(colour_bars(), Subject("P1")), **attributes)


def volume(**attributes):
    return assign(wrap(noise_volume(), Subject("P1")), **attributes)


@pytest.mark.parametrize(
    ("attributes", "acquired"),
    [
        ({}, None),
        ({"StudyDate": "00000000"}, None),
        ({"StudyDate": "20260102"}, "2026-01-02"),
        ({"StudyDate": "20260102", "StudyTime": "999999"}, "2026-01-02"),
        (
            {"StudyDate": "20260102", "StudyTime": "10:11:12", "TimezoneOffsetFromUTC": "-0330"},
            "2026-01-02T10:11:12-03:30",
        ),
        (
            {"StudyDate": "20260102", "AcquisitionDateTime": "20260103040506.7+0900"},
            "2026-01-03T04:05:06+09:00",
        ),
        ({"StudyDate": "20260102", "ContentDate": "00000000", "AcquisitionDate": "20260104"}, "2026-01-04"),
    ],
)
def test_the_time_is_that_of_acquisition_and_is_never_made_up(attributes, acquired):
    assert read_header(photo(**attributes)).acquired == acquired


def test_the_issuer_is_part_of_the_patient():
    assert read_header(photo(IssuerOfPatientID="NORTH ")).patient == Patient("NORTH", "P1")
    qualifiers = [item(UniversalEntityID="1.2.3", UniversalEntityIDType="ISO")]
    assert read_header(photo(IssuerOfPatientIDQualifiersSequence=qualifiers)).patient == Patient(
        "1.2.3", "P1"
    )


@pytest.mark.parametrize(
    ("codes_given", "tooth"),
    [
        (["422653006"], Tooth("FDI", 11)),
        (["245602006"], Tooth("FDI", 38)),
        (["422653006", "424877001"], None),
        (["38199008"], None),
    ],
)
def test_a_tooth_is_named_only_when_there_is_exactly_one(codes_given, tooth):
    structures = [CodedConcept(value, "SCT", "A tooth") for value in codes_given]
    assert read_header(photo(PrimaryAnatomicStructureSequence=structures)).tooth == tooth


def test_each_tooth_code_means_the_tooth_that_its_number_says():
    places = [
        "central",
        "lateral",
        "canine",
        "first premolar",
        "second premolar",
        "first molar",
        "second molar",
        "third molar",
    ]
    quadrants = ["maxillary right", "maxillary left", "mandibular left", "mandibular right"]
    for quadrant in range(8):
        for place, words in enumerate(places if quadrant < 4 else places[:3] + places[5:7]):
            tooth = Tooth("FDI", 10 * (quadrant + 1) + place + 1)
            meaning = tooth_code(tooth).meaning.lower()
            assert f"{quadrants[quadrant % 4]} {words}" in meaning
            assert ("deciduous" in meaning) == (quadrant >= 4)
            assert coded_tooth(tooth_code(tooth)) == tooth


def test_an_animal_keeps_its_species_tooth_and_surface():
    subject = Subject("D1", species="dog", tooth=Tooth("Triadan", 104), surface="buccal")
    header = read_header(wrap(colour_bars(), subject))
    assert (header.animal, header.tooth, header.surface) == (True, subject.tooth, "buccal")
    assert header.dataset().PatientSpeciesCodeSequence[0].CodeValue == "448771007"


@pytest.mark.parametrize(
    "sop_class",
    [uid.VLPhotographicImageStorage, uid.VLEndoscopicImageStorage, uid.SecondaryCaptureImageStorage],
)
def test_photos_come_in_three_classes(sop_class):
    assert kind_of(as_class(photo(), sop_class), declared_oct=False) is Kind.PHOTO


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"Modality": "OT"}, "not marked as OCT"),
        ({"AnatomicRegionSequence": [CodedConcept.from_code(codes.SCT.Eye)]}, "eye"),
    ],
)
def test_a_profile_can_declare_what_the_header_denies(attributes, words):
    assert words in kind_of(volume(**attributes), declared_oct=False).reason
    assert kind_of(volume(**attributes), declared_oct=True) is Kind.VOLUME


def test_anything_else_is_skipped_with_its_name():
    assert "CT Image" in kind_of(as_class(volume(), uid.CTImageStorage), declared_oct=True).reason
    assert "own results" in kind_of(photo(Manufacturer="Gumline"), declared_oct=False).reason
    assert "video" in kind_of(photo(NumberOfFrames=3), declared_oct=False).reason


def test_the_earlier_tooth_codes_name_the_same_teeth():
    """In SRT, CID 4018's permanent teeth are numbered around the mouth, as the Universal system does."""
    for number in range(1, 33):
        retired = Code(f"T-54{20 + number}0", "SRT", "")
        for code in (retired, Code(mapping["SRT"][retired.value], "SCT", "")):
            assert coded_tooth(code) == parse_tooth(str(number), "Universal")


@pytest.mark.parametrize("region", codes.CID4209.concepts.values(), ids=lambda each: each.meaning)
def test_oct_of_any_part_of_the_eye_is_skipped_by_its_header(region):
    scan = assign(scan_dataset(), AnatomicRegionSequence=[CodedConcept.from_code(region)])
    assert "eye" in kind_of(scan, declared_oct=False).reason
