import json

import cv2
import numpy as np
import pytest

from pipelines.editing import EditError
from pipelines.images import Context, Photo
from pipelines.plaque.edits import Brush, Edits, Flip, Merge, Number, Place, Split
from pipelines.plaque.measure import screening
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from pipelines.teeth import Tooth
from tests.benchmarks.plaque_painting import paint_plaque
from tests.support.editing import corrected, open_editor

NAMED = Context(tooth="FDI 11")
FDI_11, FDI_12, FDI_21 = (Tooth("FDI", number) for number in (11, 12, 21))


@pytest.fixture(scope="module")
def photo(simulated):
    """Four teeth in a row, at twice the working scale."""
    return Photo(cv2.resize(simulated().photo.rgb, (1280, 720)))


@pytest.fixture(scope="module")
def editor(photo):
    return open_editor(photo, Settings(), Context())


@pytest.fixture(scope="module")
def named_editor(photo):
    return open_editor(photo, Settings(), NAMED)


@pytest.fixture(scope="module")
def points(editor):
    return [tooth["inside_px"] for tooth in teeth(editor).values()]


def teeth(editor, *steps):
    return {tooth["key"]: tooth for tooth in editor.preview(Edits(steps=steps)).view["teeth"]}


def cut_at(point, offset_px=0):
    x, y = point
    return Split(line_px=[(x + offset_px, y - 60), (x + offset_px + 4, y), (x + offset_px, y + 60)])


def merging(first, second):
    return Merge(first_px=first, second_px=second)


def erasing(editor, key):
    steps = []
    while key in (left := teeth(editor, *steps)):
        steps.append(Flip(at_px=left[key]["inside_px"], to="background"))
    return steps


def random_step(rng, view):
    tooth, other = (view["teeth"][index]["inside_px"] for index in rng.integers(len(view["teeth"]), size=2))
    to = rng.choice(["plaque", "clean_tooth", "background"])
    flip = Flip(at_px=rng.uniform((0, 0), view["size_px"]).tolist(), to=to)
    number = Number(at_px=tooth, tooth=Tooth("FDI", int(rng.integers(11, 19))))
    line_px = rng.uniform((0, 0), view["size_px"], (2, 2)).tolist()
    brush = Brush(line_px=line_px, radius_px=rng.uniform(1, 20), to=to, teeth_only=rng.random() < 0.5)
    return [flip, brush, merging(tooth, other), cut_at(tooth), number][rng.integers(5)]


@pytest.mark.parametrize("seed", range(6))
def test_a_preview_is_the_analysis_whatever_was_done_and_undone(photo, editor, named_editor, seed):
    rng = np.random.default_rng(seed)
    editor, context = (named_editor, NAMED) if seed % 2 else (editor, Context())
    threshold, steps = (None, 2.5, 8)[seed % 3], []
    preview = editor.preview(Edits(divergence_threshold=threshold))
    for _ in range(25):
        tried = steps[:-2] if rng.random() < 0.1 else [*steps, random_step(rng, preview.view)]
        try:
            attempt = editor.preview(Edits(steps=tried, divergence_threshold=threshold))
        except EditError:
            continue
        if attempt.view["teeth"]:
            steps, preview = tried, attempt
        numbers = [tooth["number"] for tooth in preview.view["teeth"] if tooth["number"]]
        assert len(set(numbers)) == len(numbers)
    assert len(steps) >= 3
    stored = Edits.model_validate_json(Edits(steps=steps, divergence_threshold=threshold).model_dump_json())
    assert corrected(photo, Settings(), context, stored).measurements == preview.measurements
    assert len({(each.measure, each.region.key) for each in preview.measurements}) == len(
        preview.measurements
    )


def test_the_view_and_the_overlay_show_the_result(editor):
    preview, findings = editor.preview(Edits()), editor.findings(Edits())
    view = json.loads(json.dumps(preview.view))
    assert (view["size_px"], view["bqi"]) == ([1280, 720], findings.details["bqi"])
    assert [tooth["key"] for tooth in view["teeth"]] == ["tooth-1", "tooth-2", "tooth-3", "tooth-4"]
    assert preview.overlay.shape == (360, 640, 4)
    labels, blue = findings.labels[::2, ::2], (preview.overlay[..., :3] == (40, 110, 255)).all(axis=-1)
    assert blue[labels == 2].mean() > 0.85
    assert blue[labels != 2].mean() < 0.005
    assert (preview.overlay[labels == 0, 3] == 0).mean() > 0.98


