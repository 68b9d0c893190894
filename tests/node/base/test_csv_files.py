import pytest

from dicom_io.errors import InputError
from node.base.csv_files import read_table, write_table


def test_decimal_commas_stay_in_their_cells(tmp_path):
    (tmp_path / "a.csv").write_text("1,5;2,5\n\n3,5; 4,5\n")
    assert read_table(tmp_path / "a.csv") == [["1,5", "2,5"], ["3,5", "4,5"]]


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "a.csv").write_bytes("é,1".encode("cp1252"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_table(tmp_path / "a.csv")


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "a.csv", ["name", "value"], [["=1+1", -0.5]])
    assert read_table(tmp_path / "a.csv") == [["name", "value"], ["'=1+1", "-0.5"]]


def test_no_formula_hides_behind_a_space_or_a_semicolon(tmp_path):
    write_table(tmp_path / "a.csv", ["=name"], [[" @A1"], ["a;=1+1"], ["this; that"]])
    assert (tmp_path / "a.csv").read_bytes() == b"\xef\xbb\xbf'=name\r\n' @A1\r\na;'=1+1\r\nthis; that\r\n"
