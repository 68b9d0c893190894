"""An editor that opens on a stored state gives exactly what the analysis gave."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.findings import Status
from pipelines.images import Context
from pipelines.periodontal.entry import PERIODONTAL
from pipelines.periodontal.simulator.volume import simulate_volume
from pipelines.plaque.entry import PLAQUE
from pipelines.plaque.simulator import simulate_photo
from tests.support.editing import as_stored


def check_reopened(pipeline, image, context):
    arguments, no_edits = (image, pipeline.settings_type(), context), pipeline.parse_edits({})
    found = pipeline.analyse(*arguments)
    editor = pipeline.open_editor(*arguments, as_stored(found.state))
    again = editor.findings(no_edits)
    assert editor.preview(no_edits).measurements == tuple(
        replace(each, mark=None) for each in found.measurements
    )
    for field in ("algorithm", "measurements", "details", "caveats"):
        assert getattr(again, field) == getattr(found, field)
    assert np.array_equal(again.labels, found.labels)
    assert np.array_equal(again.panels[0].rgb, found.panels[0].rgb)
    return found


@settings(max_examples=6)
@given(seed=st.integers(0, 999), b_scans=st.integers(1, 12), surface=st.sampled_from([None, "lingual"]))
def test_a_volume(seed, b_scans, surface):
    scan = simulate_volume(seed, b_scans=b_scans, depth_samples=384, a_lines=200)
    check_reopened(PERIODONTAL, scan.volume, Context(surface=surface))


@settings(max_examples=6)
@given(
    seed=st.integers(0, 999),
    percent=st.integers(0, 60),
    frame_px=st.sampled_from([0, 40]),
    tooth=st.sampled_from([None, "FDI 11"]),
)
def test_a_photo(seed, percent, frame_px, tooth):
    photo = simulate_photo(seed, coverage_percent=percent, size_px=(480, 270)).photo
    framed = replace(photo, rgb=np.pad(photo.rgb, ((frame_px, 0), (0, frame_px), (0, 0))))
    assert check_reopened(PLAQUE, framed, Context(declared=True, tooth=tooth)).status is Status.MEASURED
