"""Coded concepts. Standard ones come from pydicom's dictionary wherever it has them."""

from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from dicom_io.uids import derive_uid
from pipelines.findings import Concept
from pipelines.teeth import Tooth

# No standard code was found for the measures or for animal teeth.
PRIVATE_SCHEME = "99GUMLINE"
PRIVATE_SCHEME_UID = derive_uid("coding scheme")

MOUTH: Code = codes.SCT.Mouth
HUMAN: Code = codes.SCT.HomoSapiens
SPECIES: dict[str, Code] = {
    "human": HUMAN,
    "dog": codes.SCT.CanisLupusFamiliaris,
    "cat": codes.SCT.FelisCatus,
}
UNITS = {"mm": Code("mm", "UCUM", "mm"), "%": Code("%", "UCUM", "%")}

# A segment's key gives its category and its type.
_TOOTH = (codes.SCT.AnatomicalStructure, codes.SCT.Tooth)
_SEGMENTS: dict[str, tuple[Code, Code]] = {
    "tooth": _TOOTH,
    "clean-tooth": _TOOTH,
    "gingiva": (codes.SCT.AnatomicalStructure, Code("113279002", "SCT", "Gingival structure")),
    "alveolar-bone": (codes.SCT.Tissue, codes.SCT.BoneTissue),
    "plaque": (codes.SCT.BodySubstance, Code("0016482", "UBERON", "dental plaque")),
}

# SNOMED CT codes of CID 4018 and 4019 by FDI quadrant, from the central incisor outward.
_QUADRANTS = {
    1: "422653006 424877001 860767006 57826002 36492000 865995000 863902006 68085002",
    2: "424399000 423185002 860780009 61897005 23226009 865988009 863901004 87704003",
    3: "425106001 423331005 860782001 2400006 24573005 866006002 863898000 74344005",
    4: "424575004 423937004 860785004 80140008 8873007 866005003 863899008 38994002",
    5: "88824007 65624003 30618001 17505006 27855007",
    6: "51678005 43622005 73937000 45234009 51943008",
    7: "89552004 14770005 43281008 38896004 49330006",
    8: "67834006 22445006 6062009 58646007 61868007",
}
# Orthodontic software names the same teeth by SNOMED CT's "entire tooth" concepts, as dicom4ortho lists them.
_ENTIRE_TEETH = {
    1: "245575001 245574002 245572003 245571005 245570006 245568002 245567007 245566003",
    2: "245587008 245586004 245584001 245583007 245582002 245579007 245578004 245577009",
    3: "245611006 245610007 245608005 245607000 245606009 245604007 245603001 245602006",
    4: "245600003 245599001 245597004 245596008 245595007 245592005 245591003 245590002",
    5: "245620002 245619008 245617005 245616001 245615002",
    6: "245627004 245626008 245624006 245623000 245622005",
    7: "245642001 245641008 245639007 245638004 245637009",
    8: "245635001 245634002 245632003 245631005 245630006",
}
# CID 4018's earlier codes, as pydicom 2.0 lists them.
_EARLIER_TEETH = {
    1: "22120004 11712009 80647007 57826002 36492000 5140004 7121006 68085002",
    2: "31982000 25748002 72876007 61897005 23226009 23427002 66303006 87704003",
    3: "113278005 77130001 39844006 2400006 24573005 89625000 48402004 74344005",
    4: "15422005 82628004 47055002 80140008 8873007 28480000 40005008 38994002",
}


def _teeth_by_code(quadrants: dict[int, str]) -> dict[str, Tooth]:
    return {
        value: Tooth("FDI", 10 * quadrant + place)
        for quadrant, values in quadrants.items()
        for place, value in enumerate(values.split(), start=1)
    }


_HUMAN_TEETH: dict[Tooth, Code] = {
    _teeth_by_code(_QUADRANTS)[code.value]: code
    for group in (codes.CID4018, codes.CID4019)
    for code in group.concepts.values()
}
_CODED_TEETH = [
    (Code(value, "SCT", ""), tooth)
    for quadrants in (_QUADRANTS, _ENTIRE_TEETH, _EARLIER_TEETH)
    for value, tooth in _teeth_by_code(quadrants).items()
]
_TRIADAN_PREFIX = "triadan-"


def private_code(concept: Concept) -> Code:
    return Code(concept.key, PRIVATE_SCHEME, concept.name)


def segment_codes(segment: Concept) -> tuple[Code, Code]:
    """The category and the type."""
    return _SEGMENTS.get(segment.key, (codes.SCT.Tissue, private_code(segment)))


def tooth_code(tooth: Tooth) -> Code:
    if tooth.numbering == "FDI":
        return _HUMAN_TEETH[tooth]
    return private_code(Concept(f"{_TRIADAN_PREFIX}{tooth.number}", f"Tooth {tooth}"))


def coded_tooth(code: Code) -> Tooth | None:
    if code.scheme_designator == PRIVATE_SCHEME and code.value.startswith(_TRIADAN_PREFIX):
        return Tooth("Triadan", int(code.value.removeprefix(_TRIADAN_PREFIX)))
    # pydicom takes a retired SRT code to equal its SCT one, which a lookup by hash would miss.
    return next((tooth for known, tooth in _CODED_TEETH if known == code), None)
