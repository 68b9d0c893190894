"""A scan goes in by DCMTK, and results reach Orthanc and a FHIR server."""

import json
from collections import Counter

import numpy as np
import pytest
from pydicom import dcmread

from dicom_io.instances.wrapping import wrap
from dicom_io.reading.rasters import read_raster
from node.config.profiles import DEFAULT_PROFILE
from node.demo.samples import SUBJECT, write_photo, write_volume
from node.results.scan import process_scan
from tests.interop import peers
from tests.interop.practice import node_between_peers
from tests.support.datasets import save
from tests.support.reports import observation_values, report_values

pytestmark = pytest.mark.interop


def simulated_photos(request, folder):
    return [write_photo(folder / f"{seed}.dcm", seed).path for seed in (1, 2)]


def real_photos(request, folder):
    """Each camera's first photo at each level of plaque."""
    qlf = request.getfixturevalue("eval_data") / "qlf"
    labels = json.loads((qlf / "labels.json").read_text())
    chosen = {
        (each["camera"], each["kind"]): each["file"]
        for each in reversed(labels)
        if each["kind"] != "no_teeth"
    }
    photos = (read_raster([qlf / name], declared_oct=False) for name in chosen.values())
    return [
        save(wrap(photo, SUBJECT, instance_number=number), folder / f"{number}.dcm")
        for number, photo in enumerate(photos, 1)
    ]


@pytest.mark.parametrize(
    "make_photos", [simulated_photos, pytest.param(real_photos, marks=pytest.mark.eval_data)]
)
def test_the_pacs_and_the_ehr_get_the_same_values(request, tmp_path, make_photos):
    volume, photos = write_volume(tmp_path / "oct.dcm", seed=2), make_photos(request, tmp_path)
    assert dcmread(volume.path).pixel_array.shape == (250, 1024, 250)
    with node_between_peers(tmp_path) as (node, pacs, chart):
        with node.running():
            peers.dcmtk("echoscu", "-aet", "SCANNER", "-aec", "GUMLINE", "127.0.0.1", node.config.dicom.port)
            peers.storescu(node.config.dicom.port, volume.path, *photos)
            assert node.wait_until_idle().results == {"measured": 1 + len(photos)}
        held = pacs.instances()
        observations = chart.observations(of_patient_only=True)

    originals = [dcmread(path) for path in (volume.path, *photos)]
    assert all(original in held for original in originals)
    assert {each.StudyInstanceUID for each in held} == {originals[0].StudyInstanceUID}
    kinds = Counter(" ".join(each.get("SeriesDescription", "").split()[1:3]) for each in held)
    assert [kinds[f"periodontal {kind}"] for kind in ("segmentation", "report", "summaries")] == [1, 1, 1]
    assert [kinds[f"plaque {kind}"] for kind in ("segmentation", "report", "summaries")] == [
        len(photos),
        1,
        len(photos),
    ]

    reported = sorted(value for each in held if each.Modality == "SR" for value in report_values(each))
    assert reported == observation_values(observations)
    assert sum(value[:2] == ("bqi", "photo") for value in reported) == len(photos)
    assert [value[2] for value in reported if value[:2] == ("gumline-crest", "scan")] == [
        pytest.approx(volume.truth, abs=0.3)
    ]


@pytest.mark.eval_data
def test_a_volume_from_another_simulator_is_measured_within_three_tenths(eval_data, tmp_path):
    truth = json.loads((eval_data / "oct-phantom/site-1.json").read_text())
    record = process_scan([eval_data / "oct-phantom/site-1.dcm"], DEFAULT_PROFILE, tmp_path).result
    true_mm = np.median(np.abs(np.subtract(truth["crest_mm"], truth["gumline_mm"])))
    assert record.details["median_distance_mm"] == pytest.approx(true_mm, abs=0.3)
