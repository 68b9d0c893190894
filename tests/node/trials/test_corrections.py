import numpy as np
import pytest
from typer.testing import CliRunner

from dicom_io.errors import InputError
from dicom_io.reading.labels import find_labelled_scans
from node.cli.app import app
from node.fitting.photos import find_photos, fused_mask, read_photos
from node.fitting.scans import ScanReader
from tests.support.datasets import photo_dataset, scan_dataset, simulated_scan
from tests.support.review import all_plaque_on_a_tooth, read, reject, result_ids, save


def test_corrections_come_out_as_train_and_calibrate_read_them(web, tmp_path, monkeypatch):
    clinic, client, out = web.clinic, web.client(), tmp_path / "corrections"
    clinic.receive(scan_dataset(), photo_dataset(1), photo_dataset(2))
    clinic.receive(photo_dataset(3), sender="OTHER")
    clinic.analyse()
    scan, photo, named, other = result_ids(client)
    crest_mm = simulated_scan().crest_mm - 0.7
    drag = {
        "kind": "drag",
        "landmark": "crest",
        "b_scan": 6,
        "position_mm": float(crest_mm[6]),
        "reach_mm": None,
    }
    save(client, scan, {"edits": {"steps": [drag]}}).raise_for_status()
    save(client, named, {"surface": "buccal"}).raise_for_status()
    for each in (photo, other):
        save(client, each, all_plaque_on_a_tooth(client, each)).raise_for_status()

    def export(folder):
        call = ["export", "--config", str(tmp_path / "gumline.toml"), "--corrections", str(folder)]
        return CliRunner().invoke(app, call, catch_exceptions=False).output

    assert f"Skipped result {named}: Its corrections only name" in export(out)
    assert {path.stat().st_mode & 0o077 for path in out.rglob("*")} == {0}
    (scanner,) = (out / "periodontal").iterdir()
    (files,) = find_labelled_scans(scanner)
    (labelled,) = ScanReader(None, None).labelled([files])
    assert files.patient.startswith("/subject-")
    assert labelled.landmarks_mm()[:, 1, 0] == pytest.approx(crest_mm, abs=0.2)
    bqis = []
    for camera in (out / "plaque").iterdir():
        ((item, picture),) = read_photos(find_photos(camera / "photos", None, None, ()))
        mask = fused_mask(item.source, picture, [camera / "masks"])
        bqis.append(100 * np.mean(mask[mask > 0] == 2))
    shown = [read(client, each)["analysis"]["values"][0]["value"] for each in (photo, other)]
    assert sorted(bqis) == pytest.approx(sorted(shown), abs=1)
    with pytest.raises(InputError, match="not empty"):
        export(out)

    for each in (scan, other):
        reject(client, each).raise_for_status()
    monkeypatch.setattr(
        "pipelines.plaque.measure.coverage.percent_of", lambda *_: 1.0
    )  # as if it had been upgraded
    said = export(tmp_path / "later")
    assert f"Skipped result {scan}: It is withdrawn" in said
    assert f"Skipped result {photo}: This version of Gumline no longer gives" in said
    assert not (tmp_path / "later").exists()
