"""Time the node through DICOM and through the command, beside Orthanc, a U-Net and `import torch`."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import psutil
from pydicom import dcmread

from node.demo.ehr import Ehr
from node.demo.samples import write_photo
from node.demo.tour import demo_patient, write_site_file
from node.server.http import serving
from tests.benchmarks.periodontal_speed import yardstick_seconds
from tests.benchmarks.timing import copies, full_volume, heading, row, seconds
from tests.interop import peers
from tests.support.processes import GUMLINE, Node

REPEATS = 5


def beside(what, ours, theirs, name):
    ratio = f"{theirs / ours:.1f}× faster" if ours < theirs else f"{ours / theirs:.1f}× as long"
    row(what, f"{ours:.2f} s", f"{theirs:.2f} s, {name}", ratio)


def peak_megabytes(pid):
    """The sum of each process's own peak, which is more than they ever held together."""
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    peaks_kib = (
        Path(f"/proc/{each.pid}/status").read_text().split("VmHWM:")[1].split()[0] for each in family
    )
    return sum(map(int, peaks_kib)) * 1024 / 1e6


def wait_for_results(node, client, study_uid, volumes):
    """Until Orthanc holds the SEG and the SR. Asking it takes a share of the cores, so that starts late."""
    while node.log.read_text().count(": measured") < volumes:
        time.sleep(0.02)
    for modality in ("SEG", "SR"):
        query = {"Level": "Series", "Query": {"StudyInstanceUID": study_uid, "Modality": modality}}
        while not client.post("/tools/find", json=query).json():
            time.sleep(0.02)


def time_volumes(node, process, pacs, volume, folder):
    receiving, orthanc, to_results, peaks = [], [], [], []
    with httpx.Client(base_url=pacs.url) as client:
        for number in range(1, REPEATS + 2):
            (path,) = copies(volume, 1, folder)
            os.sync()
            receiving.append(seconds(peers.storescu, node.config.dicom.port, path))
            to_results.append(
                receiving[-1] + seconds(wait_for_results, node, client, volume.StudyInstanceUID, number)
            )
            node.wait_until_idle()
            peaks.append(peak_megabytes(process.pid))
            (path,) = copies(volume, 1, folder)
            os.sync()
            orthanc.append(seconds(peers.storescu, pacs.dicom_port, path, called="PACS"))
    beside("Receive a 128 MB volume", median(receiving[1:]), median(orthanc[1:]), "Orthanc")
    beside(
        "From the push until Orthanc holds SEG and SR",
        median(to_results[1:]),
        yardstick_seconds(),
        "the U-Net",
    )
    row(
        "Peak memory of all the node's processes",
        f"{peaks[0]:.0f} MB",
        "",
        f"{peaks[-1]:.0f} MB after {len(peaks)} volumes",
    )


def time_photos(node, process, pacs, photo, folder):
    queues = []
    for count, repeats in ((20, 4), (200, 3)):
        orthanc, receiving, to_results = [], [], []
        for _ in range(repeats):
            paths = copies(photo, count, folder)
            os.sync()
            orthanc.append(seconds(peers.storescu, pacs.dicom_port, *paths, called="PACS"))
            paths = copies(photo, count, folder)
            os.sync()
            receiving.append(seconds(peers.storescu, node.config.dicom.port, *paths))
            to_results.append(receiving[-1] + seconds(node.wait_until_idle))
        beside(f"Receive {count} photos", median(receiving[-3:]), median(orthanc[-3:]), "Orthanc")
        queues.append((median(to_results[-3:]), peak_megabytes(process.pid)))
    tenfold_rows("From the push until the PACS and the EHR hold the results of {} photos", queues)


def tenfold_rows(what, sizes):
    (usual_seconds, usual_mb), (large_seconds, large_mb) = sizes
    row(what.format(20), f"{usual_seconds:.1f} s, {usual_mb:.0f} MB", "", "")
    row(
        what.format(200),
        f"{large_seconds:.1f} s, {large_mb:.0f} MB",
        "20 photos",
        f"{large_seconds / usual_seconds:.1f}× as long",
    )


def command_seconds(*words, repeats=REPEATS):
    return median(seconds(subprocess.run, words, check=True, capture_output=True) for _ in range(repeats))


def batch(paths, out):
    """Its seconds, and its peak memory."""
    started, peak = time.perf_counter(), 0
    with subprocess.Popen([GUMLINE, "analyze", *paths, "--out", out], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error, OSError, IndexError, subprocess.TimeoutExpired):  # one is just ending
                peak = max(peak, peak_megabytes(process.pid))
                process.wait(0.2)
    assert process.returncode == 0
    return time.perf_counter() - started, peak


def time_commands(node, volume, photo, folder):
    torch = command_seconds(sys.executable, "-c", "import torch")
    beside("`gumline --help`", command_seconds(GUMLINE, "--help"), torch, "`import torch`")
    beside(
        "`gumline status`",
        command_seconds(GUMLINE, "status", "--config", node.site_file),
        torch,
        "`import torch`",
    )
    for what, source in (("volume", volume), ("photo", photo)):
        call = (GUMLINE, "analyze", *copies(source, 1, folder), "--out", folder / "out")
        row(f"`gumline analyze`, one {what}", f"{command_seconds(*call, repeats=3):.2f} s", "", "")
    tenfold_rows(
        "`gumline analyze`, {} photos", [batch(copies(photo, n, folder), folder / "out") for n in (20, 200)]
    )


def main(folder):
    volume, photo = full_volume(folder), dcmread(write_photo(folder / "photo.dcm", 7).path)
    ehr = Ehr()
    ehr.add(demo_patient())
    heading("Path", "Gumline", "Yardstick", "Ratio")
    with peers.orthanc(folder / "orthanc") as pacs, serving(ehr.app, "127.0.0.1", 0) as ehr_port:
        node = Node(write_site_file(folder, pacs.dicom_port, ehr_port))
        for timing, source in ((time_volumes, volume), (time_photos, photo)):
            with node.running() as process:
                timing(node, process, pacs, source, folder)
        assert set(node.overview().results) == {"measured"}
    time_commands(node, volume, photo, folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
