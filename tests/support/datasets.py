"""Sources in the forms that devices send."""

import copy
from dataclasses import replace
from functools import cache

import imagecodecs
import numpy as np
from pydicom import Dataset, dcmwrite, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.encaps import encapsulate
from pydicom.tag import Tag

from dicom_io.elements import assign
from dicom_io.instances.wrapping import wrap
from node.demo.samples import SUBJECT
from pipelines.images import Photo, Spacing, Volume
from pipelines.periodontal.simulator.volume import simulate_volume
from pipelines.plaque.simulator import simulate_photo

SPACING = Spacing(0.0125, 0.032, 0.125)


@cache
def simulated_scan(b_scans=12):
    return simulate_volume(1, b_scans=b_scans, depth_samples=384, a_lines=200)


@cache
def simulated_photo(seed=1, size_px=(480, 270)):
    return simulate_photo(seed, coverage_percent=25, size_px=size_px)


def scan_dataset(**subject):
    return wrap(simulated_scan().volume, replace(SUBJECT, **subject))


def photo_dataset(seed=1, size_px=(480, 270), **subject):
    return wrap(simulated_photo(seed, size_px).photo, replace(SUBJECT, **subject), instance_number=seed)


def white_light_dataset(**subject):
    return wrap(
        simulate_photo(1, size_px=(480, 270), camera="white-light").photo, replace(SUBJECT, **subject)
    )


def unsure_dataset(seed=1, **subject):
    """Its pixels show fluorescence, and its header says otherwise."""
    return assign(photo_dataset(seed, **subject), ImageComments="White light")


def noise_volume(dtype=np.uint8, shape=(5, 48, 40), bits=None):
    high = 2 ** (bits or 8 * np.dtype(dtype).itemsize)
    return Volume(np.random.default_rng(0).integers(high, size=shape, dtype=dtype), SPACING)


def colour_bars():
    colours = np.array([(200, 30, 30), (40, 190, 60), (30, 50, 210), (230, 220, 140)], np.uint8)
    return Photo(np.ascontiguousarray(np.broadcast_to(colours.repeat(16, axis=0), (48, 64, 3))))


def not_ours(**subject):
    """A CT slice."""
    dataset = wrap(noise_volume(shape=(1, 16, 16)), replace(SUBJECT, **subject))
    return as_class(dataset, uid.CTImageStorage, Modality="CT")


def save(dataset, path):
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    syntax = dataset.file_meta.TransferSyntaxUID
    encoding = {} if syntax.is_little_endian else {"little_endian": False, "implicit_vr": False}
    dcmwrite(path, dataset, enforce_file_format=True, **encoding)
    return path


def as_class(dataset, sop_class, **attributes):
    dataset.file_meta.MediaStorageSOPClassUID = sop_class
    return assign(dataset, SOPClassUID=sop_class, **attributes)


def item(**attributes):
    return assign(Dataset(), **attributes)


def with_raw(dataset, keyword, value):
    """A value as a device wrote it, which pydicom would refuse to set."""
    dataset[keyword] = RawDataElement(Tag(keyword), dictionary_VR(keyword), len(value), value, 0, False, True)
    return dataset


def as_ophthalmic(dataset, *, frame_of_reference=True, order=None):
    """Geometry in functional groups, on an oblique plane; frames stored in `order`."""
    frames, offsets = dataset.pixel_array, np.array(dataset.SliceLocationVector, float)
    order = np.arange(len(frames)) if order is None else np.array(order)
    dataset.PixelData = frames[order].tobytes()
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=dataset.PixelSpacing)],
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 0.6, 0.8])],
    )
    positions = [[5.0, round(-0.8 * mm, 8), round(0.6 * mm, 8)] for mm in offsets[order].tolist()]
    per_frame = [item(PlanePositionSequence=[item(ImagePositionPatient=each)]) for each in positions]
    del dataset.PixelSpacing, dataset.SliceLocationVector, dataset.FrameIncrementPointer
    if frame_of_reference:
        dataset.FrameOfReferenceUID = "1.2.3.4.5"
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": per_frame}
    return as_class(dataset, uid.OphthalmicTomographyImageStorage, Modality="OPT", **groups)


def as_series(dataset, sop_class=uid.SecondaryCaptureImageStorage, *, located=True):
    frames, offsets = dataset.pixel_array, dataset.SliceLocationVector
    del dataset.PixelData, dataset.SliceLocationVector, dataset.FrameIncrementPointer, dataset.NumberOfFrames
    series = []
    for number, (frame, offset) in enumerate(zip(frames, offsets, strict=True), start=1):
        single = as_class(copy.deepcopy(dataset), sop_class, InstanceNumber=number)
        single.SOPInstanceUID = f"{dataset.SOPInstanceUID}.{number}"
        single.add_new("PixelData", "OB" if frame.itemsize == 1 else "OW", frame.tobytes())
        series.append(assign(single, SliceLocation=offset) if located else single)
    return series


def as_monochrome_1(dataset):
    inverted = (2**dataset.BitsStored - 1) - dataset.pixel_array
    return assign(dataset, PixelData=inverted.tobytes(), PhotometricInterpretation="MONOCHROME1")


def encapsulated(dataset, syntax, streams, **attributes):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.add_new("PixelData", "OB", encapsulate(streams))
    dataset["PixelData"].is_undefined_length = True
    return assign(dataset, **attributes)


LOSSLESS_SYNTAXES = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
]


def in_syntax(dataset, syntax):
    pixels, bits = dataset.pixel_array, dataset.BitsStored
    frames = pixels if dataset.get("NumberOfFrames", 1) > 1 else [pixels]
    space = "RGB" if dataset.SamplesPerPixel == 3 else "GRAYSCALE"
    jpeg = {"bitspersample": bits, "colorspace": space, "outcolorspace": space}
    encoders = {
        uid.JPEGLosslessSV1: lambda frame: imagecodecs.jpeg8_encode(
            frame, lossless=True, predictor=1, **jpeg
        ),
        uid.JPEGBaseline8Bit: lambda frame: imagecodecs.jpeg8_encode(frame, level=100, **jpeg),
        uid.JPEGExtended12Bit: lambda frame: imagecodecs.jpeg8_encode(frame, level=100, **jpeg),
        uid.HTJ2KLossless: lambda frame: imagecodecs.htj2k_encode(frame, reversible=True, rgb=False),
    }
    if syntax in encoders:
        return encapsulated(dataset, syntax, [bytes(encoders[syntax](frame)) for frame in frames])
    if syntax.is_compressed:
        dataset.compress(syntax, generate_instance_uid=False)
    elif not syntax.is_little_endian:
        dataset.PixelData = pixels.byteswap().tobytes()
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset
