import time
from contextlib import contextmanager

import numpy as np
import pytest
from fastapi import FastAPI, Response
from pydicom import dcmread, uid
from pynetdicom import AE, evt

from dicom_io.elements import assign
from node.delivery.dicom import probe
from node.jobs import deliveries
from node.review.problems import retry_delivery
from node.server.http import serving
from node.store.outbox import Failure, retry_deliveries, settle
from node.store.queue import Queue
from tests.support import datasets as forms
from tests.support.datasets import not_ours, photo_dataset
from tests.support.processes import free_port


@pytest.fixture(autouse=True)
def _no_retry_by_itself(monkeypatch):
    monkeypatch.setattr(deliveries, "FIRST_PAUSE_SECONDS", 60)
    monkeypatch.setattr(deliveries, "UNTRIED_PAUSE_SECONDS", 30)


def retry(clinic):
    with clinic.database.writing() as session:
        count = retry_deliveries(session, None)
    clinic.restart(clinic.config)
    clinic.deliver()
    return count


def pause_seconds(clinic):
    (pause,) = clinic.jobs(Queue.DESTINATIONS, status=["DELAYED"])
    return pause.delay_until_epoch_ms / 1000 - time.time()


@contextmanager
def choosy_pacs(clinic, classes, statuses=()):
    """It takes Implicit VR only, and answers with `statuses` before it succeeds."""
    stored, answers, entity = [], iter(statuses), AE("PACS")

    def store(event):
        stored.append(dcmread(event.dataset_path))
        return next(answers, 0)

    for sop_class in classes:
        entity.add_supported_context(sop_class, uid.ImplicitVRLittleEndian)
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    clinic.change_destination("pacs", port=server.server_address[1])
    yield stored
    entity.shutdown()


def test_the_gate_keeps_unsigned_results_from_a_reviewed_destination(clinic):
    clinic.change_destination("ehr", release="reviewed")
    clinic.change_destination("pacs", release="reviewed")
    clinic.receive(photo_dataset())
    overview = clinic.finish()
    assert overview.is_idle
    assert [outbox.awaiting_sign_off for outbox in overview.outboxes.values()] == [2, 2]
    assert [each.Modality for each in clinic.in_pacs()] == ["XC"]
    assert not clinic.ehr.find("Observation")


@pytest.mark.parametrize(
    "address", [{"port": free_port()}, {"host": "a..b"}], ids=["closed port", "bad name"]
)
def test_a_pacs_that_is_down_delays_nothing_else_and_gets_everything_later(clinic, address):
    config = clinic.config
    clinic.change_destination("pacs", **address)
    clinic.receive(photo_dataset())
    outboxes = clinic.finish().outboxes
    assert (outboxes["pacs"].sent, outboxes["pacs"].pending, outboxes["ehr"].sent) == (0, 3, 2)
    assert "cannot be reached" in next(iter(outboxes["pacs"].problems))

    clinic.config = config
    retry(clinic)
    assert len(clinic.in_pacs()) == 5


@pytest.mark.parametrize(
    ("status", "counts"), [(0xA700, (0, 1, 0)), (0xC000, (0, 0, 1)), (0xA900, (0, 0, 1)), (0xB000, (1, 0, 0))]
)
def test_every_status_is_checked(clinic, status, counts):
    clinic.receive(not_ours())
    with choosy_pacs(clinic, [uid.CTImageStorage], [status]):
        outbox = clinic.finish().outboxes["pacs"]
        assert (outbox.sent, outbox.pending, outbox.held) == counts
        assert all(f"{status:04X}" in reason for reason in outbox.problems)
        assert retry(clinic) == 1 - outbox.sent
    assert clinic.overview().outboxes["pacs"].sent == 1


def test_a_pacs_gets_what_it_can_take_and_the_rest_is_shown(clinic):
    clinic.receive(forms.in_syntax(photo_dataset(), uid.JPEGLSLossless))
    with choosy_pacs(clinic, [uid.VLPhotographicImageStorage, uid.SecondaryCaptureImageStorage]) as stored:
        outbox = clinic.finish().outboxes["pacs"]
        assert (
            "does not accept Segmentation Storage, " in probe("GUMLINE", clinic.config.destinations[0]).reason
        )
    original, summary = stored
    np.testing.assert_array_equal(original.pixel_array, photo_dataset().pixel_array)
    assert "summaries" in summary.SeriesDescription
    assert ("Segmentation Storage" in outbox.declined, outbox.problems) == (True, {})


