"""Time what surrounds the analysis, small and large: decoding, each kind of output, and filing in an EHR."""

import copy
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from pydicom import uid

from dicom_io.reading.files import decode, read_dataset
from node.config.profiles import DEFAULT_PROFILE
from node.results import scan, visit, writing
from node.results.record import Stored
from tests.benchmarks.timing import copies, full_volume, heading, large_photo, row, seconds, warm_seconds
from tests.support.clinic import open_clinic
from tests.support.datasets import in_syntax, photo_dataset, save, scan_dataset

SYNTAXES = (
    uid.ExplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
)
STAGES = {
    "SEG": "encode_segmentation",
    "SR": "encode_report",
    "PDF": "draw_pdf",
    "Writing the files": "save_objects",
}


def time_decoding(volume, photo, folder):
    heading("Reading and decoding", "Photo, 1280×720", "Volume, 128 MB")
    for syntax in SYNTAXES:
        paths = [
            save(in_syntax(copy.deepcopy(each), syntax), folder / str(n))
            for n, each in enumerate((photo, volume))
        ]
        row(
            syntax.name.split(",")[0],
            *(f"{warm_seconds(lambda p=path: decode(read_dataset(p)), 1):.3f} s" for path in paths),
        )


def stage_row(what, module, work):
    """Each stage is timed inside a whole, warm run."""
    spent = Counter()

    def timed(name, function):
        def run(*arguments, **options):
            started = time.perf_counter()
            made = function(*arguments, **options)
            spent[name] += time.perf_counter() - started
            return made

        return run

    work()
    with ExitStack() as patches:
        for name in STAGES.values():
            if hasattr(module, name):
                patches.enter_context(patch.object(module, name, timed(name, getattr(module, name))))
        total = seconds(work)
    row(what, *(f"{spent[name]:.3f} s" if spent[name] else "" for name in STAGES.values()), f"{total:.2f} s")


def time_outputs(volume, photo, folder):
    heading("Result", *STAGES, "In all, with any analysis")
    sources = {
        "Volume, 12×384×200": scan_dataset(),
        "Volume, 250×1024×250": volume,
        "Photo, 1280×720": photo,
        "Photo, 24 megapixels": large_photo(),
    }
    for what, source in sources.items():
        path = save(source, folder / "source")
        stage_row(what, writing, lambda path=path: scan.process_scan([path], DEFAULT_PROFILE, folder / "out"))
    photos = [
        Stored(scan.process_scan([path], DEFAULT_PROFILE, path.with_suffix("")).result, path.with_suffix(""))
        for path in copies(photo, 50, folder, per_study=50)
    ]
    for count in (5, 50):
        stage_row(
            f"A visit of {count} photos",
            visit,
            lambda n=count: visit.process_visit(photos[:n], (), folder / "out"),
        )


def time_filing(photo, folder):
    heading("Filing a visit in the demo's EHR", "Observations", "Time")
    for count in (5, 50):
        (place := folder / f"clinic-{count}").mkdir()
        with open_clinic(place) as clinic:
            for path in copies(photo, count, clinic.files.incoming, per_study=count):
                clinic.receive_file(path, read_dataset(path).SOPInstanceUID)
            clinic.analyse()
            clinic.close_visits()
            clinic.analyse()
            filing = seconds(clinic.courier.empty_outbox, "ehr")
            row(f"{count} photos", str(len(clinic.ehr.find("Observation"))), f"{filing:.2f} s")


def main(folder):
    scan.warm_up()
    volume, photo = full_volume(folder), photo_dataset(7, (1280, 720))
    time_decoding(volume, photo, folder)
    time_outputs(volume, photo, folder)
    time_filing(photo, folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
