"""What a photo's header says about its light. The photo classes require none of this, so most say nothing."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pydicom import Dataset
from pydicom.sr.codedict import codes

from dicom_io.elements import text
from dicom_io.header import read_codes
from pipelines.images import Light

_EXCITING_NM = (300, 490)  # from ultraviolet to blue; cameras for plaque use about 405
_WHITE_BAND_NM = 200
_LIGHT_BY_CODE: dict[str, dict[Light, tuple[object, ...]]] = {
    "IlluminationTypeCodeSequence": {
        "fluorescence": (codes.DCM.EpifluorescenceIllumination,),
        "white": (codes.DCM.BrightfieldIllumination,),
    },
    "IlluminationColorCodeSequence": {
        "fluorescence": (codes.SCT.Ultraviolet, codes.SCT.Blue),
        "white": (codes.SCT.FullSpectrum,),
    },
    "LightPathFilterTypeStackCodeSequence": {
        "fluorescence": (
            codes.SCT.UltravioletOpticalFilter,
            codes.SCT.VioletOpticalFilter,
            codes.SCT.BlueOpticalFilter,
        )
    },
}
_WORDS: dict[Light, re.Pattern[str]] = {
    "fluorescence": re.compile(r"(?<!no )(?<!non.)(?<!without )(\bqlf\b|fluorescence)"),
    "white": re.compile(r"white.?light"),
}


def named_light(source: Dataset) -> Light | None:
    """None also where the header names both."""
    named: set[Light] = set()
    with suppress(Exception):  # a malformed value fails in any way, and is no reason to refuse the photo
        for holder in (source, *(source.get("OpticalPathSequence") or ())):
            named.update(_by_words(holder), _by_code(holder), _by_wavelength(holder))
    return named.pop() if len(named) == 1 else None


def _by_code(holder: Dataset) -> Iterator[Light]:
    for keyword, lights in _LIGHT_BY_CODE.items():
        for code in read_codes(holder, keyword):
            yield from (light for light, known in lights.items() if code in known)


def _by_words(holder: Dataset) -> Iterator[Light]:
    own = " ".join(text(holder, each) for each in ("ImageType", "ImageComments", "OpticalPathDescription"))
    yield from (light for light, words in _WORDS.items() if words.search(own.lower()))
    # A series called "QLF" often holds each view in both lights.
    series = text(holder, "SeriesDescription").lower()
    if _WORDS["white"].search(series) and not _WORDS["fluorescence"].search(series):
        yield "white"


def _by_wavelength(holder: Dataset) -> Iterator[Light]:
    shortest_nm, longest_nm = _EXCITING_NM
    if float(holder.get("IlluminationBandwidth") or 0) >= _WHITE_BAND_NM:
        yield "white"
        return
    for keyword in ("IlluminationWaveLength", "LightPathFilterPassThroughWavelength"):
        if shortest_nm <= float(holder.get(keyword) or 0) <= longest_nm:
            yield "fluorescence"
    if (band_nm := holder.get("LightPathFilterPassBand")) and shortest_nm <= band_nm[-1] <= longest_nm:
        yield "fluorescence"
