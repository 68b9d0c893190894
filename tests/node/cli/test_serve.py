"""The whole node, as a process."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from pydicom import dcmread

from node.delivery.dicom import push_to_node
from tests.support.clinic import in_folder, small_peers
from tests.support.datasets import not_ours, photo_dataset, save, scan_dataset
from tests.support.processes import Node, gumline, wait_for
from tests.support.reports import observation_values, report_values


@pytest.fixture
def peers(tmp_path):
    with small_peers(tmp_path) as (ehr, site_file):
        yield ehr, Node(site_file)


def test_everything_acknowledged_is_delivered_once_across_a_kill(tmp_path, peers):
    ehr, node = peers
    sources = [scan_dataset(), not_ours(), *(photo_dataset(seed) for seed in (1, 2, 3))]
    paths = [save(source, tmp_path / f"{number}.dcm") for number, source in enumerate(sources)]
    with node.running() as process:
        assert push_to_node(paths, node.config) == {}
        wait_for(lambda: node.overview().results.get("measured"))
        process.kill()
    assert not node.overview().is_idle

    with node.running() as process:
        assert "Another node is using" in gumline("serve", "--config", node.site_file).stderr
        assert gumline("send", paths[0], "--config", node.site_file).returncode == 0
        node.wait_until_idle()
    assert process.returncode == 0

    in_pacs = {each.SOPInstanceUID: each for each in in_folder(tmp_path / "pacs")}
    assert all(in_pacs[source.SOPInstanceUID] == source for source in map(dcmread, paths))
    made = Counter(each.Modality for each in in_pacs.values())
    assert (made["SEG"], made["SR"], made["DOC"]) == (4, 2, 1)
    reported = sorted(
        value for each in in_pacs.values() if each.Modality == "SR" for value in report_values(each)
    )
    assert reported == observation_values(ehr.find("Observation"))

    status = json.loads(gumline("status", "--json", "--config", node.site_file).stdout)
    assert (status["received"], status["results"]) == (5, {"measured": 4, "skipped": 1})
    assert "CT Image" in gumline("status", "--config", node.site_file).stdout
    assert not any(word in node.log.read_text() for word in ("SIM-0001", "Simulated", "Traceback"))
    assert not any(
        path.stat().st_mode & 0o077 for path in node.config.data_dir.rglob("*") if path.suffix != ".lock"
    )


def test_init_writes_a_site_file_once(tmp_path):
    assert gumline("init", tmp_path / "site").returncode == 0
    assert Node(tmp_path / "site" / "gumline.toml").config.data_dir == tmp_path / "site" / "data"
    again = gumline("init", tmp_path / "site")
    assert (again.returncode, "exists already" in again.stderr) == (2, True)


def test_a_bad_site_file_gets_one_line(tmp_path):
    (site_file := tmp_path / "gumline.toml").write_text("[dicom]\nprot = 104\n")
    refused = gumline("serve", "--config", site_file)
    assert (refused.returncode, refused.stderr) == (2, f"Error: {site_file}: unknown key 'dicom.prot'.\n")


def test_status_loads_no_image_library():
    loaded = "{'numpy', 'pydicom'} & set(sys.modules)"
    script = f"import sys, node.cli.app, node.store.overview; sys.exit(bool({loaded}))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
