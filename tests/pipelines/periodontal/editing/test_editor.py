import json
import math
import weakref
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.editing import EditError
from pipelines.images import Context, Spacing, Volume
from pipelines.periodontal.editing.editor import ScanEditor
from pipelines.periodontal.editing.redrawing import HAND_SPREAD_MM
from pipelines.periodontal.editing.state import restore
from pipelines.periodontal.edits import Drag, Draw, Edits, Hide, Point
from pipelines.periodontal.measure.masks import landmarks_in
from pipelines.periodontal.measure.refusals import Refusal
from pipelines.periodontal.pipeline import analyse
from pipelines.periodontal.report import MOTION_UNJUDGED
from pipelines.periodontal.settings import Settings
from pipelines.periodontal.simulator.anatomy import Site
from pipelines.periodontal.simulator.view import Pose
from pipelines.periodontal.vocabulary import Landmark, Tissue
from tests.pipelines.periodontal.scans import per_b_scan, shaken, small_scan, values_of
from tests.support.editing import corrected, open_editor

DISTANCE = ("gumline-crest", "scan")
THICKNESS, SHORTEST = ("gum-thickness", "scan"), ("gumline-bone-3d", "scan")


def opened(volume):
    return open_editor(volume, Settings(), Context())


def after(editor, *steps):
    return editor.preview(Edits(steps=steps))


def analysed(volume, *steps):
    return corrected(volume, Settings(), Context(), Edits(steps=steps))


def line(preview, landmark, key="position_mm"):
    return np.array(preview.view["lines"][landmark][key], float)


def shift(editor, landmark, rootward_mm, b_scan=12, reach_mm=None):
    plain = after(editor)
    to_mm = line(plain, landmark)[b_scan] + plain.view["rootward"] * rootward_mm
    return Drag(landmark=landmark, b_scan=b_scan, position_mm=to_mm, reach_mm=reach_mm)


def hide(landmark, first=0, last=23):
    return Hide(landmark=landmark, first_b_scan=first, last_b_scan=last)


def true_line(scan, landmark, with_depth=True):
    points = [
        Point(b_scan=b_scan, position_mm=position_mm, depth_mm=depth_mm if with_depth else None)
        for b_scan, (position_mm, depth_mm) in enumerate(scan.landmarks_mm[:, Landmark[landmark.upper()]])
    ]
    return Draw(landmark=landmark, points=points)


@pytest.fixture(scope="module")
def editor(scan):
    return opened(scan.volume)


@pytest.fixture(scope="module", params=[Pose(), Pose(tilt_deg=20, standoff_mm=0.4, crown_last=True)])
def held(request):
    scan = small_scan(pose=request.param)
    return scan, opened(scan.volume)


@pytest.mark.parametrize(("landmark", "mm"), [("crest", 0.8), ("crest", -0.6), ("gumline", -0.4)])
def test_moving_a_line_along_the_tooth_moves_the_distance_as_far(held, landmark, mm):
    scan, editor = held
    tilt = np.radians(20 if after(editor).view["rootward"] < 0 else 0)
    moved = values_of(after(editor, shift(editor, landmark, mm * np.cos(tilt))))
    change_mm = mm if landmark == "crest" else -mm
    assert moved[DISTANCE] - values_of(after(editor))[DISTANCE] == pytest.approx(change_mm, abs=0.04)
    assert moved[DISTANCE] == pytest.approx(np.median(scan.distance_mm) + change_mm, abs=0.12)


def test_corrupting_and_then_correcting_restores_the_truth(held):
    scan, editor = held
    wrong = shift(editor, "crest", 1.2), shift(editor, "gumline", 0.7)
    back = after(editor, *wrong, shift(editor, "crest", 0), shift(editor, "gumline", 0))
    assert values_of(back) == pytest.approx(values_of(after(editor)), abs=0.015)
    redrawn = after(editor, *wrong, true_line(scan, "gumline"), true_line(scan, "crest"))
    assert redrawn.view["distance_mm"] == pytest.approx(scan.distance_mm, abs=0.08)


def test_neighbours_follow_within_the_reach_and_gaps_stay_gaps(editor):
    plain = after(editor)
    step = shift(editor, "crest", 0.6, reach_mm=4 * plain.view["b_scan_pitch_mm"])
    moved_mm = line(after(editor, hide("crest", 13, 13), step), "crest") - line(plain, "crest")
    expected_mm = 0.6 * np.array([0, 0, 0.146, 0.5, 0.854, 1, np.nan, 0.5, 0.146, 0, 0])
    assert moved_mm[7:18] == pytest.approx(expected_mm, abs=0.002, nan_ok=True)


def test_a_given_depth_is_kept(editor):
    depth_mm = line(after(editor), "crest", "depth_mm")[12] + 0.3
    step = shift(editor, "crest", 0.5).model_copy(update={"depth_mm": depth_mm})
    assert line(after(editor, step), "crest", "depth_mm")[12] == pytest.approx(depth_mm, abs=0.001)


