"""Push thousands of photos, a study at a time, and see whether memory, open files and time stay flat.

The data folder grows by about 3.6 MB a photo.
"""

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from node.delivery.dicom import push_to_node
from tests.support.datasets import save
from tests.support.processes import Node
from tests.support.rough_peers import Progress, new_study, rough_peers

STUDY_SIZE = 10
# How far the last tenth may lie above the second: a factor, and an amount. The first tenth fills caches.
ALLOWED_GROWTH = {
    "memory (MB)": (1.05, 0),
    "open files": (1, 8),
    "threads": (1, 4),
    "time per study (s)": (1.2, 0),
    "CPU time per study (s)": (1.2, 0),
}


def usage(process):
    """Of the node and its workers together."""
    family = [process, *process.children(recursive=True)]
    return (
        sum(each.memory_info().rss for each in family) / 1e6,
        sum(each.num_fds() for each in family),
        sum(each.num_threads() for each in family),
        sum(sum(each.cpu_times()[:2]) for each in family),
    )


def time_study(folder, node, ehr, progress, number):
    """From the first photo's sending until the EHR has the visit's report on all of them."""
    instances = new_study(ehr, number, STUDY_SIZE)
    paths = [save(each, folder / f"{each.InstanceNumber}.dcm") for each in instances]
    started, reports = time.perf_counter(), ehr.reports
    assert push_to_node(paths, node.config) == {}
    while ehr.reports == reports:
        assert progress.wait_until(progress.count + 1, 120) or ehr.reports > reports, "The node has stalled."
    return time.perf_counter() - started


def endure(folder, photos):
    """Gives the median of each measure in each tenth."""
    progress, tenths = Progress(), []
    with rough_peers(folder, progress) as (_, ehr, site_file):
        # A visit still stays open while its association is.
        site_file.write_text(site_file.read_text().replace("quiet_seconds = 1", "quiet_seconds = 0.1"))
        node, studies = Node(site_file), photos // STUDY_SIZE // 10
        with node.running() as running:
            process = psutil.Process(running.pid)
            print("photos", *ALLOWED_GROWTH, sep=" | ")
            for tenth in range(10):
                samples = []
                for study in range(tenth * studies, (tenth + 1) * studies):
                    cpu_before = usage(process)[-1]
                    seconds = time_study(folder, node, ehr, progress, study)
                    *held, cpu_after = usage(process)
                    samples.append((*held, seconds, cpu_after - cpu_before))
                tenths.append([median(measure) for measure in zip(*samples, strict=True)])
                done = (tenth + 1) * studies * STUDY_SIZE
                print(done, *(f"{each:.4g}" for each in tenths[-1]), sep=" | ", flush=True)
            assert node.wait_until_idle().results == {"measured": done}
    return tenths


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=5000, help="a multiple of 100")
    with TemporaryDirectory() as folder:
        tenths = endure(Path(folder), parser.parse_args().photos)
    grown = [
        f"{name} from {early:.4g} to {late:.4g}"
        for (name, (factor, amount)), early, late in zip(
            ALLOWED_GROWTH.items(), tenths[1], tenths[-1], strict=True
        )
        if late > early * factor + amount
    ]
    print(f"NOT FLAT: {'; '.join(grown)}." if grown else "Flat.")
    raise SystemExit(bool(grown))


if __name__ == "__main__":
    main()
