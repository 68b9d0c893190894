import csv
import json
import os
import subprocess
from itertools import product

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from dicom_io.errors import InputError
from pipelines.teeth import Tooth
from tests.support.datasets import not_ours, photo_dataset, save, scan_dataset, simulated_photo
from tests.support.processes import GUMLINE


def picture():
    return Image.fromarray(simulated_photo().photo.rgb)


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_an_unreadable_input_gets_one_error_and_never_stops_the_others(tmp_path):
    (folder := tmp_path / "in").mkdir()
    good = save(photo_dataset(), folder / "good.dcm").read_bytes()
    picture().save(folder / "whole.jpg")
    (folder / "cut.dcm").write_bytes(good[: len(good) // 2])
    (folder / "cut.jpg").write_bytes((folder / "whole.jpg").read_bytes()[:4000])
    (folder / "empty.png").touch()
    (folder / "[red]text.dcm").write_text("text")
    save(not_ours(), folder / "ct")
    (folder / "notes.txt").write_text("text")
    (folder / "._whole.jpg").write_text("macOS leaves these")

    run = subprocess.run(
        [GUMLINE, "analyze", folder, "--out", tmp_path / "out"], capture_output=True, text=True
    )
    entries = {
        entry["source"].rpartition("/")[2]: entry
        for entry in json.loads((tmp_path / "out/results.json").read_text())
    }
    assert (run.returncode, run.stderr) == (1, "")
    assert {name: entry["status"] for name, entry in entries.items()} == {
        **dict.fromkeys(("good.dcm", "whole.jpg"), "measured"),
        **dict.fromkeys(("ct", "notes.txt"), "skipped"),
        **dict.fromkeys(("cut.dcm", "cut.jpg", "empty.png", "[red]text.dcm"), "error"),
    }
    for name, entry in entries.items():
        assert run.stdout.count(f"{name}: ") == 1
        assert (entry["status"] == "measured") == bool(entry["files"]["dicom"]) == (entry["reason"] is None)


def test_a_photo_gives_the_same_bqi_in_every_file_format(tmp_path, analyze):
    (folder := tmp_path / "in").mkdir()
    save(photo_dataset(), folder / "a.dcm")
    picture().save(folder / "é b.PNG")
    picture().convert("RGBA").save(folder / "c.tiff")
    turned = Image.Exif()
    turned[0x0112] = 6
    picture().rotate(90, expand=True).save(folder / "d.JPG", quality=98, subsampling=0, exif=turned)
    entries = analyze(folder)
    assert [entry["plaque"]["bqi"] for entry in entries] == pytest.approx(
        [entries[0]["plaque"]["bqi"]] * 4, abs=1
    )
    for entry in entries:
        labels = np.asarray(Image.open(tmp_path / "out" / entry["files"]["labels"]))
        assert labels.shape == (270, 480)
        assert 100 * (labels == 2).sum() / (labels > 0).sum() == pytest.approx(
            entry["plaque"]["bqi"], abs=0.5
        )


def test_a_second_run_passes_over_the_first_runs_results(tmp_path, analyze):
    picture().save(tmp_path / "a.png")
    first = analyze(tmp_path)
    assert [entry["files"] for entry in analyze(tmp_path)] == [entry["files"] for entry in first]


def test_a_manifest_points_at_the_named_tooth(tmp_path, analyze):
    (folder := tmp_path / "in").mkdir()
    for name in ("left", "none", "outside", "right"):
        picture().save(folder / f"{name}.png")
    save(photo_dataset(tooth=Tooth("FDI", 11)), folder / "tagged.dcm")
    rows = [
        "left.png,11,178,150",
        "none.png,11,,",
        "outside.png,11,480,9",
        "right.png,11,310,150",
        "tagged.dcm,,59,164",
    ]
    (tmp_path / "m.csv").write_text("\n".join(["file,tooth,x,y", *rows]))
    left, none, outside, right, tagged = analyze(
        folder, "--manifest", tmp_path / "m.csv", "--numbering", "FDI", exit_code=1
    )

    def named(entry):
        return [each["position"] for each in entry["plaque"]["teeth"] if each.get("number") == "FDI 11"]

    assert [named(each) for each in (tagged, left, right, none)] == [[1], [2], [3], []]
    assert (none["status"], outside["status"]) == ("measured", "error")
    assert "outside this photo of 480×270" in outside["reason"]
    # The wrapped file keeps the point, for a node that it is sent to.
    wrapped = (tmp_path / "out" / right["files"]["dicom"][0]).rename(tmp_path / "wrapped.dcm")
    assert named(analyze(wrapped)[0]) == [3]


def test_a_jaw_set_gets_its_mean_and_its_missing_teeth(tmp_path, analyze):
    for name, seed in (("a", 3), ("retake", 3), ("b", 4)):
        Image.fromarray(simulated_photo(seed).photo.rgb[:, :: -1 if name == "retake" else 1]).save(
            tmp_path / f"{name}.png"
        )
    rows = [
        f"{name}.png;=D1;dog;2026-03-04;{tooth};Triadan;buccal;no"
        for name, tooth in (("a", 104), ("retake", 104), ("b", 108))
    ]
    (tmp_path / "m.csv").write_text(
        "\n".join(["file;subject;species;date;tooth;numbering;surface;disclosed", *rows])
    )
    (tmp_path / "site.toml").write_text('[mouth]\nnumbering = "Triadan"\nteeth = [104, 108, 409]')
    entries = analyze(tmp_path, "--manifest", tmp_path / "m.csv", "--config", tmp_path / "site.toml")

    a, b, retake = (
        float(row["value"]) for row in table(tmp_path / "out/results.csv") if row["region"] == "central-tooth"
    )
    (mouth,) = table(tmp_path / "out/mouths.csv")
    assert float(mouth["mean_bqi"]) == pytest.approx(((a + retake) / 2 + b) / 2, abs=0.051)
    assert (mouth["patient_id"], mouth["disclosed"], mouth["surfaces"], mouth["missing_teeth"]) == (
        "'=D1",
        "no",
        "2",
        "Triadan 409",
    )
    assert any("animal" in caveat for caveat in entries[0]["caveats"])
    wrapped = dcmread(tmp_path / "out" / entries[0]["files"]["dicom"][0])
    assert (wrapped.PatientID, wrapped.StudyDate, wrapped.PatientSpeciesDescription) == (
        "=D1",
        "20260304",
        "dog",
    )


def test_slices_need_their_spacing_and_all_their_numbers(tmp_path, analyze):
    for number in (1, 2, 4):
        Image.fromarray(np.full((64, 64), number, np.uint8)).save(tmp_path / f"slice{number}.png")
    assert all("--spacing" in entry["reason"] for entry in analyze(tmp_path))
    (entry,) = analyze(tmp_path, "--spacing", "0.01,0.03", exit_code=1)
    assert "slice2.png to slice4.png" in entry["reason"]


@pytest.mark.parametrize(
    "option",
    [("--spacing", "0,01,0,03"), ("--spacing", "0.01"), ("--profile", "none"), ("--pattern", "{dog}")],
)
def test_a_wrong_call_is_refused_before_any_work(tmp_path, analyze, option):
    picture().save(tmp_path / "a.png")
    with pytest.raises(InputError, match=option[0].strip("-")):
        analyze(tmp_path, *option)
    assert not (tmp_path / "out").exists()


def test_spacing_never_silently_overrides_the_files_own(tmp_path, analyze):
    path = save(scan_dataset(), tmp_path / "a.dcm")
    (plain,), (with_option,) = analyze(path), analyze(path, "--spacing", "0.01,0.03")
    assert with_option["periodontal"] == plain["periodontal"]

    (site := tmp_path / "site.toml").write_text(
        '[[profiles]]\nname = "own"\nsender = "OCT"\nspacing_mm = { depth = 0.01, a_line = 0.03 }'
    )
    with pytest.raises(InputError, match="--profile with one of own, default"):
        analyze(path, "--config", site)
    (with_profile,) = analyze(path, "--config", site, "--profile", "own")
    assert "the profile 'own'" in with_profile["caveats"][-1]


def test_slices_are_counted_by_the_number_that_varies(tmp_path, analyze):
    for scan, number in product((1, 2), range(8, 12)):
        Image.fromarray(np.full((8, 8), number, np.uint8)).save(tmp_path / f"scan{scan}_{number}_ch1.png")
    first, _ = analyze(tmp_path, "--spacing", "0.01,0.03")
    assert first["sources"] == [str(tmp_path / f"scan1_{number}_ch1.png") for number in range(8, 12)]


def test_links_and_names_from_other_systems(tmp_path, analyze):
    (tmp_path / "in").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "in" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "loop").symlink_to(tmp_path / "in")
    picture().save(tmp_path / "elsewhere" / os.fsdecode(b"Zo\xe9.png"))
    assert [entry["status"] for entry in analyze(tmp_path / "in")] == ["measured"]
    assert table(tmp_path / "out/results.csv")[0]["measure"] == "bqi"
