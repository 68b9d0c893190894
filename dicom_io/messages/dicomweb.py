"""A STOW-RS response in its two forms: DICOM JSON (PS3.18 F.2) and the Native DICOM Model (PS3.19 A.1)."""

from xml.etree import ElementTree

from pydicom import Dataset

from dicom_io.errors import reading

INSTANCE, JSON, XML = "application/dicom", "application/dicom+json", "application/dicom+xml"

_NAMESPACE = "http://dicom.nema.org/PS3.19/models/NativeDICOM"


def encode(response: Dataset, media_type: str) -> bytes:
    if media_type == JSON:
        return response.to_json().encode()
    root = ElementTree.Element("NativeDicomModel", xmlns=_NAMESPACE)
    _add_attributes(root, response)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def decode(body: bytes) -> Dataset:
    """Some servers answer in XML whatever they are asked for."""
    with reading("The server's answer"):
        if body.lstrip().startswith(b"<"):
            return _read_attributes(ElementTree.fromstring(body))
        return Dataset.from_json(body)


def _add_attributes(parent: ElementTree.Element, dataset: Dataset) -> None:
    for element in dataset:
        names = {"tag": f"{element.tag:08X}", "vr": str(element.VR), "keyword": element.keyword}
        attribute = ElementTree.SubElement(parent, "DicomAttribute", names)
        if element.VR == "SQ":
            for number, item in enumerate(element.value, start=1):
                _add_attributes(ElementTree.SubElement(attribute, "Item", number=str(number)), item)
        elif not element.is_empty:
            ElementTree.SubElement(attribute, "Value", number="1").text = str(element.value)


def _read_attributes(parent: ElementTree.Element) -> Dataset:
    """Only the kinds of value that a response has."""
    dataset = Dataset()
    for attribute in parent.iterfind("{*}DicomAttribute"):
        tag, vr, value = (
            int(attribute.attrib["tag"], 16),
            attribute.attrib["vr"],
            attribute.findtext("{*}Value"),
        )
        if vr == "SQ":
            dataset.add_new(tag, vr, [_read_attributes(item) for item in attribute.iterfind("{*}Item")])
        elif value and vr in ("UI", "US"):
            dataset.add_new(tag, vr, int(value) if vr == "US" else value)
    return dataset
