import pytest

from pipelines.teeth import Tooth, named_surface, parse_tooth


@pytest.mark.parametrize(
    ("universal", "fdi"),
    [
        ("1", 18),
        ("8", 11),
        ("#9", 21),
        ("16", 28),
        ("17", 38),
        ("24", 31),
        ("25", 41),
        ("32", 48),
        ("a", 55),
        ("J", 65),
        ("K", 75),
        ("T", 85),
    ],
)
def test_universal_numbers_go_round_the_mouth(universal, fdi):
    assert parse_tooth(universal, "Universal") == Tooth("FDI", fdi) == parse_tooth(str(fdi), "FDI")


@pytest.mark.parametrize(
    ("text", "numbering"),
    [("19", "FDI"), ("56", "FDI"), ("33", "Universal"), ("112", "Triadan"), ("11", "Triadan")],
)
def test_a_number_outside_its_system_is_refused(text, numbering):
    with pytest.raises(ValueError, match=numbering):
        parse_tooth(text, numbering)


def test_surfaces_go_by_several_names():
    assert [named_surface(each) for each in ("Labial", "palatal surface", "mesial", "buccal lingual")] == [
        "buccal",
        "lingual",
        None,
        None,
    ]
