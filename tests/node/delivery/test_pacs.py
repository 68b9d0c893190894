"""A PACS gets what it lacks, once, and the node knows what it has."""

from collections import Counter
from datetime import date
from io import BytesIO

import pytest
from fastapi import FastAPI, Request, Response
from pydicom import dcmread, uid

from dicom_io.messages import dicomweb
from dicom_io.messages.commitment import Instance, list_outcomes
from dicom_io.writing.rejection import listed_in
from node.cli.checks import check_site
from node.config.site_file import DicomDestination, DicomWebDestination
from node.jobs import deliveries
from node.server.http import serving
from node.store.outbox import retry_failed
from node.store.tables import AuditEvent, Delivery, Input
from node.upkeep.tidying import tidy
from tests.support.datasets import photo_dataset, scan_dataset
from tests.support.filing import OTHER, refile
from tests.support.network import pacs_at
from tests.support.review import reject, save
from tests.support.strict_peers import ABORT, CLASSES, STORE_AND_ABORT, strict_pacs
from tests.support.upkeep import command


@pytest.fixture(autouse=True)
def _no_retry_by_itself(monkeypatch):
    monkeypatch.setattr(deliveries, "FIRST_PAUSE_SECONDS", 60)


@pytest.fixture
def pacs(clinic):
    clinic.site_file = clinic.folder / "gumline.toml"
    with strict_pacs(clinic) as opened:
        yield opened


def modalities(instances):
    return Counter(each.Modality for each in instances)


def failing(modality, fault):
    return lambda instance: fault if instance.Modality == modality else None


def test_after_an_abort_the_rest_goes_on_a_new_association_and_later_results_do_not_wait(clinic, pacs):
    pacs.fault = failing("SEG", ABORT)
    clinic.receive(scan_dataset())
    outbox = clinic.finish().outboxes["pacs"]
    assert (set(modalities(pacs.visible())), outbox.pending) == ({"OCT", "OT", "SR", "DOC"}, 1)
    assert "Segmentation Storage" in next(iter(outbox.problems))
    clinic.receive(photo_dataset())
    clinic.finish()
    assert (len(pacs.visible("XC")), len(pacs.visible("SR"))) == (1, 2)
    pacs.fault, pacs.offered[:] = failing("none", None), []
    assert (clinic.retry().is_idle, modalities(pacs.offered)) == (True, {"SEG": 2})


@pytest.mark.parametrize("fault", [0xA700, 0x0110, STORE_AND_ABORT])
def test_only_the_object_that_failed_goes_again_and_already_stored_is_success(clinic, pacs, fault):
    faults = iter([fault])
    pacs.fault = lambda instance: next(faults, None) if instance.Modality == "SR" else None
    clinic.receive(scan_dataset())
    clinic.finish()
    outbox = clinic.retry().outboxes["pacs"]
    assert (outbox.sent, modalities(pacs.offered) - modalities(pacs.visible())) == (3, {"SR": 1})


def test_azures_already_stored_is_success_and_a_servers_words_are_kept(clinic):
    app, offered, answers = FastAPI(), [], {"SEG": 45070, "OT": 0xC000}

    @app.post("/studies")
    async def store(request: Request):
        offered.append(
            each := dcmread(BytesIO((await request.body()).split(b"\r\n\r\n", 1)[1]), stop_before_pixels=True)
        )
        reason = answers.get(each.Modality, 0)
        body = dicomweb.encode(
            list_outcomes([(Instance(each.SOPClassUID, each.SOPInstanceUID), reason)]), dicomweb.JSON
        )
        return Response(
            body, 409 if reason else 200, {"Warning": '299 pacs "No pictures here"'}, dicomweb.JSON
        )

    with serving(app, "127.0.0.1", 0) as port:
        web = DicomWebDestination(name="web", kind="dicomweb", url=f"http://127.0.0.1:{port}")
        clinic.restart(clinic.config.model_copy(update={"destinations": (web,)}))
        clinic.receive(photo_dataset())
        (reason,) = clinic.finish().outboxes["web"].problems
        del answers["OT"]
        assert ("No pictures here" in reason, clinic.retry().outboxes["web"].sent) == (True, 3)
    assert modalities(offered) == {"XC": 1, "SEG": 1, "OT": 2, "SR": 1, "DOC": 1}


