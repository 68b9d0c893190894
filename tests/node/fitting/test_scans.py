from dataclasses import replace

import numpy as np
import pytest
from pydicom import dcmread

from dicom_io.reading.labels import find_labelled_scans
from node.fitting.scans import ScanReader
from pipelines.editing import EditError
from pipelines.images import Context
from pipelines.periodontal.edits import Drag, Edits, Hide
from pipelines.periodontal.settings import Settings
from tests.pipelines.periodontal.scans import small_scan
from tests.support.editing import export_correction


@pytest.fixture(scope="module")
def scan():
    return small_scan(b_scans=8)


def test_an_export_is_read_back_with_the_corrected_lines(scan, tmp_path):
    steps = (
        Drag(landmark="crest", b_scan=4, position_mm=scan.crest_mm[4] - 0.7, reach_mm=None),
        Hide(landmark="crest", first_b_scan=1, last_b_scan=1),
        Hide(landmark="gumline", first_b_scan=0, last_b_scan=0),
    )
    for edits in (Edits(), Edits(steps=steps)):  # the second replaces the first
        export_correction(scan.volume, Settings(), Context(tooth="FDI 11"), edits, tmp_path / "out", "case-1")
    (site := tmp_path / "site.toml").write_text('[[profiles]]\nname = "turned"\ndepth_axis = "columns"')

    [labelled] = ScanReader(site, "turned").labelled(find_labelled_scans(tmp_path / "out"))
    assert sorted(labelled.masks) == list(range(1, 8))
    gumline_mm, crest_mm, _ = labelled.landmarks_mm()[..., 0].T
    assert gumline_mm[1:] == pytest.approx(scan.gumline_mm[1:], abs=0.1)
    assert crest_mm[1:] == pytest.approx([np.nan, *scan.crest_mm[2:] - 0.7], abs=0.15, nan_ok=True)
    assert len(labelled.examples()) == 7
    dataset = dcmread(tmp_path / "out" / "case-1.dcm")
    assert np.array_equal(dataset.pixel_array, scan.volume.samples)
    assert not any((dataset.PatientID, dataset.PatientName, dataset.PatientBirthDate, dataset.StudyDate))


def test_rescaled_samples_and_pseudonyms_survive(scan, tmp_path):
    volume = replace(scan.volume, samples=scan.volume.samples * np.float32(0.25) - 40)
    for name in ("a", "b"):
        export_correction(volume, Settings(), Context(), Edits(), tmp_path, name, pseudonym="P7")
    first, second = find_labelled_scans(tmp_path)
    assert first.patient == second.patient == "/P7"
    assert np.abs(ScanReader(None, None).read(first.paths)[0].volume.samples - volume.samples).max() < 0.001


def test_nothing_is_written_without_a_gumline_or_a_plain_name(scan, tmp_path):
    hidden = Edits(steps=[Hide(landmark="gumline", first_b_scan=0, last_b_scan=7)])
    with pytest.raises(EditError, match="nothing to learn"):
        export_correction(scan.volume, Settings(), Context(), hidden, tmp_path, "a")
    with pytest.raises(ValueError, match="cannot name"):
        export_correction(scan.volume, Settings(), Context(), Edits(), tmp_path, "a/b")
    assert not list(tmp_path.iterdir())
