import pytest

from dicom_io.errors import InputError
from node.fitting.calibrating import read_grid


@pytest.mark.parametrize(
    "text",
    [
        "10.5,20,1.5,2\n110,20,4.5,2\n",
        "\ufeffGrid of 2026\r\n\r\nx,y,x mm,y mm\r\n10.5,20,1.5,2,\r\n,,,\r\n110,20,4.5,2,\r\n",
        "x;y;x mm;y mm\n10,5;20;1,5;2\n110;20;4,5;2\n",
        '"10.5"\t"20"\t"1.5"\t"2"\n1.1E+02\t20\t4.5\t2',
    ],
)
def test_a_grid_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "grid.csv").write_text(text, encoding="utf-8")
    assert read_grid(path).tolist() == [[10.5, 20, 1.5, 2], [110, 20, 4.5, 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no grid points"),
        ("1O,20,1.5,2\n110,20,4.5,2", "'1O . 20 . 1.5 . 2' must be four numbers"),
        ("10,20,1.5,2\n110,,4.5,2", "must be four numbers"),
        ("1.5,2,10,20\n4.5,2,110,20", "its columns must be"),
        ("10,20,1500,2000\n110,20,4500,2000", "its columns must be"),
    ],
)
def test_a_grid_that_could_be_misread_is_rejected(tmp_path, text, message):
    (path := tmp_path / "grid.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_grid(path)
