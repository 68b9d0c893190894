from datetime import date
from pathlib import Path

import pytest

from dicom_io.errors import InputError
from dicom_io.instances.wrapping import Subject
from node.batch.manifest import Description, Manifest
from pipelines.teeth import Tooth

PHOTO = Path("trial/day 7/Zoé.JPG")
EXPECTED = Description(Subject("007", taken_on=date(2026, 3, 31), tooth=Tooth("FDI", 11)), "no")
HEADER = "file,subject,date,tooth,numbering,disclosed\n"


def describe(tmp_path, content, others=()):
    tmp_path /= "study"
    tmp_path.mkdir()
    (tmp_path / "m.csv").write_text(content, encoding="utf-8", newline="")
    inputs = [tmp_path / PHOTO, *(tmp_path / each for each in others)]
    return Manifest(tmp_path / "m.csv", None, {}, inputs).describe(inputs[0])


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "Zoé.JPG,007,2026-03-31,11,FDI,no\n",
        "\ufeffsep=;\r\nFile name;Patient ID;Date;Tooth;Numbering system;Disclosed;Notes\r\n"
        ";;;\r\nzoé.jpg; 007 ;31.03.2026;8;universal;FALSE;a, b, c\r\n",
        "Plaque trial\n\n" + HEADER.replace(",", "\t") + "day 7\\Zoe\u0301\t007\t3/31/2026\t11.0\tfdi\tN\n",
        HEADER + "day 0/Zoé.JPG,007,20260324,11,FDI,no\nday 7/Zoé.JPG,007,31 Mar 2026,11,FDI,no\n",
        HEADER + "C:\\Users\\study\\trial\\day 7\\Zoé.JPG,007,2026-03-31 00:00:00,11,FDI,no\n",
    ],
)
def test_a_manifest_as_people_save_it(tmp_path, content):
    assert describe(tmp_path, content) == EXPECTED


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("Zoé.JPG,007,01/02/2026,11,FDI,no", "'01/02/2026' is unclear"),
        ("Zoé.JPG,007,2026-03,11,FDI,no", "is unclear"),
        ("Zoé.JPG,007,46112,11,FDI,no", "is unclear"),
        ("Zoé.JPG,007,,11,,no", "needs its numbering"),
        ("Zoé.JPG,007,,19,FDI,no", "not a tooth"),
        ("Zoé.JPG,007,,104,Triadan,no", "check the species"),
        ("Zoé.JPG,007,,11,FDI,maybe", "'maybe'"),
        ("Zoé.JPG,0,07,,11,FDI,no", "more cells"),
        ("Zoé.JPG,007\nZoé.JPG,008", "different rows"),
        ("day 0/Zoé.JPG,007", "not listed"),
        ("other trial/day 7/Zoé.JPG,007", "not listed"),
        ("C:/study/other trial/day 7/Zoé.JPG,007", "not listed"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, row, words):
    with pytest.raises(InputError, match=words):
        describe(tmp_path, HEADER + row)


@pytest.mark.parametrize("cells", ["1024;77", "1024.0; 77,6", "1024.250;77.125"])
def test_a_point_on_the_tooth(tmp_path, cells):
    assert describe(tmp_path, f"file;tooth;numbering;X;Y\nZoé.JPG;11;FDI;{cells}").tooth_at_px == (1024, 77)


@pytest.mark.parametrize("cells", ["1024;", "-3;77", "1,024;77", "left;77"])
def test_an_unclear_point_is_named(tmp_path, cells):
    with pytest.raises(InputError, match="both x and y"):
        describe(tmp_path, f"file;tooth;numbering;x;y\nZoé.JPG;11;FDI;{cells}")


def test_one_row_never_names_two_files(tmp_path):
    with pytest.raises(InputError, match="fits several"):
        describe(tmp_path, HEADER + "Zoé.JPG,007", others=["another subject/Zoé.JPG"])


def test_a_pattern_reads_the_name():
    manifest = Manifest(
        None, "{subject}_{date}_{tooth}_{}.jpg", {"numbering": "Universal", "disclosed": "no"}, ()
    )
    assert manifest.describe(Path("007_2026-03-31_8_retake.JPG")) == EXPECTED
    assert manifest.describe(Path("dog_a_20260331_8_x.png")).subject.id == "dog_a"
    with pytest.raises(InputError, match="does not fit"):
        manifest.describe(PHOTO)