@pytest.mark.parametrize("is_omitted", [False, True])
def test_what_a_pacs_declines_or_omits_is_left_out_said_once_and_blocks_no_retention(web, is_omitted):
    clinic, client = web.clinic, web.client()
    declined = (uid.SegmentationStorage, uid.EncapsulatedPDFStorage, uid.KeyObjectSelectionDocumentStorage)
    with strict_pacs(clinic, () if is_omitted else declined) as pacs:
        chosen = DicomDestination(**pacs_at(pacs.port, omit=["seg", "PDF", "KOS"] * is_omitted))
        clinic.restart(clinic.config.model_copy(update={"destinations": (chosen,), "keep_days": 1e-9}))
        clinic.receive(photo_dataset(1), photo_dataset(2))
        clinic.finish()
        save(client, 1, sign=True).raise_for_status()
        reject(client, 2).raise_for_status()
        clinic.finish()
        outbox = clinic.retry().outboxes["pacs"]
        check = next(each for each in check_site(clinic.config) if each.subject == "Destination pacs")
    assert (outbox.held, outbox.pending, outbox.problems, check.problem) == (0, 0, {}, None)
    assert outbox.declined == ([] if is_omitted else sorted(each.name for each in declined))
    assert ("left out" in (check.warning or "")) != is_omitted
    assert (set(modalities(pacs.offered)), len(pacs.offered)) == ({"XC", "OT", "SR"}, len(pacs.stored))
    tidy(clinic.store)
    assert all(each.removed_at for each in clinic.rows(Input))


@pytest.mark.parametrize("status", [0xA771, 0xA772, 0xA774, 0xA777, 0xA778, 0xA779])
def test_a_refusal_for_good_is_held_with_the_peers_words(clinic, pacs, status):
    pacs.fault = failing("SEG", (status, "Patient ID is not accepted"))
    clinic.receive(photo_dataset())
    outbox = clinic.finish().outboxes["pacs"]
    assert (outbox.held, outbox.pending) == (1, 0)
    assert list(outbox.problems) == [
        f"The destination answered {status:04X} (refused). Patient ID is not accepted"
    ]


def test_a_held_delivery_is_dismissed_with_a_reason(web, pacs):
    clinic = web.clinic
    pacs.fault = failing("SEG", 0xC000)
    clinic.receive(photo_dataset(1), photo_dataset(2))
    ((first, second),) = clinic.finish().outboxes["pacs"].stuck_ids.values()
    assert f"(deliveries {first} {second})" in command(clinic, "status")
    command(clinic, "dismiss", first, "--reason", "It has no viewer.")
    url, form = f"/api/deliveries/{second}/dismissal", {"reason": "Not wanted."}
    assert [
        web.client(role).post(url, json=form).status_code for role in ("clinician", *["administrator"] * 2)
    ] == [403, 204, 409]
    assert clinic.retry().outboxes["pacs"].problems == {}
    details = [each.detail for each in clinic.rows(AuditEvent, AuditEvent.action == "dismissed")]
    assert details == [
        f"delivery {first} to pacs: It has no viewer.",
        f"delivery {second} to pacs: Not wanted.",
    ]