def test_a_number_reaches_every_output(editor, points):
    number = Number(at_px=points[1], tooth=FDI_12)
    plain, findings = editor.findings(Edits()), editor.findings(Edits(steps=[number]))
    (numbered,) = (each for each in findings.measurements if each.tooth)
    assert (numbered.tooth, numbered.region.key, numbered.region.name) == (FDI_12, "tooth-2", "Tooth FDI 12")
    assert [tooth.get("number") for tooth in findings.details["teeth"]] == [None, "FDI 12", None, None]
    assert not np.array_equal(findings.panels[0].rgb, plain.panels[0].rgb)
    cleared = Edits(steps=[number, Number(at_px=points[1], tooth=None)])
    assert editor.findings(cleared).measurements == plain.measurements


def test_a_merge_pools_two_teeth_and_leaves_the_rest(editor, points):
    before, merge = teeth(editor), merging(points[0], points[1])
    after = teeth(editor, merge)
    assert [(key, tooth["position"]) for key, tooth in after.items()] == [
        ("tooth-1", 1),
        ("tooth-3", 2),
        ("tooth-4", 3),
    ]
    low, high = sorted(before[key]["bqi"] for key in ("tooth-1", "tooth-2"))
    assert low < after["tooth-1"]["bqi"] < high
    assert all(after[key]["bqi"] == before[key]["bqi"] for key in ("tooth-3", "tooth-4"))
    details = editor.findings(Edits(steps=[merge])).details
    assert [tooth.get("key") for tooth in details["teeth"]] == [None, "tooth-3", "tooth-4"]
    assert teeth(editor, Number(at_px=points[1], tooth=FDI_12), merge)["tooth-2"]["number"] == "FDI 12"


def test_a_split_gives_the_smaller_piece_a_key_of_its_own(editor, points):
    before, cut = teeth(editor), cut_at(points[1], -40)
    after = teeth(editor, Number(at_px=points[1], tooth=FDI_12), cut)
    (new,) = after.keys() - before.keys()
    assert list(after) == ["tooth-1", new, "tooth-2", "tooth-3", "tooth-4"]
    assert (after[new]["number"], after["tooth-2"]["number"], len(new)) == (None, "FDI 12", 15)
    assert all(after[key]["bqi"] == before[key]["bqi"] for key in ("tooth-1", "tooth-3", "tooth-4"))
    other = cut_at(points[2], -40)
    assert new not in teeth(editor, other)
    assert teeth(editor, other, cut)[new]["centre_px"] == after[new]["centre_px"]
    assert teeth(editor, cut, merging(points[1], after[new]["inside_px"])) == before


def test_erasing_a_tooth_moves_no_key_and_frees_its_number(editor, points):
    before = teeth(editor)
    steps = [Number(at_px=points[0], tooth=FDI_12), *erasing(editor, "tooth-1")]
    after = teeth(editor, *steps, Number(at_px=points[2], tooth=FDI_12))
    assert {key: tooth["number"] for key, tooth in after.items()} == {
        "tooth-2": None,
        "tooth-3": "FDI 12",
        "tooth-4": None,
    }
    assert all(tooth["bqi"] == pytest.approx(before[key]["bqi"], abs=2) for key, tooth in after.items())


def test_a_bad_step_gets_its_cause(editor, points):
    first, second = Number(at_px=points[0], tooth=FDI_12), Number(at_px=points[1], tooth=FDI_21)
    for cause, steps in {
        "already FDI 12": [first, Number(at_px=points[1], tooth=FDI_12)],
        "numbered FDI 12 and FDI 21": [first, second, merging(points[0], points[1])],
        "on one tooth": [merging(points[0], points[0])],
        "not next to each other": [merging(points[0], points[3])],
        "No outlined tooth": [Number(at_px=(640, 0), tooth=FDI_12)],
        "crosses no outlined tooth": [Split(line_px=[(-50, -50), (-50, 900)])],
        "too close": [Split(line_px=[points[1], points[1]])],
        "two pieces": [cut_at(points[1], -40), cut_at(points[1], -40)],
    }.items():
        with pytest.raises(EditError, match=cause):
            editor.preview(Edits(steps=steps))


def test_an_animal_takes_triadan_numbers(photo, points):
    with pytest.raises(EditError, match="Triadan"):
        corrected(
            photo, Settings(), Context(animal=True), Edits(steps=[Number(at_px=points[0], tooth=FDI_12)])
        )


