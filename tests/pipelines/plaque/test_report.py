import json
from dataclasses import replace
from pathlib import Path

import pytest

from pipelines.images import Context
from pipelines.plaque.report import report
from pipelines.plaque.segment.network.outputs import Scene
from pipelines.plaque.settings import Settings

SIZE_PX = (1920, 1080)
CODES = Path(__file__).parents[3] / "docs" / "code-system.json"


@pytest.fixture(scope="module")
def draft(segmentation, draft_of):
    return draft_of(segmentation, SIZE_PX)


def keys(findings):
    return [(each.measure.key, each.region.key) for each in findings.measurements]


def test_the_photo_leads_and_the_details_agree(draft):
    findings = report(draft, Settings(), Context())
    values = dict(zip(keys(findings), (each.value for each in findings.measurements), strict=True))
    details = json.loads(json.dumps(findings.details))
    assert keys(findings)[0] == ("bqi", "photo")
    assert len(values) == len(findings.measurements)
    assert values["bqi", "photo"] == details["bqi"]
    assert values["delta-r70", "photo"] == details["delta_r70"]
    assert [values["bqi", f"tooth-{each['position']}"] for each in details["teeth"]] == [
        each["bqi"] for each in details["teeth"]
    ]
    assert findings.algorithm.calibration is None
    assert all(panel.rgb.shape[1] == 620 for panel in findings.panels)


def test_a_named_tooth_leads_and_is_given_once(segmentation, draft, draft_of):
    unnamed = report(draft, Settings(), Context())
    second = unnamed.details["teeth"][1]
    context = {"tooth": "FDI 31", "tooth_at_px": second["centre_px"]}
    findings = report(draft_of(segmentation, SIZE_PX, **context), Settings(), Context(**context))
    headline = findings.measurements[0]
    assert (keys(findings)[0], headline.value) == (("bqi", "central-tooth"), second["bqi"])
    assert [each for each in findings.measurements if "FDI 31" in each.region.name] == [headline]
    assert set(keys(unnamed)) - set(keys(findings)) == {("bqi", "tooth-2")}
    (central,) = (each for each in findings.details["teeth"] if each["central"])
    assert (central["position"], central["number"]) == (2, "FDI 31")


def test_a_number_between_two_teeth_goes_to_neither_and_the_photo_leads(segmentation, draft, draft_of):
    findings = report(draft_of(segmentation, SIZE_PX, tooth="FDI 31"), Settings(), Context(tooth="FDI 31"))
    whole, named, *others = findings.measurements
    assert (whole, *others) == report(draft, Settings(), Context()).measurements
    assert (named.region.key, named.value) == ("central-tooth", None)
    assert "which tooth is FDI 31" in named.absent_reason
    assert not any(each["central"] or "number" in each for each in findings.details["teeth"])


def test_each_state_of_disclosure_has_published_codes_of_its_own(draft):
    states = ["yes", "no", "unknown"]
    reports = [report(draft, Settings(disclosed=each), Context()) for each in states]
    assert [each.details["disclosed"] for each in reports] == states
    assert [keys(each)[0][0] for each in reports] == ["bqi-dyed", "bqi-nodye", "bqi"]
    pairs = [pair for each in reports for pair in keys(each)]
    assert len(set(pairs)) == len(pairs)
    assert all(len(key) <= 16 for pair in pairs for key in pair)
    published = {each["code"]: each["display"] for each in json.loads(CODES.read_bytes())["concept"]}
    measures = [each.measure for findings in reports for each in findings.measurements]
    assert all(published[measure.key] == measure.name for measure in measures)


@pytest.mark.parametrize("animal", [False, True])
def test_caveats(draft, animal):
    caveats = " ".join(report(draft, Settings(), Context(animal=animal)).caveats)
    assert "calculus" in caveats
    assert ("No animal photos" in caveats) == animal


def test_a_light_that_was_taken_on_trust_is_a_caveat(segmentation, draft, draft_of):
    scene = dict(zip(Scene, (0.6, 0.4, 0), strict=True))
    recognition = replace(
        segmentation.recognition, prediction=replace(segmentation.recognition.prediction, scene=scene)
    )
    doubtful = draft_of(replace(segmentation, recognition=recognition))
    caveats = [report(each, Settings(), Context(declared=True)).caveats[0] for each in (doubtful, draft)]
    assert ["light in doubt" in each for each in caveats] == [True, False]


def test_a_calibration_is_recorded(draft):
    findings = report(draft, Settings(divergence_threshold=6), Context())
    assert findings.algorithm.calibration == "divergence_threshold 6"
