"""Encode a Segmentation's per-frame groups ahead of saving it, each distinct one once.

pydicom takes 0.3 ms for a frame's groups, and the frames of a volume's three segments share most of them.
"""

import struct
from collections.abc import Hashable

from pydicom import DataElement, Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import ItemTag


def encode_frame_groups(segmentation: Dataset) -> None:
    """In place, in Explicit VR Little Endian. Reading the groups afterwards decodes them again."""
    frames, known = segmentation["PerFrameFunctionalGroupsSequence"], dict[Hashable, bytes]()

    def encoded(group: DataElement) -> bytes:
        if (key := _content(group)) not in known:
            file = DicomBytesIO()
            file.is_implicit_VR, file.is_little_endian = False, True
            write_data_element(file, group)
            known[key] = file.getvalue()
        return known[key]

    items = (b"".join(map(encoded, frame)) for frame in frames.value)
    value = b"".join(struct.pack("<HHI", ItemTag.group, ItemTag.element, len(each)) + each for each in items)
    segmentation[frames.tag] = RawDataElement(frames.tag, "SQ", len(value), value, 0, False, True)
    # Otherwise pydicom would decode it again, in its search for ambiguous VRs. The pixels have the only one.
    segmentation["PixelData"].VR = "OB"
    segmentation.set_original_encoding(False, True, segmentation._character_set)


def _content(element: DataElement) -> Hashable:
    if element.VR != "SQ":
        return int(element.tag), repr(element.value)
    return int(element.tag), tuple(tuple(map(_content, item.values())) for item in element.value)