@pytest.mark.parametrize("fault", [0xA700, ABORT, STORE_AND_ABORT])
def test_a_rejection_note_lists_only_what_was_sent(web, pacs, fault):
    clinic, client = web.clinic, web.client()
    clinic.receive(photo_dataset())
    clinic.analyse()
    clinic.deliver()
    pacs.fault = lambda _instance: fault
    save(client, 1, sign=True).raise_for_status()
    clinic.deliver()
    pacs.fault = failing("none", None)
    for revision in (3, 5):
        reject(client, 1).raise_for_status()
        assert clinic.retry().outboxes["pacs"].problems == {}
        shown = [each for each in pacs.visible() if each.Modality not in ("XC", "KO")]
        assert {each.SeriesDescription.split(", ")[-1] for each in shown} <= {"WITHDRAWN)"}
        assert {each.ConceptNameCodeSequence[0].CodeValue for each in pacs.visible("KO")} == {"113001"}
        client.post("/api/results/1/analysis", json={"revision": revision}).raise_for_status()
        clinic.finish()
    for note in pacs.visible("KO"):
        (study,) = note.CurrentRequestedProcedureEvidenceSequence
        evidence = {
            each.ReferencedSOPInstanceUID
            for series in study.ReferencedSeriesSequence
            for each in series.ReferencedSOPSequence
        }
        assert evidence == set(listed_in(note))


def test_a_pacs_that_never_had_a_result_gets_no_withdrawal(web, pacs):
    web.clinic.change_destination("pacs", release="reviewed")
    web.clinic.receive(photo_dataset())
    web.clinic.finish()
    reject(web.client(), 1).raise_for_status()
    assert (web.clinic.finish().is_idle, modalities(pacs.offered)) == (True, {"XC": 1})


def test_no_segmentation_goes_before_its_images_or_without_them(clinic, pacs):
    pacs.fault = failing("XC", 0xC000)
    clinic.receive(photo_dataset(1), photo_dataset(2))
    clinic.finish()
    assert not pacs.visible("SEG")
    first, second = (each.id for each in clinic.rows(Delivery, Delivery.input_id.is_not(None)))
    command(clinic, "dismiss", first, "--reason", "It is not wanted there.")
    pacs.fault = failing("none", None)
    outbox = clinic.retry().outboxes["pacs"]
    (image,), (segmentation,) = pacs.visible("XC"), pacs.visible("SEG")
    assert (segmentation.SourceImageSequence[0].ReferencedSOPInstanceUID, outbox.held) == (
        image.SOPInstanceUID,
        0,
    )
    assert clinic.rows(Delivery, Delivery.id == second)[0].sent_at


def test_a_new_pacs_gets_nothing_of_older_visits_until_they_are_resent(web):
    clinic, client = web.clinic, web.client()
    clinic.receive(
        photo_dataset(1), photo_dataset(2), photo_dataset(3), photo_dataset(4, taken_on=date(2026, 3, 3))
    )
    clinic.finish()
    with strict_pacs() as new:
        added = DicomDestination(**pacs_at(new.port, name="new", ae_title="NEW"))
        clinic.restart(
            clinic.config.model_copy(update={"destinations": (*clinic.config.destinations, added)})
        )
        save(client, 1, sign=True).raise_for_status()
        reject(client, 2).raise_for_status()
        refile(client, 3, OTHER).raise_for_status()
        clinic.finish()
        assert {each.PatientID for each in new.offered} == {"SIM-0002"}

        new.offered.clear()
        form = {"to": "new", "patient": "SIM-0001", "until": "2026-01-15"}
        answer = web.client("administrator").post("/api/resendings", json=form).json()
        assert answer == {"notice": "Originals to be sent: 2. Results and reports to be sent: 2."}
        assert clinic.finish().outboxes["new"].problems == {}
        assert modalities(new.offered) == {"XC": 2, "SEG": 1, "OT": 1, "SR": 2, "DOC": 1}
        reject(client, 1).raise_for_status()
        clinic.finish()
        assert {each.PatientID for each in new.visible("SEG")} == {"SIM-0002"}


