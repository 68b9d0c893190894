import pytest
from highdicom.sr import CodedConcept
from pydicom import uid

from dicom_io.elements import assign
from node.config.profiles import Profile
from node.store.intake import analyse_again
from node.store.tables import Delivery, Input, InputState, Result
from tests.support import datasets as forms
from tests.support.datasets import not_ours, photo_dataset


def test_anything_else_is_recorded_as_skipped_and_forwarded_unchanged(clinic):
    clinic.receive(not_ours())
    overview = clinic.finish()
    assert overview.results == {"skipped": 1}
    assert "CT Image" in overview.latest_unmeasured[0].reason
    assert clinic.in_pacs() == [not_ours()]
    assert not clinic.ehr.find("Observation")


def test_an_original_does_not_go_back_to_the_pacs_that_sent_it(clinic):
    clinic.receive(photo_dataset(), sender="PACS")
    clinic.finish()
    assert sorted(each.Modality for each in clinic.in_pacs()) == ["DOC", "OT", "SEG", "SR"]


def test_a_resend_changes_nothing_in_any_syntax(clinic):
    clinic.receive(photo_dataset(), not_ours())
    before = clinic.finish()
    clinic.receive(photo_dataset(), forms.in_syntax(photo_dataset(), uid.JPEGLSLossless))
    clinic.receive(forms.in_syntax(not_ours(), uid.ImplicitVRLittleEndian))
    assert clinic.finish() == before
    assert len(list(clinic.config.data_dir.glob("originals/*/*"))) == 2


def test_results_that_the_pacs_sends_back_are_recognised(clinic):
    clinic.receive(photo_dataset())
    before = clinic.finish()
    clinic.receive(*clinic.in_pacs(), sender="PACS")
    assert clinic.finish() == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda: {"PatientID": "other"}, "id other. Input 1 has the same pixels"),
        (lambda: {"IssuerOfPatientID": "NORTH"}, "id SIM-0001 of NORTH. Input 1"),
        (lambda: {"PixelData": photo_dataset(2).PixelData}, "reuses the UID"),
        (lambda: {"PatientBirthDate": "19990909"}, "say whose it is"),
        (
            lambda: {"PrimaryAnatomicStructureSequence": [CodedConcept("422653006", "SCT", "11")]},
            "reuses the UID",
        ),
        (lambda: {"PixelSpacing": [0.1, 0.1]}, "reuses the UID"),
        (lambda: {"PatientID": "other", "SOPInstanceUID": "1.2.3"}, "another patient"),
    ],
)
def test_a_conflict_is_kept_and_held(clinic, change, words):
    clinic.receive(photo_dataset(), assign(photo_dataset(), **change()))
    clinic.admit()
    (held,) = clinic.overview().held_inputs
    assert words in held.reason
    assert (clinic.config.data_dir / held.file).exists()
    assert (len(clinic.rows(Result)), len(clinic.rows(Delivery))) == (1, 1)


def test_blank_images_of_two_patients_are_no_conflict(clinic):
    blank = bytes(len(photo_dataset().PixelData))
    clinic.receive(*(assign(photo_dataset(id=patient), PixelData=blank) for patient in "AB"))
    clinic.admit()
    assert [each.state for each in clinic.rows(Input)] == [InputState.ACCEPTED] * 2


def test_unreadable_inputs_get_one_error_each_and_stop_nothing(clinic, tmp_path):
    (garbage := clinic.files.incoming / "garbage").write_bytes(b"not DICOM" * 50)
    clinic.receive_file(garbage, "1.2.3")
    clinic.receive(assign(photo_dataset(2), PixelData=b"too short."), photo_dataset())
    overview = clinic.finish()
    assert overview.results == {"error": 2, "measured": 1}
    assert all("cannot be read" in each.reason for each in overview.latest_unmeasured)
    assert len(clinic.in_pacs("SR")) == 1


@pytest.mark.parametrize(
    "flaw", [{"Modality": "OT"}, {"PixelSpacing": None}], ids=["skipped", "not measured"]
)
def test_a_series_is_measured_once_a_profile_says_what_was_missing(clinic, flaw):
    clinic.receive(*forms.as_series(assign(forms.scan_dataset(), **flaw)))
    assert "measured" not in clinic.finish().results

    spacing = forms.simulated_scan().volume.spacing
    given = {"depth": spacing.depth_mm, "a_line": spacing.a_line_mm}
    clinic.restart(
        clinic.config.model_copy(
            update={"profiles": [Profile(name="oct", pipeline="periodontal", spacing_mm=given)]}
        )
    )
    clinic.receive(*forms.as_series(assign(forms.scan_dataset(), **flaw)))
    assert clinic.finish().received == 12  # with the profile, it is a resend all the same
    with clinic.database.writing() as session:
        analyse_again(session, 1)
    assert clinic.finish().results == {"measured": 1}
    originals = [each for each in clinic.in_pacs() if each.Manufacturer != "Gumline"]
    assert (len(originals), len(clinic.in_pacs("SR"))) == (12, 1)


def test_a_good_copy_replaces_a_damaged_one(clinic):
    (garbage := clinic.files.incoming / "garbage").write_bytes(b"not DICOM")
    clinic.receive_file(garbage, photo_dataset(2).SOPInstanceUID)
    clinic.receive(assign(photo_dataset(1), PixelData=b"too short."))
    assert clinic.finish().results == {"error": 2}
    clinic.receive(photo_dataset(1), photo_dataset(2))
    overview = clinic.finish()
    assert (overview.results, overview.held_inputs, overview.outboxes["pacs"].held) == (
        {"measured": 2},
        [],
        0,
    )
    assert photo_dataset(1) in clinic.in_pacs()


def test_an_input_that_the_node_keeps_failing_on_is_shown_and_holds_up_no_visit(clinic):
    clinic.receive(not_ours(), photo_dataset())
    (clinic.config.data_dir / clinic.rows(Input)[0].path).unlink()
    clinic.analyse()
    assert clinic.close_visits() == 1
    assert "keeps trying" in clinic.overview().held_inputs[0].reason
