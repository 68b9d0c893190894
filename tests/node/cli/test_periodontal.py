import json
import tomllib

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from dicom_io.instances.wrapping import Subject, wrap
from node.cli import periodontal
from pipelines.images import Spacing, Volume
from pipelines.periodontal.segment.model import load_model
from pipelines.periodontal.simulator.anatomy import Site
from tests.pipelines.periodontal.phantom import make_phantom
from tests.pipelines.periodontal.scans import distorted_grid, run, small_scan

app = typer.Typer()
for command in (periodontal.calibrate, periodontal.train, periodontal.evaluate):
    app.command()(command)


def call(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def save(volume, path, patient=""):
    wrap(volume, Subject(id=patient)).save_as(path, enforce_file_format=True)


def label_scans(folder, turned=False):
    folder.mkdir()
    for number in range(2):
        phantom = make_phantom(number, b_scans=4)
        samples, labels, spacing = phantom.volume.samples, phantom.labels, phantom.volume.spacing
        if turned:
            samples, labels = samples.swapaxes(1, 2), labels.swapaxes(1, 2)
            spacing = Spacing(spacing.a_line_mm, spacing.depth_mm, spacing.b_scan_mm)
        save(Volume(samples, spacing), folder / f"{number}.dcm", patient=str(number))
        for frame in (1, 3):
            Image.fromarray(labels[frame - 1]).save(folder / f"{number}.{frame}.png")
    return folder


def test_a_calibration_is_fitted_checked_and_used(tmp_path):
    grid, check, flat, out = (
        tmp_path / name for name in ("grid.csv", "check.csv", "flat.dcm", "scanner.json")
    )
    np.savetxt(grid, np.hstack(distorted_grid(barrel=0)), delimiter=",")
    np.savetxt(check, np.hstack(distorted_grid(barrel=0, count=4)), delimiter=",")
    scan = small_scan()
    target = np.full_like(scan.volume.samples, 30)
    target[:, 100:130] = np.linspace(180, 200, 200)
    save(Volume(target, scan.volume.spacing), flat)

    assert "--scale" in str(call("calibrate", "--flat", flat, "--out", out).exception)
    result = call(
        "calibrate", "--grid", grid, "--check", check, "--flat", flat, "--scale", "log", "--out", out
    )
    assert "mean 0.0000" in result.output
    assert np.ptp(json.loads(out.read_text())["energy"]) == pytest.approx(20, abs=2)
    median_mm = run(scan.volume, calibration=out).details["median_distance_mm"]
    assert median_mm == pytest.approx(np.median(scan.distance_mm), abs=0.1)


@pytest.mark.parametrize("turned", [False, True])
def test_evaluation_writes_figures_and_plots(tmp_path, turned):
    (site := tmp_path / "site.toml").write_text(
        '[[profiles]]\nname = "turned"\nsender = "A"\ndepth_axis = "columns"'
    )
    profile = ["--config", site, "--profile", "turned"] if turned else []
    result = call("evaluate", label_scans(tmp_path / "scans", turned), "--out", tmp_path / "out", *profile)
    assert result.exit_code == 0
    figures = json.loads((tmp_path / "out" / "evaluation.json").read_text())
    assert figures["iou"]["gingiva"] > 0.6
    assert figures["crest"]["labelled"] == 4
    assert figures["crest"]["mean_absolute_error_mm"] < 0.1
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {"gumline", "crest", "distance"}


def test_repeat_scans_give_the_lines_for_a_profile(tmp_path):
    (site := tmp_path / "scans" / "site").mkdir(parents=True)
    volumes = [small_scan(b_scans=6, site=Site(1, distance_mm=mm)).volume for mm in (3.0, 3.4)]
    save(volumes[0], site / "0.dcm")
    command = ("evaluate", site.parent, "--repeats", "--out", tmp_path / "out")
    assert "two scans" in str(call(*command).exception)
    for volume, patient, words in ((volumes[0], "", "a copy"), (volumes[1], "other", "mixes patients")):
        save(volume, site / "1.dcm", patient)
        assert words in str(call(*command).exception)

    save(volumes[1], site / "1.dcm")
    output = call(*command).output
    assert "too few to rely on" in output
    printed = tomllib.loads("\n".join(line for line in output.splitlines() if " = " in line))["repeatability"]
    assert printed == pytest.approx({"distance_mm": 1.96 * 0.4, "bone_level_mm": 1.96 * 0.4}, abs=0.15)
    written = json.loads((tmp_path / "out" / "repeatability.json").read_text())
    assert written["distance_mm"] == {"coefficient_mm": printed["distance_mm"], "sites": 1, "scans": 2}


def test_training_holds_a_patient_out_and_writes_weights(tmp_path):
    result = call(
        "train", label_scans(tmp_path / "scans"), "--out", out := tmp_path / "site.safetensors", "--steps", 2
    )
    assert "to learn from: 2. Patients held out: 1." in result.output
    assert "Held-out patients, after" in result.output
    assert load_model(out).name.split()[1] != load_model().name.split()[1]
    assert {path.name for path in tmp_path.iterdir()} == {"scans", "site.safetensors"}


def test_a_seed_rebuilds_the_same_weights(tmp_path):
    for name in ("first", "again"):
        assert call("train", "--from-simulation", "--steps", 2, "--out", tmp_path / name).exit_code == 0
    assert (tmp_path / "first").read_bytes() == (tmp_path / "again").read_bytes()


@pytest.mark.parametrize("command", ["calibrate", "train"])
def test_a_call_without_input_is_wrong(tmp_path, command):
    assert call(command, "--out", tmp_path / "out").exit_code == 2
