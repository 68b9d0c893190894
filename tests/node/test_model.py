"""Random days at a clinic whose staff mistype and whose peers misbehave. At rest, everyone must agree."""

import os
import random
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from io import BytesIO

import pytest
from PIL import Image
from pydicom.uid import generate_uid

from dicom_io.elements import assign
from dicom_io.identity import Identity, read_identity
from dicom_io.instances.wrapping import Subject, wrap
from node.jobs import deliveries
from node.store.patients import ids_of, patient_of
from node.store.revisions import latest_scan
from node.store.tables import WITHDRAWN, Delivery, DeliveryState, Input, InputState, Result, ResultKind
from tests.support.datasets import simulated_photo
from tests.support.filing import held_inputs, refile, upload
from tests.support.review import read, reject, save
from tests.support.rough_peers import SMALLEST_MEASURABLE_PX
from tests.support.strict_peers import ABORT, STORE_AND_ABORT, LaggingEhr, in_place_of_the_ehr, strict_pacs

STEPS = 40
DAYS = (date(2026, 1, 15), date(2026, 6, 15))


@dataclass(frozen=True)
class Person:
    ids: tuple[str, ...]  # the EHR knows the first
    family: str
    given: str
    born: date

    def form(self, patient_id=None, initial=""):
        given = f"{self.given} {initial}".strip()
        return {
            "id": patient_id or self.ids[0],
            "family_name": self.family,
            "given_name": given,
            "birth_date": str(self.born),
        }

    @property
    def identity(self):
        return Identity(f"{self.family}^{self.given}", str(self.born))


PEOPLE = (
    Person(("7", "70"), "Zwilling", "Eins", date(2001, 2, 3)),
    Person(("8",), "Zwilling", "Zwei", date(2001, 2, 3)),
    Person(("78",), "Müller", "Prüfung", date(1960, 5, 6)),
)
IDS = [each for person in PEOPLE for each in person.ids]


class Day:
    """Staff always give the right name, though not always the right id, and settle what they see."""

    def __init__(self, web, seed):
        self.clinic, self.client, self.chance = web.clinic, web.client(), random.Random(seed)
        self.photos = []  # each with its person and its day
        self.sent, self.acknowledged = [], set()

    def some_id(self, person):
        return self.chance.choice(IDS if self.chance.random() < 0.3 else person.ids)

    def new_photo(self):
        photo = simulated_photo(1 + len(self.photos) % 4, SMALLEST_MEASURABLE_PX).photo
        rgb = photo.rgb.copy()
        rgb[0, 0, 0] = len(self.photos)
        self.photos.append((replace(photo, rgb=rgb), self.chance.choice(PEOPLE), self.chance.choice(DAYS)))
        return len(self.photos) - 1

    def push(self, number=None):
        photo, person, day = self.photos[number := self.new_photo() if number is None else number]
        name = self.chance.choice([str, str.upper, lambda name: name.replace("ü", "ue")])(
            person.identity.name
        )
        dataset = wrap(photo, Subject(self.some_id(person), name, person.born, taken_on=day))
        if self.chance.random() < 0.5:
            assign(dataset, SOPInstanceUID=generate_uid(entropy_srcs=[str(self.chance.random())]))
        self.clinic.receive(dataset, sender=self.chance.choice(["SCANNER", "SCANNER", "CAMERA"]))
        self.acknowledged.add(number)

    def resend(self):
        if self.photos:
            self.push(self.chance.randrange(len(self.photos)))

    def upload(self):
        photo, person, day = self.photos[number := self.new_photo()]
        Image.fromarray(photo.rgb).save(file := BytesIO(), "PNG")
        if self.ok(
            upload(self.client, file.getvalue(), patient=person.form(self.some_id(person)), taken_on=str(day))
        ):
            self.acknowledged.add(number)

    def sign(self):
        self.on_a_result(lambda scan, _: save(self.client, scan["row"]["id"], sign=True))

    def reject(self):
        self.on_a_result(lambda scan, _: reject(self.client, scan["row"]["id"]))

    def analyse_again(self):
        url = "/api/results/{}/analysis"
        self.on_a_result(
            lambda scan, _: self.client.post(
                url.format(scan["row"]["id"]), json={"revision": scan["revision"]}
            )
        )

    def rename(self):
        self.on_a_result(
            lambda scan, person: refile(
                self.client, scan["row"]["id"], person.form(scan["row"]["patient"]["id"], "M")
            )
        )

    def move(self):
        self.on_a_result(
            lambda scan, person: refile(self.client, scan["row"]["id"], person.form(self.some_id(person)))
        )

    def merge(self):
        url = "/api/visits/{}/merging"
        self.on_a_result(
            lambda scan, _: self.client.post(
                url.format(scan["row"]["patient"]["visit_id"]), json={"id": self.chance.choice(IDS)}
            )
        )

    def settle_a_hold(self):
        for held in held_inputs(self.client)[:1]:
            self.ok(
                self.client.post(f"/api/inputs/{held['id']}/refiling", json=self.person_of(held["id"]).form())
            )

    def on_a_result(self, act):
        if inputs := self.clinic.rows(Input, Input.result_id.is_not(None)):
            chosen = self.chance.choice(inputs)
            self.ok(act(read(self.client, chosen.result_id), self.person_of(chosen.id)))

    def number_of(self, received):
        return (self.clinic.files.root / received.path).read_bytes()[-3 * 256 * 144]

    def person_of(self, input_id):
        return self.photos[self.number_of(self.clinic.rows(Input, Input.id == input_id)[0])][1]

    def ok(self, answer):
        assert answer.status_code in (201, 204, 409, 422), answer.text
        return answer.is_success


