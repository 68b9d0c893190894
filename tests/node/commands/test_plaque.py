import json
import tomllib

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread
from pydicom.uid import generate_uid

from dicom_io.errors import InputError
from dicom_io.wrapping import Subject, wrap
from node.commands.plaque import calibrate, evaluate
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo

SIZE_PX = (480, 270)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Three photos, one of them DICOM, with two graders' masks in folders beside theirs."""
    folder = tmp_path_factory.mktemp("photos")
    for seed, (name, percent) in enumerate({"a.jpg": 0, "b.png": 25, "c.dcm": 62.5}.items()):
        truth = simulate_photo(seed, coverage_percent=percent, size_px=SIZE_PX)
        if name.endswith(".dcm"):
            wrap(truth.photo, Subject()).save_as(folder / name, enforce_file_format=True)
        else:
            Image.fromarray(truth.photo.rgb).save(folder / name)
        for shift, grader in enumerate(("first", "second")):
            masks = folder.parent / grader
            masks.mkdir(exist_ok=True)
            Image.fromarray(np.roll(truth.labels, shift, axis=0)).save(masks / f"{name[0]}.png")
    (folder / "broken.jpg").write_text("not a picture")
    return folder


def printed_settings(output):
    return Settings(**tomllib.loads(output)["profiles"]["plaque"])


def test_calibrating_on_masks_prints_lines_for_the_site_file(photos, capsys):
    calibrate(photos, [photos.parent / "first", photos.parent / "second"])
    output, errors = capsys.readouterr()
    assert 1.5 <= printed_settings(output).divergence_threshold < 12
    assert "Photos used: 3" in output
    assert "Left out broken.jpg" in errors


def test_calibrating_on_clean_teeth(photos, tmp_path, capsys):
    (tmp_path / "a.jpg").write_bytes((photos / "a.jpg").read_bytes())
    calibrate(tmp_path)
    assert 0.8 < printed_settings(capsys.readouterr().out).enamel_red_to_green < 1.1


def test_calibration_names_what_is_wrong(photos, tmp_path):
    with pytest.raises(InputError, match="show plaque"):
        calibrate(photos)
    with pytest.raises(InputError, match="no fluorescence photo"):
        calibrate(tmp_path)
    with pytest.raises(InputError, match=r"a\.png cannot be read"):
        calibrate(photos, [tmp_path])
    Image.new("L", SIZE_PX, 255).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="0 background"):
        calibrate(photos, [tmp_path])


def run_evaluate(photos, folder, table, **options):
    (folder / "graders.csv").write_text(table)
    evaluate(photos, folder / "graders.csv", folder / "out", **options)
    return json.loads((folder / "out" / "evaluation.json").read_text())


@pytest.mark.parametrize(
    ("table", "unit"),
    [
        ("file,A,B\na.jpg,0,0\nb.png,25,\nc.dcm,62.5,62.5\nbroken.jpg,5,5\n", None),
        ("Scores;;\n\nFile;A;B\nD:\\visit\\A.JPG;0;0 %\nb;25,0;n/a\nc.dcm;62,5%;62,5\nbroken;5;5\n", None),
        ("file,A,B\na.jpg,1,1\nb.png,3\nc.dcm,6,6\nbroken.jpg,1,1\n", "grade"),
    ],
)
def test_evaluating_against_graders(photos, tmp_path, table, unit):
    figures = run_evaluate(photos, tmp_path, table, unit=unit)
    together = figures["against"]["mean of graders"]
    assert (figures["scored"], figures["measured"], figures["against"]["B"]["photos"]) == (4, 3, 2)
    assert np.diag(together["confusion"]).tolist() == [1, 0, 1, 0, 0, 1, 0, 0]
    assert together["kappa"] == pytest.approx(1)
    assert together["intraclass_correlation"] > 0.99
    assert (tmp_path / "out" / "bland-altman.png").exists()


def test_evaluating_uses_the_named_profile(photos, tmp_path):
    site = tmp_path / "site.toml"
    site.write_text(
        '[[profiles]]\nname = "strict"\nmodel = "X"\n[profiles.plaque]\ndivergence_threshold = 25\n'
    )
    table = "file,A\na.jpg,0\nb.png,25\n"
    usual, strict = (
        run_evaluate(photos, tmp_path, table, config=site, profile=name) for name in (None, "strict")
    )
    assert strict["against"]["A"]["bland_altman"]["bias"] < usual["against"]["A"]["bland_altman"]["bias"] - 1


def test_dyed_and_undyed_photos_are_not_evaluated_together(photos, tmp_path):
    for name, model in (("a.dcm", "dye camera"), ("b.dcm", "plain camera")):
        dataset = dcmread(photos / "c.dcm")
        dataset.ManufacturerModelName, dataset.SOPInstanceUID = model, generate_uid()
        dataset.save_as(tmp_path / name)
    site = tmp_path / "site.toml"
    site.write_text(
        '[[profiles]]\nname = "dye"\nmodel = "dye camera"\n[profiles.plaque]\ndisclosed = "yes"\n'
    )
    with pytest.raises(InputError, match=r"\(unknown, yes\).*apart"):
        run_evaluate(tmp_path, tmp_path, "file,A\na,60\nb,60\n", config=site)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a.jpg,10\n", "header row"),
        ("file,A\n", "no scores"),
        ("file,A,A\na.jpg,10,20\n", "grader twice"),
        ("file,A\na.jpg,10\na.jpg,20\n", "two rows"),
        ("file,A\na.jpg,12,5\n", "no grader's name"),
        ("file,A\na.jpg,heavy\n", "'heavy'"),
        ("file,A\na.jpg,120\n", "from 0 to 100"),
        ("file,A\na.jpg,1\nb.png,3\n", "--unit"),
        ("file,A\nz.jpg,10\n", "no such photo"),
        ("file,A\na.jpg,10\n", "Fewer than two"),
    ],
)
def test_a_bad_table_gets_its_cause(photos, tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        run_evaluate(photos, tmp_path, table)
