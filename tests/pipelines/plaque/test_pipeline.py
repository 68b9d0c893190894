import json
from collections import Counter

import cv2
import numpy as np
import pytest

from pipelines.images import Context, Photo
from pipelines.plaque.measure import screening
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from tests.benchmarks.plaque_accuracy import (
    CHANGES,
    answer,
    is_held_out,
    read_rgb,
    reframed_teeth,
    score_real_photos,
    shrunk,
    white_light_paths,
)
from tests.benchmarks.plaque_alterations import (
    CAMERAS,
    FRAMES,
    bordered,
    field_stop,
    in_shaded_frame,
    stopped,
    with_gains,
)
from tests.benchmarks.plaque_outlines import held_out_mouths, score_outlines
from tests.benchmarks.plaque_painting import paint_from_the_left, paint_plaque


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
    rgb = with_gains(paint_plaque(truth.photo.rgb, truth.labels > 0, 40, "faint", seed=0), (0.8, 0.8, 0.8))
    before, after = (run(each).details["bqi"] for each in (rgb, with_gains(rgb, (gain, 1, 1))))
    assert (before, after) == (pytest.approx(40, abs=3), pytest.approx(before, abs=2))


@pytest.mark.parametrize("camera", ["pale", "green"])
@pytest.mark.parametrize(("percent", "paint"), [(40, "faint"), (50, "thin"), (75, "thin"), (90, "thin")])
def test_a_thin_coat_is_counted_or_on_pale_enamel_refused(simulated, camera, percent, paint):
    truth = simulated(camera=camera, coverage_percent=0)
    findings = run(paint_from_the_left(truth.photo.rgb, truth.labels > 0, percent, paint))
    if (camera, findings.reason) != ("pale", screening.UNCLEAR_PLAQUE):
        assert findings.details["bqi"] == pytest.approx(percent, abs=8)


@pytest.mark.parametrize("change", CAMERAS)
def test_a_cameras_settings_do_not_move_bqi(simulated, change):
    photos = [with_gains(simulated(seed).photo.rgb, (0.85, 0.85, 0.85)) for seed in (1, 4)]
    shifts = [run(CAMERAS[change](rgb)).details["bqi"] - run(rgb).details["bqi"] for rgb in photos]
    assert np.abs(shifts).mean() <= 1.5


def test_a_shaded_frame_adds_no_plaque(simulated):
    rgb = simulated().photo.rgb
    assert run(in_shaded_frame(rgb)).details["bqi"] == pytest.approx(run(rgb).details["bqi"], abs=2)


def test_a_crown_does_not_lend_its_number_to_a_neighbour(simulated):
    truth, crowned = simulated(3), simulated(3, crowned_share=1)
    middle = truth.teeth == truth.teeth[180, 320]
    photo = Photo(np.where(middle[..., None], crowned.photo.rgb, truth.photo.rgb))
    natural, with_crown = (
        analyse(each, Settings(), Context(tooth="FDI 11")).measurements for each in (truth.photo, photo)
    )
    assert (natural[0].region.key, natural[0].value is None) == ("central-tooth", False)
    assert [(each.region.key, each.value is None) for each in with_crown[:2]] == [
        ("photo", False),
        ("central-tooth", True),
    ]


@pytest.mark.parametrize("camera", ["pale", "green"])
@pytest.mark.parametrize("percent", [93, 100])
def test_covered_teeth_never_score_low(simulated, camera, percent):
    findings = run(simulated(camera=camera, coverage_percent=percent).photo.rgb)
    if (camera, percent) != ("pale", 100) or "No clean natural enamel" not in str(findings.reason):
        assert findings.details["grade"] == 8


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
    rgb = simulated(3, coverage_percent=0).photo.rgb.copy()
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
            rgb = read_rgb(eval_data / "qlf" / entry["file"])
            assert answer(rgb) in ("not_measured", "unsure")  # nothing in it fluoresces
            assert answer(rgb, declared=True) == "not_measured"


@pytest.mark.eval_data
def test_real_white_light_photos_get_no_bqi(eval_data):
    photos = [read_rgb(path) for path in white_light_paths(eval_data)]
    answers = Counter(map(answer, photos))
    assert set(answers) <= {"skipped", "unsure"}
    assert answers["skipped"] >= 0.98 * len(photos) > 0
    assert "measured" not in {answer(rgb, declared=True) for rgb in photos}


@pytest.mark.eval_data
def test_reframing_real_photos_never_numbers_a_neighbour(eval_data):
    paths = [path for path in (eval_data / "qlf").glob("*.jpg") if is_held_out(path.name)]
    outcomes = Counter(stayed for path in paths for _, stayed in reframed_teeth(shrunk(read_rgb(path)), 0.06))
    assert (outcomes[False], outcomes[True] > 20) == (0, True)


@pytest.mark.eval_data
def test_real_teeth_that_were_not_trained_on_are_outlined(eval_data):
    ious, found = zip(*map(score_outlines, held_out_mouths(eval_data)), strict=True)
    assert np.mean(ious) >= 0.88
    assert np.concatenate(found).mean() >= 0.85
