import numpy as np
import pytest
from pydicom import dcmread, uid

from dicom_io.geometry import read_geometry
from dicom_io.header import read_header
from dicom_io.instances.wrapping import Subject, wrap
from dicom_io.writing.outputs import Edition, RevisionStamp
from dicom_io.writing.segmentation import encode_segmentation
from pipelines.findings import Algorithm, Segment
from tests.support import datasets as forms

SEGMENTS = [Segment("tooth", "Tooth", 1, (0, 0, 255)), Segment("gingiva", "Gingiva", 2, (255, 0, 0))]
FORMS = {
    "secondary capture": lambda dataset: [dataset],
    "descending": lambda dataset: [forms.as_ophthalmic(dataset, order=[4, 3, 2, 1, 0])],
    "shuffled, no frame of reference": lambda dataset: [
        forms.as_ophthalmic(dataset, order=[2, 0, 4, 1, 3], frame_of_reference=False)
    ],
    "series": forms.as_series,
    "series without positions": lambda dataset: forms.as_series(dataset, located=False),
    "ophthalmic series": lambda dataset: forms.as_series(dataset, uid.OphthalmicTomographyImageStorage),
}


@pytest.mark.parametrize("size", [(48, 40), (25, 25)], ids=["whole bytes", "odd"])
@pytest.mark.parametrize("form", FORMS)
def test_an_asymmetric_mask_round_trips_to_the_frames_it_refers_to(tmp_path, form, size):
    sources = FORMS[form](wrap(forms.noise_volume(shape=(5, *size)), Subject("P1")))
    labels = np.random.default_rng(1).integers(3, size=(5, *size), dtype=np.uint8)
    labels[1] = 0
    edition = Edition(read_header(sources[0]), "test", RevisionStamp(), "digest", (Algorithm("Test", "1"),))
    encode_segmentation(edition, sources, read_geometry(sources), labels, SEGMENTS, ()).save_as(
        tmp_path / "seg.dcm"
    )

    stored = dcmread(tmp_path / "seg.dcm")
    assert stored.SegmentationType == ("BINARY" if size == (48, 40) else "FRACTIONAL")
    instances, read_back = [each.SOPInstanceUID for each in sources], np.zeros_like(labels)
    for mask, group in zip(stored.pixel_array, stored.PerFrameFunctionalGroupsSequence, strict=True):
        (reference,) = group.DerivationImageSequence[0].SourceImageSequence
        assert reference.ReferencedSOPClassUID == sources[0].SOPClassUID
        frame = (
            instances.index(reference.ReferencedSOPInstanceUID)
            + reference.get("ReferencedFrameNumber", 1)
            - 1
        )
        read_back[frame][mask > 0] = group.SegmentIdentificationSequence[0].ReferencedSegmentNumber
    np.testing.assert_array_equal(read_back, labels)
    assert stored.FrameOfReferenceUID == sources[0].get("FrameOfReferenceUID", stored.FrameOfReferenceUID)
