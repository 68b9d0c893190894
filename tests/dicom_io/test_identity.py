import pytest
from hypothesis import given
from hypothesis import strategies as st

from dicom_io.identity import Identity, Match
from dicom_io.names import names_agree


@pytest.mark.parametrize(
    ("typed", "known", "verdict"),
    [
        ("Family^Given^M", "Given Middle Family", True),
        ("FAMILY^GIVEN", "Given M. Family", True),
        ("Sorensen^Given", "Given Sørensen", True),
        ("Mueller^Given", "Given Müller", True),
        ("Muller^Given", "Given Müller", True),
        ("ONeill^Given", "Given O’Neill", True),
        ("山田^太郎", "山田太郎", True),
        ("Family", "Family", None),
        ("Family^G", "Given Family", None),
        ("", "Given Family", None),
        ("Family^Other", "Given Family", False),
        ("Family^Given^X", "Given Middle Family", False),
        ("山田^花子", "山田太郎", False),
    ],
)
def test_names(typed, known, verdict):
    assert names_agree(typed, known) is verdict


ANN = Identity("Adams^Ann", "1980-01-01", "F")


@pytest.mark.parametrize(
    ("other", "match", "is_mending"),
    [
        (ANN, Match.SAME, True),
        (Identity("ADAMS^Ann^M"), Match.RESPELLED, True),
        (Identity("", "1980-01-01"), Match.RESPELLED, True),
        (Identity("Adams^Ann", "1980-01-01", "M"), Match.RESPELLED, True),
        (Identity("Adams", "1980"), Match.UNCONFIRMED, True),
        (Identity("Adams^A", "1980-01-01", "M"), Match.CONFLICT, True),
        (Identity("Adams^Ann", "1980-10-01"), Match.CONFLICT, True),
        (Identity("Brown^Ann", "1980-01-01"), Match.CONFLICT, True),
        (Identity("Adems^Ann"), Match.CONFLICT, True),
        (Identity("Adams^Tom"), Match.CONFLICT, False),
        (Identity("Adams^Anna", "2005-03-02"), Match.CONFLICT, False),
    ],
)
def test_the_one_rule(other, match, is_mending):
    assert (ANN.match(other), ANN.may_be_mended_to(other)) == (match, is_mending)


def test_an_initial_cannot_stand_for_two_people():
    known = Identity("Smith^J").completed_by(Identity("Smith^John"))
    assert known.completed_by(Identity("Smith^J")).conflicts(Identity("Smith^Jane")) == ["name"]


IDENTITIES = st.builds(
    Identity,
    st.text("abA^= .ü'", max_size=12),
    st.sampled_from(["", "1980", "1980-01-01", "1990-02-03"]),
    st.sampled_from(["", "M", "F"]),
    st.sampled_from(["", "dog", "cat", "canine"]),
)


@given(IDENTITIES, IDENTITIES)
def test_the_rule_does_not_depend_on_who_came_first(one, other):
    assert one.match(other) == other.match(one)
    assert not one.conflicts(one)
