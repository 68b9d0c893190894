import json
import tomllib

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread
from pydicom.uid import generate_uid

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject, wrap
from node.cli.plaque import calibrate, evaluate
from pipelines.editing import EditError
from pipelines.images import Context, Photo
from pipelines.plaque.edits import Edits, Flip
from pipelines.plaque.pipeline import analyse
from pipelines.plaque.settings import Settings
from pipelines.plaque.simulator import simulate_photo
from tests.support.editing import corrected, export_correction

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
    evaluate(photos, folder / "out", folder / "graders.csv", **options)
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
        run_evaluate(photos, tmp_path, table, site_file=site, profile=name) for name in (None, "strict")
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
        run_evaluate(tmp_path, tmp_path, "file,A\na,60\nb,60\n", site_file=site)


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


def test_exported_corrections_calibrate_and_evaluate(tmp_path, capsys):
    edits, bqis = Edits(divergence_threshold=12), []
    for seed in (1, 2):
        photo = simulate_photo(seed, coverage_percent=30, size_px=SIZE_PX).photo
        if seed == 1:  # replaced by the next export
            export_correction(photo, Settings(), Context(), Edits(), tmp_path, "R-1")
        export_correction(photo, Settings(), Context(), edits, tmp_path, f"r-{seed}")
        findings = corrected(photo, Settings(), Context(), edits)
        bqis.append(findings.details["bqi"])
        with Image.open(tmp_path / "photos" / f"r-{seed}.png") as saved:
            assert (saved.info, np.array_equal(saved, photo.rgb)) == ({}, True)
        assert np.array_equal(Image.open(tmp_path / "masks" / f"r-{seed}.png"), findings.labels)
    calibrate(tmp_path / "photos", [tmp_path / "masks"])
    assert printed_settings(capsys.readouterr().out).divergence_threshold == pytest.approx(12, rel=0.1)
    evaluate(tmp_path / "photos", tmp_path / "out", tmp_path / "scores.csv", unit="percent")
    rows = (tmp_path / "out" / "scores.csv").read_text().splitlines()[1:]
    assert [float(row.split(",")[-1]) for row in rows] == bqis


def test_an_export_drops_the_text_on_a_frame_and_refuses_what_has_no_number(tmp_path):
    rgb = simulate_photo(1, size_px=SIZE_PX).photo.rgb
    framed = np.pad(rgb, ((50, 50), (50, 50), (0, 0)), constant_values=255)
    cv2.putText(framed, "DOE, JANE", (60, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0))
    export_correction(Photo(framed), Settings(), Context(), Edits(), tmp_path, "a")
    saved = np.asarray(Image.open(tmp_path / "photos" / "a.png"))
    assert (saved[:50] == 255).all()
    assert np.array_equal(saved[55:-55, 55:-55], rgb[5:-5, 5:-5])
    classes = ("clean_tooth", "plaque", "clean_tooth", "plaque", "background")
    nothing = Edits(steps=[Flip(at_px=(0, 0), to=to, whole_patch=True) for to in classes])
    with pytest.raises(EditError, match="No natural tooth"):
        export_correction(Photo(rgb), Settings(), Context(), nothing, tmp_path, "b")
    with pytest.raises(ValueError, match="cannot name a file"):
        export_correction(Photo(rgb), Settings(), Context(), Edits(), tmp_path, "../c")
    assert [path.name for path in tmp_path.rglob("*.png")] == ["a.png", "a.png"]


def test_repeat_photos_give_lines_for_the_site_file(tmp_path, capsys):
    pair = [simulate_photo(3, coverage_percent=percent, size_px=SIZE_PX).photo for percent in (20, 26)]
    first, second = (analyse(photo, Settings(), Context(tooth="FDI 11")).measurements for photo in pair)
    rows = ["file,view,tooth"]
    for index in range(10):
        Image.fromarray(pair[index % 2].rgb).save(tmp_path / f"{index}.png")
        rows.append(f"{index}.png,patient {index // 2},11")
    (tmp_path / "repeats.csv").write_text("\n".join(rows))
    evaluate(tmp_path, tmp_path / "out", repeats=tmp_path / "repeats.csv")
    tooth, photo = (np.ceil(19.6 * abs(first[index].value - second[index].value)) / 10 for index in (0, 1))
    printed = tomllib.loads(capsys.readouterr().out)["profiles"]["repeatability"]
    assert printed == pytest.approx({"bqi_points": photo, "tooth_bqi_points": tooth}, abs=0.01)
    assert json.loads((tmp_path / "out" / "repeatability.json").read_text())["bqi_points"]["views"] == 5


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "header row"),
        ("file,view\na.jpg\n", "without a file or a view"),
        ("file,view\na.jpg,1\nA,1\n", "two rows"),
        ("file,view\nz.jpg,1\n", "no such photo"),
        ("file,view\na.jpg,1\nb.png,1\n", "Fewer than 5 views"),
    ],
)
def test_a_bad_table_of_repeats_gets_its_cause(photos, tmp_path, table, cause):
    (tmp_path / "repeats.csv").write_text(table)
    with pytest.raises(InputError, match=cause):
        evaluate(photos, tmp_path, repeats=tmp_path / "repeats.csv")


def test_evaluating_needs_a_table(photos, tmp_path):
    with pytest.raises(InputError, match=r"--scores.*--repeats"):
        evaluate(photos, tmp_path)
