"""What staff do about patients on the pages."""

import json
from io import BytesIO

from PIL import Image

from tests.support.datasets import simulated_photo
from tests.support.review import read

SIMULATED = {
    "id": "SIM-0001",
    "family_name": "Simulated",
    "given_name": "Patient",
    "birth_date": "1980-01-01",
}
OTHER = {"id": "SIM-0002", "family_name": "Zweite", "given_name": "Prüfung", "birth_date": "1990-02-03"}


def register_other(clinic):
    known = clinic.ehr.find("Patient")[0]
    identifier = [known["identifier"][0] | {"value": OTHER["id"]}]
    return clinic.ehr.add(
        {"resourceType": "Patient", "identifier": identifier, "birthDate": OTHER["birth_date"]}
    )


def refile(client, result_id, patient):
    form = {"revisions": {result_id: read(client, result_id)["revision"]}, "patient": patient}
    return client.post("/api/refilings", json=form)


def upload(client, content, **about):
    return client.post("/api/uploads", files={"file": content}, data={"about": json.dumps(about)})


def png(seed=1):
    Image.fromarray(simulated_photo(seed).photo.rgb).save(file := BytesIO(), "PNG")
    return file.getvalue()


def held_inputs(client):
    return client.get("/api/problems").raise_for_status().json()["inputs"]