def test_the_reviewer_places_the_sources_number_and_moves_it(named_editor, points):
    def named(*steps):
        preview = named_editor.preview(Edits(steps=steps))
        assert preview.measurements == named_editor.findings(Edits(steps=steps)).measurements
        carriers = [tooth for tooth in preview.view["teeth"] if tooth["number"] == "FDI 11"]
        (value,) = (each.value for each in preview.measurements if each.region.key == "central-tooth")
        assert [tooth["bqi"] for tooth in carriers] == [value] * (value is not None)
        assert all(
            tooth["key"] not in {each.region.key for each in preview.measurements} for tooth in carriers
        )
        return [tooth["key"] for tooth in carriers]

    place, move = (Number(at_px=points[index], tooth=FDI_11) for index in (1, 2))
    assert (named(), named(place), named(place, move)) == ([], ["tooth-2"], ["tooth-3"])
    assert named(Number(at_px=points[2], tooth=FDI_21), move) == ["tooth-3"]
    assert named(place, merging(points[0], points[1])) == ["tooth-2"]
    assert named(place, cut_at(points[1], -40)) == ["tooth-2"]
    for number in (FDI_21, None):
        assert named(place, Number(at_px=points[1], tooth=number)) == []
    assert named(place, *erasing(named_editor, "tooth-2")) == []
    with pytest.raises(EditError, match="numbered FDI 12 and FDI 11"):
        named(place, Number(at_px=points[0], tooth=FDI_12), merging(points[0], points[1]))


def test_a_placement_holds_when_the_tooth_is_renamed(photo, points):
    for name in ("FDI 11", "FDI 41"):
        renamed = open_editor(photo, Settings(), Context(tooth=name))
        assert [each["number"] for each in teeth(renamed, Place(at_px=points[2])).values()] == [
            None,
            None,
            name,
            None,
        ]


def test_a_threshold_moves_no_outline_so_splits_and_numbers_hold_without_it(editor, points):
    steps = [cut_at(points[1], -40), Number(at_px=points[2], tooth=FDI_12)]
    plain, *others = (
        [
            (tooth["key"], tooth["number"], tooth["centre_px"])
            for tooth in editor.preview(Edits(steps=steps, divergence_threshold=each)).view["teeth"]
        ]
        for each in (None, 1.5, 8)
    )
    assert others == [plain, plain]


def test_a_threshold_acts_as_the_settings_would_and_is_recorded(photo, editor):
    edited = editor.findings(Edits(divergence_threshold=9))
    configured = analyse(photo, Settings(divergence_threshold=9), Context())
    assert edited.details["bqi"] == configured.details["bqi"] < editor.preview(Edits()).view["bqi"]
    assert np.array_equal(edited.labels, configured.labels)
    assert edited.algorithm == configured.algorithm
    assert (
        editor.findings(Edits(divergence_threshold=3.5)).algorithm.calibration == "divergence_threshold 3.5"
    )


def test_no_threshold_gets_round_screening(simulated):
    clean, strict = simulated(coverage_percent=0), Settings(divergence_threshold=100)
    photo = Photo(paint_plaque(clean.photo.rgb, clean.labels > 0, 60, "faint", seed=0))
    assert analyse(photo, Settings(), Context()).details["bqi"] == pytest.approx(60, abs=3)
    with pytest.raises(EditError, match=screening.UNCLEAR_PLAQUE):
        corrected(photo, strict, Context(), Edits(divergence_threshold=3.5))
    assert (
        corrected(photo, Settings(), Context(), Edits(divergence_threshold=100)).reason
        == screening.UNCLEAR_PLAQUE
    )
    with pytest.raises(EditError, match="cannot be told from enamel"):
        open_editor(photo, strict, Context()).preview(Edits())
    with pytest.raises(EditError, match="no colour"):
        open_editor(Photo(np.zeros((360, 640, 3), np.uint8)), Settings(), Context()).preview(Edits())


def test_the_picture_is_the_photo_at_a_bounded_size(photo, editor):
    assert np.array_equal(editor.picture("photo"), photo.rgb)
    large = open_editor(Photo(cv2.resize(photo.rgb, (3200, 1800))), Settings(), Context())
    assert large.picture("photo").shape == (1440, 2560, 3)
    for name, index in (("overlay", 0), ("photo", 1)):
        with pytest.raises(EditError, match="one picture"):
            editor.picture(name, index)
