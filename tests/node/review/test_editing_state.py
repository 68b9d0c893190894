"""A revision keeps what the networks found, so that a reviewer needs none of them."""

import json
import shutil

import numpy as np
import pytest

from node.access.logins import Visitor
from node.config.profiles import Profile
from node.results.file_names import EDITING_STATE
from node.results.record import Corrections
from node.review import decisions, editors
from node.review.cases import open_case
from node.review.child import ReviewChild
from node.store.tables import Revision, Role
from pipelines.editing import CANNOT_CORRECT
from pipelines.periodontal.segment.model import SHIPPED_WEIGHTS
from tests.node.review.test_grading import BY_HAND, blurred_dataset
from tests.support.datasets import (
    photo_dataset,
    scan_dataset,
    simulated_scan,
    unsure_dataset,
    white_light_dataset,
)
from tests.support.review import all_plaque_on_a_tooth, read, result_ids, save


def moved_crest(by_mm):
    position_mm = float(simulated_scan().crest_mm[6]) + by_mm
    step = {"kind": "drag", "landmark": "crest", "b_scan": 6, "position_mm": position_mm, "reach_mm": None}
    return {"edits": {"steps": [step]}}


def analysed(web, *datasets):
    web.clinic.receive(*datasets)
    web.clinic.analyse()
    return web.client(), *result_ids(web.client())


def states(clinic):
    return sorted(clinic.config.data_dir.rglob(EDITING_STATE))


def test_a_scan_is_corrected_and_signed_after_its_weights_and_calibration_are_gone(web, tmp_path):
    grid = [[a, b, a * 0.034, b * 0.125] for a in (0, 50, 100, 150, 199) for b in (0, 3, 6, 9, 11)]
    files = {"calibration": tmp_path / "scanner.json", "weights": tmp_path / "site.safetensors"}
    files["calibration"].write_text(json.dumps({"grid": grid}))
    shutil.copyfile(SHIPPED_WEIGHTS, files["weights"])
    object.__setattr__(web.clinic.config, "profiles", (Profile(name="scanner", periodontal=files),))
    client, scan = analysed(web, scan_dataset())
    before = read(client, scan)["analysis"]
    assert ("model site sha256:" in before["algorithm"], "calibration sha256:" in before["algorithm"]) == (
        True,
        True,
    )
    for path in files.values():
        path.unlink()

    assert client.post(f"/api/results/{scan}/preview", json={}).json()["values"] == before["values"]
    save(client, scan, moved_crest(-0.5)).raise_for_status()
    save(client, scan, sign=True).raise_for_status()
    first_mm = read(client, scan)["analysis"]["values"][0]["value"]
    shown = client.post(f"/api/results/{scan}/preview", json=moved_crest(-0.7)).json()
    save(client, scan, moved_crest(-0.7), sign=True).raise_for_status()
    after = read(client, scan)["analysis"]
    calibrated_mm = 0.2 * 0.034 / simulated_scan().volume.spacing.a_line_mm
    assert (after["values"], after["algorithm"]) == (shown["values"], before["algorithm"])
    assert abs(after["values"][0]["value"] - first_mm) == pytest.approx(calibrated_mm, abs=0.03)
    assert (len(web.clinic.rows(Revision)), len(states(web.clinic))) == (4, 1)


def test_photos_are_corrected_and_graded_under_their_own_model_once_it_is_replaced(web, monkeypatch):
    client, photo, refused = analysed(web, photo_dataset(), blurred_dataset())
    before = read(client, photo)["analysis"]
    monkeypatch.setattr("pipelines.plaque.segment.inference._predict", None)
    monkeypatch.setattr("pipelines.plaque.report._VERSION", "99")
    save(client, photo, all_plaque_on_a_tooth(client, photo), sign=True).raise_for_status()
    save(client, refused, BY_HAND, sign=True).raise_for_status()
    after, graded = (read(client, each)["analysis"] for each in (photo, refused))
    assert after["values"][0]["value"] > before["values"][0]["value"]
    assert after["algorithm"] == graded["algorithm"].replace(" (graded by hand)", "") == before["algorithm"]


def test_an_image_is_decoded_once_for_its_previews_and_its_revisions(web, monkeypatch):
    client, scan = analysed(web, scan_dataset())
    loads, load_scan = [], editors.load_scan
    monkeypatch.setattr(editors, "load_scan", lambda *a, **k: loads.append(a) or load_scan(*a, **k))
    client.get(f"/api/results/{scan}/pictures/b-scan").raise_for_status()
    save(client, scan, moved_crest(-0.5)).raise_for_status()
    save(client, scan, moved_crest(-0.5) | {"surface": "lingual"}).raise_for_status()
    assert len(loads) == 1


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def of_another_format(path):
    with np.load(path) as arrays:
        changed = dict(arrays) | {"format": np.array(2)}
    np.savez(path, **changed)


@pytest.mark.parametrize("spoil", [flip_a_byte, of_another_format, lambda path: path.unlink()])
def test_a_spoilt_state_gives_no_number_until_the_photo_is_analysed_again(web, spoil):
    client, photo = analysed(web, photo_dataset())
    spoil(*states(web.clinic))
    assert save(client, photo, {"surface": "buccal"}).json() == {"detail": CANNOT_CORRECT}
    client.post(f"/api/results/{photo}/analysis", json={"revision": 1}).raise_for_status()
    web.clinic.analyse()
    save(client, photo, {"surface": "buccal"}).raise_for_status()


def test_the_reviewers_child_never_imports_torch(clinic):
    clinic.receive(
        scan_dataset(), photo_dataset(), blurred_dataset(), white_light_dataset(), unsure_dataset(2)
    )
    clinic.analyse()
    store, who = clinic.store, Visitor("clinician", "Test Clinician", Role.CLINICIAN, 1, has_token=True)
    threshold = {"edits": {"divergence_threshold": 9}}
    with ReviewChild() as child:
        decisions.say_light(store, child, who, open_case(store, 5), "fluorescence")
        for result_id, form in enumerate((moved_crest(-0.5), threshold, BY_HAND, BY_HAND, threshold), 1):
            case = open_case(store, result_id)
            shown = child.run(editors.preview, case.editable, corrections := Corrections(**form))
            decisions.save(store, child, who, case, corrections, sign=True, seen=shown.values_digest)
            assert open_case(store, result_id).latest.record.measurements[0].value is not None
        for result_id in (1, 2):
            assert child.run(editors.labelled, open_case(store, result_id).editable).masks
        assert not child.run(eval, "'torch' in __import__('sys').modules")
    assert len(states(clinic)) == 5
