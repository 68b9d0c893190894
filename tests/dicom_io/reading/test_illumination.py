import pytest
from highdicom.sr import CodedConcept
from pydicom.sr.codedict import codes

from dicom_io.reading.illumination import named_light
from tests.support.datasets import item, with_raw


def coded(code):
    return [CodedConcept.from_code(code)]


@pytest.mark.parametrize(
    ("attributes", "light"),
    [
        ({}, None),
        ({"IlluminationWaveLength": 405.0}, "fluorescence"),
        ({"IlluminationWaveLength": 450.0, "IlluminationBandwidth": 300.0}, "white"),
        ({"IlluminationWaveLength": 850.0}, None),
        ({"LightPathFilterPassBand": [385, 425]}, "fluorescence"),
        ({"LightPathFilterPassBand": [400, 700]}, None),
        ({"LightPathFilterTypeStackCodeSequence": coded(codes.SCT.VioletOpticalFilter)}, "fluorescence"),
        ({"LightPathFilterTypeStackCodeSequence": coded(codes.DCM.NoFilter)}, None),
        (
            {"OpticalPathSequence": [item(IlluminationColorCodeSequence=coded(codes.SCT.FullSpectrum))]},
            "white",
        ),
        ({"IlluminationTypeCodeSequence": coded(codes.DCM.EpifluorescenceIllumination)}, "fluorescence"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "QLF"]}, "fluorescence"),
        ({"ImageComments": "Fluorescence: off"}, None),
        ({"ImageComments": "White light, then fluorescence"}, None),
        ({"SeriesDescription": "White-light"}, "white"),
        ({"SeriesDescription": "QLF"}, None),
        ({"SeriesDescription": "QLF and white light"}, None),
        ({"LightSource": 2}, None),  # EXIF's fluorescent lamp
    ],
)
def test_what_a_header_says(attributes, light):
    assert named_light(item(**attributes)) == light


def test_a_malformed_value_says_nothing():
    assert named_light(with_raw(item(), "IlluminationWaveLength", b"abc")) is None
    assert named_light(with_raw(item(), "OpticalPathSequence", b"abc")) is None
