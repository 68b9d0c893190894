import pytest
from pydicom.valuerep import PersonName

from node.delivery.ehr.names import names_agree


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
    assert names_agree(PersonName(typed), [{"text": known}]) is verdict
