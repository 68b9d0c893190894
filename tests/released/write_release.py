"""Writes the archive that `test_released.py` opens. Run it in a checkout of the release that it is to pin:

PYTHONPATH=. python path/to/write_release.py e9f9dca.tar.xz
"""

import filecmp
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from dicom_io.wrapping import wrap
from node.service.backups import back_up

from node.demo.samples import SUBJECT
from pipelines.plaque.simulator import simulate_photo
from pipelines.teeth import Tooth
from tests.support.clinic import open_clinic
from tests.support.datasets import not_ours, photo_dataset, scan_dataset
from tests.support.review import all_plaque_on_a_tooth, open_web, read, reject, result_ids, save

SIZE_PX = (240, 136)


def sources():
    white = simulate_photo(1, size_px=SIZE_PX, camera="white-light").photo
    dark = photo_dataset(5, SIZE_PX)
    dark.PixelData = (dark.pixel_array // 12).tobytes()
    return {
        "signed": scan_dataset(tooth=Tooth("FDI", 36)),
        "corrected": photo_dataset(3, SIZE_PX, tooth=Tooth("FDI", 11), surface="buccal"),
        "rejected": photo_dataset(2, SIZE_PX),
        "refused": dark,
        "white light": wrap(white, SUBJECT, instance_number=9),
        "not ours": not_ours(),
    }


def main(archive):
    folder, kept, sent = Path(tempfile.mkdtemp()), Path(tempfile.mkdtemp()), sources()
    with open_clinic(folder) as clinic, open_web(clinic) as web:
        clinic.receive(*sent.values())
        clinic.finish()
        client = web.client()
        ids = dict(zip(sent, result_ids(client), strict=True))
        save(client, ids["signed"], sign=True).raise_for_status()
        save(client, ids["corrected"], all_plaque_on_a_tooth(client, ids["corrected"])).raise_for_status()
        reject(client, ids["rejected"]).raise_for_status()
        clinic.finish()
        clinic.receive(photo_dataset(4, SIZE_PX))
        clinic.analyse()
        ids["undelivered"] = result_ids(client)[-1]
        scans = {name: read(client, each) for name, each in ids.items()}
        (kept / "stated.json").write_text(json.dumps({"scans": scans, "ehr": clinic.ehr.resources}))
        shutil.copytree(clinic.site.data_dir, kept / "data")
        back_up(clinic.site, kept / "backup")
    for path in kept.glob("backup/*/**/*.*"):  # as links, the archive holds each file once
        if filecmp.cmp(path, twin := kept / "data" / path.relative_to(kept / "backup"), shallow=False):
            path.unlink()
            path.hardlink_to(twin)
    with tarfile.open(archive, "w:xz", preset=9) as tar:
        tar.add(kept, "", filter=lambda each: each.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    main(sys.argv[1])
