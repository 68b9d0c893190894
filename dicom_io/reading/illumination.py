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
_FLUORESCENCE = re.compile(r"\bqlf\b|fluorescence", re.IGNORECASE)
_WHITE = re.compile(r"white.?light", re.IGNORECASE)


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
    """Free text counts only for white: "QLF off" names the other, and a "QLF" series has both."""
    if _FLUORESCENCE.search(text(holder, "ImageType")):
        yield "fluorescence"
    for keyword in ("ImageType", "ImageComments", "SeriesDescription", "OpticalPathDescription"):
        if _WHITE.search(words := text(holder, keyword)) and not _FLUORESCENCE.search(words):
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
