import json

import pytest
from pydicom import dcmread

from dicom_io.elements import assign
from dicom_io.reading.tags import read_tags
from node.config.site_file import DicomDestination
from node.results.file_names import BUNDLE
from node.store.routing import takes
from node.store.tables import Delivery, Input, Result, ResultKind
from node.store.visits import make_due
from tests.support.datasets import not_ours, photo_dataset, save, with_raw
from tests.support.network import lone_clinic, pacs_at

TRIAL = {"tags": {"StudyDescription": "trial *"}}


@pytest.mark.parametrize(
    ("rules", "readable", "unreadable"),
    [
        ({}, True, True),
        ({"only": [{"sender": "scan*"}]}, True, True),
        ({"only": [{"sender": "CAMERA"}, TRIAL]}, True, False),
        ({"only": [{"sender": "CAMERA", **TRIAL}]}, False, False),
        ({"only": [{"tags": {"ImageType": "secondary", "StationName": ""}}]}, True, False),
        ({"only": [{"tags": {"StudyDescription": "Trial [7]", "PatientName": "m?ller^*"}}]}, True, False),
        ({"only": [TRIAL], "never": [{"tags": {"Modality": "CT"}}]}, False, False),
        ({"never": [{"tags": {"Modality": "XC"}}]}, True, False),
        ({"never": [{"sender": "CAMERA", **TRIAL}]}, True, True),
    ],
)
def test_rules(tmp_path, rules, readable, unreadable):
    image = assign(
        not_ours(), StudyDescription="Trial [7]", ImageType=["DERIVED", "SECONDARY"], PatientName="Müller^Jo"
    )
    destination = DicomDestination(**pacs_at(104, **rules))
    assert takes(destination, Input(sender="SCANNER", tags=read_tags(image))) is readable
    assert takes(destination, Input(sender="SCANNER", tags=None)) is unreadable


def test_a_malformed_value_counts_against_sending(tmp_path):
    image = dcmread(save(not_ours(), tmp_path / "a.dcm"))
    received = Input(sender="SCANNER", tags=read_tags(with_raw(image, "Rows", b"odd")))
    assert not takes(DicomDestination(**pacs_at(104, never=[{"tags": {"Rows": "1"}}])), received)
    assert takes(DicomDestination(**pacs_at(104, only=[{"tags": {"Modality": "CT"}}])), received)


@pytest.fixture
def clinic(tmp_path):
    destinations = [pacs_at(104), pacs_at(105, name="lab", ae_title="LAB", never=[{"sender": "PRIVATE"}])]
    with lone_clinic(tmp_path, destinations=destinations) as opened:
        yield opened


def work_through(clinic):
    clinic.analyse()
    while clinic.close_visits():
        clinic.analyse()


def queued(clinic, name):
    """Originals by their number, and revisions by their result's kind and both numbers."""
    with clinic.database.reading() as session:
        return [
            (each.revision.result.kind, each.revision.result_id, each.revision.number)
            if each.revision
            else each.input_id
            for each in session.query(Delivery).filter_by(destination=name).order_by(Delivery.id)
        ]


def results_in_last_report(clinic):
    with clinic.database.reading() as session:
        folder = session.query(Result).filter_by(kind=ResultKind.VISIT).one().revisions[-1].folder
    resources = [
        each["resource"]
        for each in json.loads((clinic.config.data_dir / folder / BUNDLE).read_text())["entry"]
    ]
    return {each["identifier"][1]["value"] for each in resources if each["resourceType"] == "Observation"}


def test_two_studies_of_the_same_name_each_go_to_each_destination(clinic):
    named = {"StudyID": "1", "StudyDescription": "Recall", "AccessionNumber": "7"}
    clinic.receive(*(assign(photo_dataset(seed), StudyInstanceUID=f"1.{seed}", **named) for seed in (1, 2)))
    clinic.analyse()
    assert queued(clinic, "pacs") == queued(clinic, "lab") == [1, 2, ("scan", 1, 1), ("scan", 2, 1)]


def test_a_report_does_not_carry_a_result_past_the_rules(clinic):
    clinic.receive(photo_dataset(1))
    clinic.receive(photo_dataset(2), sender="PRIVATE")
    work_through(clinic)
    assert queued(clinic, "pacs") == [1, 2, ("scan", 1, 1), ("scan", 2, 1), ("visit", 3, 1)]
    assert queued(clinic, "lab") == [1, ("scan", 1, 1)]
    assert len(results_in_last_report(clinic)) == 2


def test_whoever_got_a_revision_gets_its_correction_and_still_nothing_else(clinic):
    clinic.receive(photo_dataset(1))
    work_through(clinic)
    (first,) = results_in_last_report(clinic)
    clinic.receive(photo_dataset(2), sender="PRIVATE")
    clinic.analyse()

    lab = DicomDestination(**pacs_at(105, name="lab", ae_title="LAB", only=[{"sender": "NOBODY"}]))
    clinic.restart(clinic.config.model_copy(update={"destinations": (clinic.config.destinations[0], lab)}))
    with clinic.database.writing() as session:
        make_due(session, session.get_one(Result, 1))
    work_through(clinic)
    assert queued(clinic, "lab") == [1, ("scan", 1, 1), ("visit", 2, 1), ("scan", 1, 2), ("visit", 2, 2)]
    assert ("scan", 3, 1) in queued(clinic, "pacs")
    assert results_in_last_report(clinic) == {first.removesuffix("/1") + "/2"}


def test_a_destination_that_is_absent_from_the_site_file_is_owed_its_corrections(clinic):
    clinic.receive(photo_dataset(1))
    work_through(clinic)
    clinic.restart(clinic.config.model_copy(update={"destinations": clinic.config.destinations[:1]}))
    with clinic.database.writing() as session:
        make_due(session, session.get_one(Result, 1))
    clinic.receive(photo_dataset(2), sender="PRIVATE")
    work_through(clinic)
    assert queued(clinic, "lab")[3:] == [("scan", 1, 2), ("visit", 2, 2)]
    assert len(results_in_last_report(clinic)) == 1
