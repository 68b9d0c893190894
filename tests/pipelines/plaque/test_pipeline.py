import json

import cv2
import numpy as np
import pytest

from pipelines.findings import Status
from pipelines.images import Context, Photo
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from tests.benchmarks.plaque_accuracy import CHANGES, read_rgb, score_real_photos
from tests.benchmarks.plaque_alterations import FRAMES, bordered, field_stop, stopped, with_gains
from tests.benchmarks.plaque_painting import paint_from_the_left


def run(rgb):
    return analyse(Photo(np.ascontiguousarray(rgb)), Settings(), Context())


@pytest.mark.parametrize("camera", ["pale", "green", "neutral"])
@pytest.mark.parametrize("percent", [0, 15, 50, 85])
def test_bqi_and_labels_follow_the_truth(simulated, camera, percent):
    truth = simulated(4, camera=camera, coverage_percent=percent)
    findings = run(truth.photo.rgb)
    assert findings.details["bqi"] == pytest.approx(truth.bqi, abs=3)
    assert (findings.labels == truth.labels).mean() > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_red_at_the_gums_edge_is_not_plaque(simulated, seed):
    details = run(simulated(seed, coverage_percent=0).photo.rgb).details
    assert details["bqi"] < 0.3
    assert details["gum_band"] < 1


@pytest.mark.parametrize("change", CHANGES)
def test_handling_the_photo_does_not_move_bqi(simulated, change):
    rgb = simulated().photo.rgb
    assert run(CHANGES[change](rgb)).details["bqi"] == pytest.approx(run(rgb).details["bqi"], abs=0.7)


def test_black_bars_do_not_move_bqi(simulated):
    rgb = simulated().photo.rgb
    findings = run(np.pad(rgb, ((100, 100), (150, 150), (0, 0))))
    assert findings.details["bqi"] == pytest.approx(run(rgb).details["bqi"], abs=1)
    assert not findings.labels[:95].any()


@pytest.mark.parametrize("camera", ["pale", "green"])
@pytest.mark.parametrize("frame", FRAMES)
def test_a_frame_changes_nothing(simulated, camera, frame):
    rgb = simulated(camera=camera).photo.rgb
    plain, framed = run(rgb).details, run(FRAMES[frame](rgb)).details
    assert framed["bqi"] == pytest.approx(plain["bqi"], abs=1)
    assert [tooth["whole"] for tooth in framed["teeth"]] == [tooth["whole"] for tooth in plain["teeth"]]


@pytest.mark.parametrize("blur_px", [0, 5])
@pytest.mark.parametrize("page", [(0, 0, 0), (255, 255, 255)])
def test_a_field_stop_leaves_the_bqi_of_what_it_shows(simulated, page, blur_px):
    truth = simulated()
    inside = field_stop(truth.photo.rgb)
    shown = truth.labels[inside & (truth.labels > 0)]
    findings = run(bordered(stopped(truth.photo.rgb, blur_px), page))
    assert findings.details["bqi"] == pytest.approx(100 * (shown == 2).mean(), abs=2)


def test_a_frame_does_not_hide_blur(simulated):
    blurred = cv2.GaussianBlur(simulated().photo.rgb, (0, 0), 11)
    assert "blurred" in run(FRAMES["white border"](blurred)).reason


@pytest.mark.parametrize("gain", [0.7, 1.15])
def test_the_cameras_red_gain_does_not_move_bqi(simulated, gain):
    truth = simulated(coverage_percent=0)
    rgb = with_gains(paint_from_the_left(truth.photo.rgb, truth.labels > 0, 40, "faint"), (0.8, 0.8, 0.8))
    assert run(with_gains(rgb, (gain, 1, 1))).details["bqi"] == pytest.approx(run(rgb).details["bqi"], abs=2)


@pytest.mark.parametrize("camera", ["pale", "green"])
@pytest.mark.parametrize("percent", [50, 75, 90])
def test_a_thin_coat_is_counted_or_refused(simulated, camera, percent):
    truth = simulated(camera=camera, coverage_percent=0)
    findings = run(paint_from_the_left(truth.photo.rgb, truth.labels > 0, percent, "thin"))
    assert findings.status == Status.NOT_MEASURED or findings.details["bqi"] == pytest.approx(percent, abs=8)


def test_a_crown_does_not_lend_its_number_to_a_neighbour(simulated):
    truth, crowned = simulated(3), simulated(3, crowned_share=1)
    middle = truth.teeth == truth.teeth[180, 320]
    photo = Photo(np.where(middle[..., None], crowned.photo.rgb, truth.photo.rgb))
    assert analyse(truth.photo, Settings(), Context(tooth="FDI 11")).status == Status.MEASURED
    assert analyse(photo, Settings(), Context()).status == Status.MEASURED
    assert "in the middle of the photo" in analyse(photo, Settings(), Context(tooth="FDI 11")).reason


@pytest.mark.parametrize("camera", ["pale", "green"])
@pytest.mark.parametrize("percent", [93, 100])
def test_covered_teeth_never_score_low(simulated, camera, percent):
    findings = run(simulated(camera=camera, coverage_percent=percent).photo.rgb)
    assert findings.status == Status.NOT_MEASURED or findings.details["grade"] == 8


def test_labels_have_the_photos_size_and_agree_with_bqi(simulated):
    findings = run(cv2.resize(simulated().photo.rgb, (3001, 1703)))
    assert findings.labels.shape == (1703, 3001)
    share = (findings.labels == 2).sum() / (findings.labels > 0).sum()
    assert 100 * share == pytest.approx(findings.details["bqi"], abs=0.2)


def test_crowns_are_not_tooth(simulated):
    mixed, natural = simulated(3, crowned_share=0.4), simulated(3)
    crowns = (natural.labels > 0) & (mixed.labels == 0)
    assert crowns.mean() > 0.05
    assert (run(mixed.photo.rgb).labels[crowns] > 0).mean() < 0.1


def test_a_wire_and_a_glint_are_not_tooth(simulated):
    rgb = simulated(coverage_percent=0).photo.rgb.copy()
    clean = run(rgb)
    x, y = next(tooth["centre_px"] for tooth in clean.details["teeth"] if tooth["central"])
    rgb[y + 25 : y + 39] = np.random.default_rng(0).integers(50, 110, (14, 640, 1))
    cv2.circle(rgb, (x, y - 20), 4, (200, 190, 255), cv2.FILLED)
    findings = run(rgb)
    assert (findings.labels[y + 28 : y + 36] > 0).mean() < 0.1
    assert findings.labels[y - 20, x] == 0
    assert findings.details["bqi"] < 0.5
    assert len(findings.details["teeth"]) == len(clean.details["teeth"])


@pytest.mark.eval_data
def test_real_photos(eval_data):
    entries = json.loads((eval_data / "qlf" / "labels.json").read_text())
    scores = score_real_photos(eval_data / "qlf", [entry for entry in entries if entry["coverage"]])
    least = {"measured": 0.95, "in range": 0.9, "background": 0.97, "tooth": 0.97, "plaque": 0.97}
    assert [name for name in least if np.mean(scores[name]) < least[name]] == []
    for entry in entries:
        if not entry["coverage"]:
            assert run(read_rgb(eval_data / "qlf" / entry["file"])).status == Status.NOT_MEASURED


@pytest.mark.eval_data
def test_real_white_light_photos_are_skipped(eval_data):
    reasons = [run(read_rgb(path)).reason for path in (eval_data / "white-light").glob("*.jpg")]
    assert reasons
    assert all("white-light" in reason for reason in reasons)