ACTIONS = {"push": 5, "upload": 2, "resend": 3, "sign": 3, "reject": 1, "analyse_again": 1}
ACTIONS |= {"rename": 1, "move": 3, "merge": 2, "settle_a_hold": 2}


@pytest.mark.parametrize("seed", range(int(os.environ.get("GUMLINE_MODEL_SEEDS", 2))))
def test_at_rest_each_image_stands_at_most_once_under_its_person_and_the_peers_agree(web, monkeypatch, seed):
    monkeypatch.setattr(deliveries, "FIRST_PAUSE_SECONDS", 60)
    clinic, day, faults = web.clinic, Day(web, seed), random.Random(seed)
    with strict_pacs(clinic) as pacs, in_place_of_the_ehr(clinic, LaggingEhr()) as ehr:
        charts = {f"Patient/{ehr.add(as_resource(each))['id']}": each for each in PEOPLE}
        pacs.fault = lambda _instance: faults.choice([None] * 12 + [0xA700, 0xC000, ABORT, STORE_AND_ABORT])
        ehr.fault = lambda _method: faults.choice([None] * 60 + [503, 403, "lose", "lose"])
        for step in range(STEPS):
            getattr(day, day.chance.choices(list(ACTIONS), list(ACTIONS.values()))[0])()
            if day.chance.random() < 0.7:
                clinic.retry() if step % 3 == 0 else clinic.analyse()
            if day.chance.random() < 0.1:
                ehr.catch_up()
        pacs.fault = ehr.fault = lambda _any: None
        clinic.finish()
        assert clinic.retry().is_idle

    held = clinic.rows(Delivery, Delivery.state == DeliveryState.HELD)
    assert all(each.destination == "ehr" and "patient" in each.reason for each in held), [
        each.reason for each in held
    ]
    standing, withdrawn = Counter(), set()
    with clinic.database.reading() as session:
        for result in session.query(Result).filter_by(kind=ResultKind.SCAN):
            number = day.number_of(result.inputs[0])
            if result.status == WITHDRAWN:
                withdrawn.add(number)
            else:
                standing[number] += 1
            if scan := latest_scan(result, clinic.files.root):
                person, is_held = (
                    day.photos[number][1],
                    result.revisions[-1].id in {each.revision_id for each in held},
                )
                assert_agreement(scan.record, person, pacs, ehr, charts, is_held)
                if result.status != WITHDRAWN:
                    assert Identity(result.visit.patient_name, result.visit.birth_date).confirms(
                        person.identity
                    )
                    ids = {each.id for each in ids_of(session, patient_of(result.visit))}
                    assert not (is_held and person.ids[0] == result.visit.patient_id), ids
    waiting = {day.number_of(each) for each in clinic.rows(Input, Input.state == InputState.HELD)}
    assert set(standing.values()) == {1}
    assert set(standing) | withdrawn | waiting == day.acknowledged


def as_resource(person):
    return {
        "resourceType": "Patient",
        "identifier": [{"system": "urn:example:mrn", "value": person.ids[0]}],
        "name": [{"family": person.family, "given": [person.given]}],
        "birthDate": str(person.born),
    }


def assert_agreement(record, person, pacs, ehr, charts, is_held):
    filed = [
        each for each in ehr.find("Observation") if each["identifier"][1]["value"].startswith(record.uid)
    ]
    live = [each for each in filed if each["status"] != "entered-in-error"]
    visible = {each.SOPInstanceUID: each for each in pacs.visible() if each.Modality != "KO"}
    assert {charts[each["subject"]["reference"]] for each in filed} <= {person}
    assert len({each["identifier"][0]["value"] for each in filed}) == len(filed)
    if record.revision.withdrawal:
        assert (
            live,
            visible.keys() & {each.sop_uid for each in record.issued} - {*record.dicom_files.values()},
        ) == ([], set())
        return
    assert all(read_identity(visible[each]).confirms(person.identity) for each in record.dicom_files.values())
    if not is_held:
        values = sorted(each["valueQuantity"]["value"] for each in live if "valueQuantity" in each)
        assert values == sorted(each.value for each in record.measurements if each.value is not None)
        assert {each["status"] == "preliminary" for each in live} == {not record.revision.signatures}
