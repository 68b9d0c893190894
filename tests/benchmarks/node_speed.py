"""Time the node through DICOM and through the command, beside Orthanc and `import torch`."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from pydicom import dcmread
from pydicom.uid import generate_uid

from dicom_io.elements import assign
from node.demo.ehr import Ehr
from node.demo.samples import write_photo, write_volume
from node.demo.tour import demo_patient, write_site_file
from node.service.web import serving
from tests.interop import peers
from tests.support.datasets import save
from tests.support.processes import GUMLINE, Node, wait_for

REPEATS = 3


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def copies(source, count, folder):
    """New instances, in a new study."""
    study = {"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid()}
    return [
        save(assign(source, SOPInstanceUID=generate_uid(), **study), folder / f"copy-{index}.dcm")
        for index in range(count)
    ]


def row(what, ours, yardstick=None):
    beside = f"{median(yardstick[1]):.2f} s, {yardstick[0]}" if yardstick else ""
    print(f"| {what} | {median(ours):.2f} s | {beside} |", flush=True)


def peak_megabytes(pid):
    """The sum of each process's own peak."""
    children = [
        each for path in Path(f"/proc/{pid}/task").glob("*/children") for each in path.read_text().split()
    ]
    own = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    return own + sum(map(peak_megabytes, children))


def time_volumes(node, process, pacs, volume, folder):
    receiving, orthanc, to_results = [], [], []
    for _ in range(REPEATS + 1):
        (path,), before = copies(volume, 1, folder), node.overview().outboxes["pacs"].sent
        os.sync()
        started = time.perf_counter()
        receiving.append(seconds(peers.storescu, node.site.dicom.port, path))
        wait_for(lambda before=before: node.overview().outboxes["pacs"].sent >= before + 2)
        to_results.append(time.perf_counter() - started)
        node.wait_until_idle()
        (path,) = copies(volume, 1, folder)
        os.sync()
        orthanc.append(seconds(peers.storescu, pacs.dicom_port, path, called="PACS"))
    row("Receive a 128 MB volume", receiving[1:], ("Orthanc", orthanc[1:]))
    row("From the push until Orthanc holds the volume and all its results", to_results[1:])
    print(f"| Peak memory of the node's processes, summed | {peak_megabytes(process.pid):.0f} MB | |")


def time_photos(node, pacs, photo, folder):
    for count in (20, 200):
        paths = copies(photo, count, folder)
        os.sync()
        orthanc = seconds(peers.storescu, pacs.dicom_port, *paths, called="PACS")
        paths = copies(photo, count, folder)
        os.sync()
        receiving = seconds(peers.storescu, node.site.dicom.port, *paths)
        row(f"Receive {count} photos", [receiving], ("Orthanc", [orthanc]))
        row(
            f"From that push until the PACS and the EHR hold all {count} results",
            [receiving + seconds(node.wait_until_idle)],
        )


def time_commands(node, volume, photo, folder):
    def command(*words, repeats=REPEATS):
        return [seconds(subprocess.run, words, check=True, capture_output=True) for _ in range(repeats)]

    torch = ("`import torch`", command(sys.executable, "-c", "import torch"))
    row("`gumline --help`", command(GUMLINE, "--help"), torch)
    row("`gumline status`", command(GUMLINE, "status", "--config", node.site_file), torch)
    for what, source, count in (("volume", volume, 1), ("photo", photo, 1), ("photos", photo, 50)):
        paths = copies(source, count, folder)
        row(
            f"`gumline analyze`, {count} {what}",
            command(GUMLINE, "analyze", *paths, "--out", folder / "out", repeats=1),
        )


def main(folder):
    volume, photo = (
        dcmread(write_volume(folder / "oct.dcm", 7).path),
        dcmread(write_photo(folder / "photo.dcm", 7).path),
    )
    if volume.BitsAllocated == 8:
        volume.set_pixel_data(volume.pixel_array.astype(np.uint16) << 8, "MONOCHROME2", 16)
        volume.SOPClassUID = volume.file_meta.MediaStorageSOPClassUID = "1.2.840.10008.5.1.4.1.1.7.3"
    ehr = Ehr()
    ehr.add(demo_patient())
    print("| Path | Gumline | Yardstick |\n|---|---|---|")
    with peers.orthanc(folder / "orthanc") as pacs, serving(ehr.app, "127.0.0.1", 0) as ehr_port:
        node = Node(write_site_file(folder, pacs.dicom_port, ehr_port))
        with node.running() as process:
            time_volumes(node, process, pacs, volume, folder)
            time_photos(node, pacs, photo, folder)
            assert set(node.overview().results) == {"measured"}
    time_commands(node, volume, photo, folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
