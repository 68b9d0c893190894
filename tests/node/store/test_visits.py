import time

import pytest

from dicom_io.elements import assign
from node.receive.transfers import Transfer
from node.store.queue import Queue
from node.store.tables import Delivery, DeliveryState, Input, Revision
from tests.support import datasets as forms
from tests.support.datasets import photo_dataset, scan_dataset
from tests.support.reports import observation_values, report_values


def test_a_volume_is_reported_at_once(clinic):
    clinic.receive(scan_dataset())
    clinic.analyse()
    clinic.deliver()
    (report,) = clinic.in_pacs("SR")
    assert report_values(report) == observation_values(clinic.ehr.find("Observation")) != []


def test_photos_go_at_once_and_share_one_report_when_the_visit_closes(clinic):
    clinic.receive(photo_dataset(1), photo_dataset(2))
    clinic.analyse()
    clinic.deliver()
    assert sorted(each.Modality for each in clinic.in_pacs()) == ["OT", "OT", "SEG", "SEG", "XC", "XC"]
    observations = clinic.ehr.find("Observation")

    clinic.finish()
    (report,) = clinic.in_pacs("SR")
    assert report_values(report) == observation_values(observations)
    (diagnostic_report,) = clinic.ehr.find("DiagnosticReport")
    assert diagnostic_report["result"] == [
        {"reference": f"Observation/{each['id']}"} for each in observations
    ]


def test_a_late_photo_revises_only_the_visits_report(clinic):
    clinic.receive(photo_dataset(1))
    clinic.finish()
    clinic.receive(photo_dataset(2))
    clinic.finish()
    first, second = clinic.in_pacs("SR")
    (predecessor,) = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert predecessor.ReferencedSOPInstanceUID == first.SOPInstanceUID != second.SOPInstanceUID
    assert "revision 2" in second.SeriesDescription
    assert len(clinic.in_pacs("SEG")) == 2
    assert {each["meta"]["versionId"] for each in clinic.ehr.find("Observation")} == {"1"}
    assert [each["meta"]["versionId"] for each in clinic.ehr.find("DiagnosticReport")] == ["2"]


def test_a_visit_stays_open_while_anything_of_it_may_be_on_its_way(clinic):
    clinic.receive(photo_dataset())
    clinic.analyse()
    (received,) = clinic.rows(Input)
    for transfer in (
        Transfer("SCANNER", began_at=time.time()),
        Transfer("SCANNER", last_input_id=received.id),
    ):
        clinic.transfers["open"] = transfer
        assert not clinic.close_visits()
    clinic.transfers["open"] = Transfer("SCANNER", began_at=time.time())  # it began after the quiet period

    with clinic.database.writing() as session:  # this one began in time, and has not been looked at
        session.add(
            unseen := Input(sop_uid="1", sender="SCANNER", path="", began_at=received.began_at, received_at=0)
        )
    assert not clinic.close_visits()
    with clinic.database.writing() as session:
        session.get_one(Input, unseen.id).began_at = time.time()
    assert clinic.close_visits() == 1


def test_each_image_starts_the_quiet_period_again(clinic):
    clinic.restart(clinic.config.model_copy(update={"quiet_seconds": 600}))
    for seed in (1, 2):
        clinic.receive(photo_dataset(seed))
        clinic.analyse()
        sent_by = time.time()
        clinic.run_jobs(Queue.TIMERS)
        (closing,) = clinic.jobs(Queue.TIMERS, status=["DELAYED"])
        assert sent_by + 599 < closing.delay_until_epoch_ms / 1000 < time.time() + 601


@pytest.mark.parametrize("is_first", [True, False])
def test_a_b_scan_without_a_series_costs_the_visit_no_report(clinic, is_first):
    nameless = assign(forms.as_series(scan_dataset())[0], SeriesInstanceUID="")
    for each in (nameless, photo_dataset()) if is_first else (photo_dataset(), nameless):
        clinic.receive(each)
        overview = clinic.finish()
    assert overview.results == {"measured": 1, "error": 1}
    assert "no SeriesInstanceUID" in overview.latest_unmeasured[0].reason
    assert (len(clinic.in_pacs("SR")), len(clinic.in_pacs("DOC"))) == (1, 1)


def test_a_series_waits_is_refused_with_a_gap_and_is_revised_by_the_late_frame(clinic):
    series = forms.as_series(scan_dataset())
    clinic.receive(*series[:5:-1], *series[:5])
    clinic.analyse()
    assert not clinic.rows(Revision)

    assert clinic.finish().results == {"not_measured": 1}
    (absent,) = clinic.ehr.find("Observation")
    assert "missing" in absent["dataAbsentReason"]["text"]
    assert not clinic.in_pacs("SR")

    clinic.receive(series[5])
    assert clinic.finish().results == {"measured": 1}
    assert "valueQuantity" in clinic.ehr.resources[absent["id"]]
    assert "revision 2" in clinic.in_pacs("SEG")[0].SeriesDescription


def test_values_that_a_revision_drops_are_withdrawn(clinic):
    series = forms.as_series(scan_dataset())
    clinic.receive(*series[:10])
    clinic.finish()
    assert len(observation_values(clinic.ehr.find("Observation"))) > 4

    series[10].PixelData = b"broken"
    clinic.receive(series[10])
    assert clinic.finish().results == {"not_measured": 1}
    headline, *others = clinic.ehr.find("Observation")
    assert "cannot be read" in headline["dataAbsentReason"]["text"]
    assert {each["status"] for each in others} == {"entered-in-error"}
    assert not observation_values(clinic.ehr.find("Observation"))
    assert "earlier" not in headline["note"][0]["text"]  # it has taken their place

    clinic.receive(*forms.as_series(scan_dataset())[10:])
    clinic.finish()
    _, second, third = clinic.in_pacs("SR")
    (predecessor,) = third.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert predecessor.ReferencedSOPInstanceUID == second.SOPInstanceUID
    assert report_values(second) == []
    assert report_values(third) == observation_values(clinic.ehr.find("Observation"))


def test_a_new_revision_cancels_older_deliveries_that_have_not_gone(clinic):
    for seed in (1, 2):
        clinic.receive(photo_dataset(seed))
        clinic.analyse()
        clinic.close_visits()
        clinic.analyse()
    clinic.deliver()
    assert len(clinic.rows(Delivery, Delivery.state == DeliveryState.CANCELLED)) == 2
    assert ["revision 2" in each.SeriesDescription for each in clinic.in_pacs("SR")] == [True]


def test_work_that_a_late_frame_overtakes_is_not_recorded(clinic, monkeypatch):
    *early, late = forms.as_series(scan_dataset())
    clinic.receive(*early)
    clinic.admit()
    clinic.close_visits()
    with monkeypatch.context() as patch:
        patch.setattr(
            clinic.files,
            "sync_folder",
            lambda _: (clinic.receive(late), clinic.wait_for_jobs(Queue.ADMISSIONS)),
        )
        clinic.analyse()
    assert not clinic.rows(Revision)
    clinic.finish()
    (segmentation,) = clinic.in_pacs("SEG")
    assert len(segmentation.SourceImageSequence) == 12