def test_resend_refills_a_pacs_and_an_ehr_that_lost_everything(clinic):
    clinic.site_file = clinic.folder / "gumline.toml"
    clinic.receive(sent := photo_dataset())
    clinic.finish()
    before, kinds = clinic.in_pacs(), Counter(each["resourceType"] for each in clinic.ehr.resources.values())
    for path in (clinic.folder / "pacs").iterdir():
        path.unlink()
    clinic.ehr.resources = {each["id"]: each for each in clinic.ehr.find("Patient")}
    for name in ("pacs", "ehr"):
        command(clinic, "resend", "--to", name, "--study", sent.StudyInstanceUID)
    clinic.finish()
    assert (clinic.in_pacs(), Counter(each["resourceType"] for each in clinic.ehr.resources.values())) == (
        before,
        kinds,
    )


def test_a770_is_success_only_for_a_rejection_note(clinic, pacs):
    pacs.fault = failing("SEG", 0xA770)
    clinic.receive(photo_dataset())
    assert clinic.finish().outboxes["pacs"].pending == 1


@pytest.mark.parametrize("mishap", ["lost answer", "rejected there", "deleted there"])
def test_a_withdrawal_hides_the_rest_whatever_became_of_one_object(web, pacs, mishap):
    clinic = web.clinic
    clinic.receive(photo_dataset())
    clinic.finish()
    (gone,) = (each.SOPInstanceUID for each in pacs.visible("SEG"))
    if mishap == "lost answer":
        faults = iter([STORE_AND_ABORT])
        pacs.fault = lambda instance: next(faults, None) if instance.Modality == "KO" else None
    elif mishap == "rejected there":
        pacs.rejected.add(gone)
    else:
        del pacs.stored[gone]
    reject(web.client(), 1).raise_for_status()
    clinic.finish()
    assert clinic.retry().outboxes["pacs"].problems == {}
    shown = [each for each in pacs.visible() if each.Modality not in ("XC", "KO")]
    assert all("WITHDRAWN" in each.SeriesDescription for each in shown)


def test_resend_brings_a_withdrawal_that_was_dismissed(web, pacs):
    clinic = web.clinic
    clinic.receive(photo_dataset())
    clinic.finish()
    pacs.fault = lambda _instance: 0xC000
    refile(web.client(), 1, OTHER).raise_for_status()
    for ids in clinic.finish().outboxes["pacs"].stuck_ids.values():
        command(clinic, "dismiss", *ids, "--reason", "It is being replaced.")
    pacs.fault = failing("none", None)
    command(clinic, "resend", "--to", "pacs")
    assert clinic.finish().outboxes["pacs"].problems == {}
    left = [
        each for each in pacs.visible() if each.PatientID == "SIM-0001" and each.Modality not in ("XC", "KO")
    ]
    assert [each.SeriesDescription for each in left if "WITHDRAWN" not in each.SeriesDescription] == []
    assert [each.PatientID for each in pacs.visible("SEG")] == ["SIM-0002"]


def test_a_pacs_that_takes_nothing_is_sent_nothing_and_fails_the_check(clinic):
    with strict_pacs(clinic, set(CLASSES) - {uid.CTImageStorage}):
        clinic.receive(photo_dataset())
        clinic.finish()
        check = next(each for each in check_site(clinic.config) if each.subject == "Destination pacs")
    assert (clinic.overview().outboxes["pacs"].sent, bool(check.problem)) == (0, True)


def test_a_segmentation_is_let_go_when_its_held_image_is_then_declined(clinic, pacs):
    pacs.fault = failing("XC", 0xC000)
    clinic.receive(photo_dataset())
    clinic.finish()
    pacs.fault = failing("XC", 0x0122)
    with clinic.database.writing() as session:
        retry_failed(session, Delivery.input_id.is_not(None))
    outbox = clinic.finish().outboxes["pacs"]
    assert (outbox.problems, outbox.left_out_originals, pacs.visible("SEG")) == ({}, 1, [])
