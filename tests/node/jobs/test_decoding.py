import pytest
from pydicom import uid

from dicom_io.reading import files
from node.config.profiles import DEFAULT_PROFILE
from node.results.scan import process_scan
from node.store.revisions import latest_scan
from node.store.tables import Result
from tests.support.datasets import as_series, in_syntax, photo_dataset, save, scan_dataset


@pytest.mark.parametrize(
    "make", [lambda: [photo_dataset()], lambda: [scan_dataset()], lambda: as_series(scan_dataset())[::-1]]
)
def test_a_compressed_image_is_decoded_once_and_gives_the_same_objects(clinic, monkeypatch, tmp_path, make):
    images = [in_syntax(each, uid.JPEGLSLossless) for each in make()]
    paths = [save(each, tmp_path / f"{number}.dcm") for number, each in enumerate(images)]
    expected = process_scan(paths, DEFAULT_PROFILE, tmp_path / "alone").result
    decodes, pixel_array = [], files.pixel_array
    monkeypatch.setattr(files, "pixel_array", lambda *a, **k: decodes.append(1) or pixel_array(*a, **k))
    clinic.receive(*images)
    clinic.finish()
    assert len(decodes) == len(images)
    with clinic.database.reading() as session:
        assert (
            latest_scan(session.get(Result, 1), clinic.files.root).record.dicom_files == expected.dicom_files
        )

    clinic.receive(images[0])
    clinic.admit()
    assert list(clinic.files.incoming.iterdir()) == []