def test_hiding_most_of_the_crest_gives_no_number_and_no_bone_there(scan):
    findings = analysed(scan.volume, hide("crest", 0, 15))
    assert findings.reason == Refusal.NO_BONE
    assert (findings.labels == Tissue.BONE).any(axis=(1, 2)).tolist() == [False] * 16 + [True] * 8
    assert "Bone crest: corrected by hand in 16 of 24 B-scans." in findings.caveats


def test_hiding_the_gumline_gives_no_number_and_no_gum_there(scan):
    findings = analysed(scan.volume, hide("gumline", 0, 15))
    assert findings.reason == Refusal.NO_MARGIN
    assert (findings.labels == Tissue.GINGIVA).any(axis=(1, 2)).tolist() == [False] * 16 + [True] * 8


@pytest.mark.parametrize("with_depth", [True, False])
def test_a_drawn_crest_gives_a_distance_but_nothing_that_needs_the_bone(with_depth):
    scan = small_scan(b_scans=8, site=Site(1, bone_shows=False))
    findings = analysed(scan.volume, true_line(scan, "crest", with_depth))
    values = values_of(findings)
    assert values[DISTANCE] == pytest.approx(np.median(scan.distance_mm), abs=0.08)
    assert findings.measurements[0].uncertainty > 1.96 * HAND_SPREAD_MM
    assert not {THICKNESS, SHORTEST} & set(values)
    tips_mm = [landmarks_in(mask)[Landmark.CREST, 0] * 0.04 for mask in findings.labels]
    assert tips_mm == pytest.approx(scan.crest_mm, abs=0.05)


def test_a_crest_dragged_off_the_bone_has_no_thickness(editor):
    assert {THICKNESS, SHORTEST} <= set(values_of(after(editor, shift(editor, "crest", 0.3))))
    assert not {THICKNESS, SHORTEST} & set(values_of(after(editor, shift(editor, "crest", -0.4))))


def test_a_scan_in_which_the_network_traced_nothing_can_be_drawn(held):
    scan, _ = held
    survey, *measured_with = restore(
        analyse(scan.volume, Settings(), Context()).state, scan.volume, Settings()
    )
    blind = replace(
        survey,
        lines=replace(survey.lines, points_mm=survey.lines.points_mm * np.nan, rootward=1),
        segmentation=replace(survey.segmentation, confidence=survey.segmentation.confidence * 0),
        pose=replace(survey.pose, tilt_deg=0),
    )
    editor, gumline = ScanEditor(blind, *measured_with, Settings()), true_line(scan, "gumline")
    drawn = after(editor, gumline, true_line(scan, "crest"))
    assert values_of(drawn)[DISTANCE] == pytest.approx(np.median(scan.distance_mm), abs=0.08)
    assert MOTION_UNJUDGED in drawn.view["caveats"]
    with pytest.raises(EditError, match="how deep"):
        after(editor, gumline, true_line(scan, "crest", with_depth=False))

    rootless = replace(blind, anatomy=replace(blind.anatomy, tooth=blind.anatomy.outer))
    drawn = after(ScanEditor(rootless, *measured_with, Settings()), gumline, true_line(scan, "crest"))
    assert drawn.measurements[0].absent_reason == Refusal.NO_AXIS


def test_a_smooth_line_does_not_lift_a_refusal_for_motion(scan):
    editor = opened(shaken(scan.volume, 1, [0] * 12 + [20] * 12))
    preview = after(editor, true_line(scan, "gumline", with_depth=False))
    assert preview.measurements[0].absent_reason == Refusal.MOTION
    assert set(preview.view["distance_mm"]) == {None}


@pytest.mark.parametrize("mm", [0.6, -0.6])
def test_labels_and_marks_follow_the_lines(held, mm):
    scan, editor = held
    findings = analysed(scan.volume, shift(editor, "crest", mm), shift(editor, "gumline", mm))
    tips_mm = np.array([landmarks_in(mask)[:2, 0] for mask in findings.labels]) * 0.04
    assert tips_mm[:, 0] == pytest.approx(per_b_scan(findings, "gumline_mm"), abs=0.06)
    assert tips_mm[:, 1] == pytest.approx(per_b_scan(findings, "crest_mm"), abs=0.06)
    for each in findings.measurements:
        pixel_mm = findings.key_images[each.mark.key_image].pixel_mm
        assert math.dist(*each.mark.points) * pixel_mm == pytest.approx(abs(each.value), abs=0.01)