def test_an_unknown_patient_is_held_until_registered(clinic):
    clinic.receive(photo_dataset(id="NEW"))
    assert clinic.finish().outboxes["ehr"].held == 2
    assert not clinic.ehr.find("Observation")

    (known,) = clinic.ehr.find("Patient")
    known["identifier"][0]["value"] = "NEW"
    assert retry(clinic) == 2
    assert {each["subject"]["reference"] for each in clinic.ehr.find("Observation")} == {
        f"Patient/{known['id']}"
    }


def test_a_visits_report_does_not_carry_in_a_photo_that_was_held(clinic):
    clinic.receive(photo_dataset(1, birth_date=None), assign(photo_dataset(2), PatientBirthDate="19990909"))
    outbox = clinic.finish().outboxes["ehr"]
    assert (outbox.sent, outbox.held) == (1, 2)
    assert len({each["identifier"][1]["value"] for each in clinic.ehr.find("Observation")}) == 1


@pytest.mark.parametrize("headers", [{"Retry-After": "300"}, {"RateLimit": '"requests";r=0;t=300'}, "date"])
def test_a_server_that_asks_for_a_pause_gets_one(clinic, headers):
    if headers == "date":
        headers = {"Retry-After": time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 300))}
    app, requests = FastAPI(), []
    app.get("/Patient")(lambda: requests.append(1) or Response(status_code=429, headers=headers))
    clinic.receive(photo_dataset())
    with serving(app, "127.0.0.1", 0) as port:
        clinic.change_destination("ehr", url=f"http://127.0.0.1:{port}")
        clinic.finish()
        clinic.deliver()
    assert len(requests) == 1
    assert pause_seconds(clinic) == pytest.approx(300, abs=60)


def test_failing_deliveries_go_behind_untried_ones(clinic):
    clinic.receive(*(not_ours(id=name) for name in "ABC"))
    clinic.admit()
    with clinic.database.writing() as session:
        for delivery_id in (2, 2, 2, 1):
            settle(session, delivery_id, Failure("Busy.", passing=True))
    clinic.deliver()
    assert [each.PatientID for each in clinic.in_pacs()] == ["C", "B", "A"]


def test_deliveries_to_a_removed_destination_stay_in_sight(clinic):
    clinic.receive(not_ours())
    clinic.admit()
    clinic.restart(clinic.config.model_copy(update={"destinations": ()}))
    assert clinic.overview().outboxes["pacs"].held == 1


@pytest.mark.parametrize(
    ("clear", "which"), [(retry_deliveries, None), (retry_deliveries, "pacs"), (retry_delivery, 1)]
)
def test_a_pause_outlasts_a_restart_and_a_retry_ends_it(clinic, clear, which):
    clinic.receive(not_ours(id="A"), not_ours(id="B"))
    clinic.admit()
    with choosy_pacs(clinic, [uid.CTImageStorage], [0xA700]) as stored:
        clinic.deliver()
        clinic.deliver()
        assert len(stored) == 1
        with clinic.database.writing() as session:
            clear(session, which)
        clinic.deliver()
    assert [each.PatientID for each in stored] == ["A", "A", "B"]
    assert not clinic.jobs(Queue.DESTINATIONS, status=["DELAYED"])


def test_a_pause_grows_until_a_success_but_holds_an_untried_delivery_only_briefly(clinic):
    def end_pause():
        with clinic.running_jobs(Queue.DESTINATIONS):
            clinic.wait_for_jobs(Queue.DESTINATIONS)
            clinic.hurry(Queue.DESTINATIONS)
        return pause_seconds(clinic)

    clinic.receive(not_ours(id="A"))
    clinic.admit()
    with choosy_pacs(clinic, [uid.CTImageStorage], [0xA700] * 6 + [0, 0xA700]):
        assert [end_pause() for _ in range(5)] == pytest.approx([75, 94, 117, 120, 120], abs=5)
        clinic.receive(not_ours(id="B"))
        clinic.admit()
        clinic.deliver()
        assert pause_seconds(clinic) == pytest.approx(30, abs=5)
        assert end_pause() == pytest.approx(60, abs=5)