@pytest.mark.parametrize(
    ("landmark", "changes", "words"),
    [
        ("crest", {"position_mm": 1.0}, "from the gumline"),
        ("gumline", {"position_mm": 7.0}, "from the gumline"),
        ("cej", {"position_mm": 7.0}, "than the CEJ"),
        ("crest", {"position_mm": 8.5}, "outside the scan"),
        ("crest", {"position_mm": 7.95}, "would leave the scan"),
        ("crest", {"b_scan": 24}, "no B-scan 25"),
        ("crest", {"b_scan": 3}, "draw the line"),
        ("crest", {"depth_mm": 0.1}, "under the gum"),
        ("crest", {"depth_mm": 99}, "under the gum"),
        ("gumline", {"depth_mm": 4.0}, "on the surface"),
    ],
)
def test_impossible_edits_are_rejected(editor, landmark, changes, words):
    step = shift(editor, landmark, 0, b_scan=22 if landmark == "crest" else 12).model_copy(update=changes)
    with pytest.raises(EditError, match=words):
        after(editor, hide("crest", 3, 3), step)


def test_the_edited_side_outranks_the_profiles(scan):
    editor = open_editor(scan.volume, Settings(mesial_side="first"), Context())
    for side, name in ((None, "Mesial third"), ("last", "Distal third")):
        assert editor.preview(Edits(mesial_side=side)).measurements[2].region.name == name


@st.composite
def steps(draw):
    landmark, near_mm = draw(st.sampled_from([("gumline", 2.0), ("crest", 5.5), ("cej", 3.0)]))
    first, last = sorted(draw(st.lists(st.integers(0, 23), min_size=2, max_size=2, unique=True)))
    to_mm = near_mm + draw(st.floats(-1, 1))
    drag = Drag(landmark=landmark, b_scan=last, position_mm=to_mm, reach_mm=draw(st.none() | st.floats(0, 4)))
    ends = [Point(b_scan=first, position_mm=to_mm), Point(b_scan=last, position_mm=near_mm)]
    return draw(st.sampled_from([drag, hide(landmark, first, last), Draw(landmark=landmark, points=ends)]))


@settings(max_examples=12)
@given(
    edits=st.builds(Edits, steps=st.lists(steps(), max_size=4), mesial_side=st.sampled_from([None, "last"]))
)
def test_the_preview_is_what_the_analysis_gives(scan, editor, edits):
    try:
        preview = editor.preview(edits)
    except EditError as error:
        with pytest.raises(EditError, match=str(error)):
            corrected(scan.volume, Settings(), Context(), edits)
        return
    findings = corrected(scan.volume, Settings(), Context(), edits)
    assert preview.measurements == tuple(replace(each, mark=None) for each in findings.measurements)
    assert preview.view["distance_mm"] == findings.details["distance_mm"]
    assert json.loads(json.dumps(preview.view, allow_nan=False)) == preview.view


def test_the_extents_put_the_lines_on_the_pictures(held):
    scan, editor = held
    extents, grey = after(editor).view["pictures"], editor.picture("b-scan", 12)
    left_mm, right_mm, top_mm, bottom_mm = extents["b-scan"].values()
    for share in (0.1, 0.5, 0.9):  # clear of the gum's steep margin
        a_line = round((left_mm + share * (right_mm - left_mm)) / scan.volume.spacing.a_line_mm)
        surface_mm = (scan.labels(12)[:, a_line] > 0).argmax() * scan.volume.spacing.depth_mm
        row = round((surface_mm - top_mm) / (bottom_mm - top_mm) * len(grey))
        column = grey[:, round(share * grey.shape[1])]
        assert column[row : row + 8].mean() > column[row - 16 : row - 8].mean() + 60

    projection = editor.picture("projection")
    _, _, top_mm, bottom_mm = extents["projection"].values()
    offsets_mm = np.linspace(-1, 1, 41)
    rows = (scan.gumline_mm + offsets_mm[:, None] - top_mm) / (bottom_mm - top_mm) * len(projection)
    along_gumline = projection[rows.astype(int), np.arange(2, projection.shape[1], 4)].mean(axis=1)
    assert abs(offsets_mm[along_gumline.argmin()]) < 0.15  # the margin casts a shadow


@pytest.mark.parametrize(("name", "index"), [("b-scan", 24), ("b-scan", -1), ("photo", 0)])
def test_an_unknown_picture_is_rejected(editor, name, index):
    with pytest.raises(EditError, match="no such picture"):
        editor.picture(name, index)


def test_the_editor_lets_the_volume_go(scan):
    samples = scan.volume.samples[:4].copy()
    editor, kept = opened(replace(scan.volume, samples=samples)), weakref.ref(samples)
    del samples
    assert kept() is None
    assert after(editor).view["b_scans"] == 4


@pytest.mark.parametrize(
    ("spacing", "refusal"), [(None, Refusal.NO_SPACING), (Spacing(0.015, 0.04, 0.1), Refusal.NOISE)]
)
def test_a_scan_without_lines_cannot_be_opened(spacing, refusal):
    noise = np.random.default_rng(0).rayleigh(300, (4, 400, 200)).astype(np.uint16)
    with pytest.raises(EditError, match=refusal):
        opened(Volume(noise, spacing))
