"""Real processes, on PostgreSQL and on a disk that fills."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from pynetdicom import AE
from sqlalchemy import text

import node as node_package
from node.delivery.dicom import push_to_node
from node.jobs.engine import SET_ASIDE
from tests.benchmarks.fault_run import find_faults
from tests.support.datasets import not_ours, save
from tests.support.postgresql import postgresql
from tests.support.processes import GUMLINE, Node, gumline, kill_all, wait_for
from tests.support.rough_peers import Progress, new_study, rough_peers, summarise

pytestmark = pytest.mark.interop

RECEIVER = ("serve", "--receive-only")


class Hospital:
    def __init__(self, folder, stack):
        self.folder, self._stack, self.sent = folder, stack, []
        self.pacs, self.ehr, self.site_file = stack.enter_context(rough_peers(folder, Progress()))
        self.node = Node(self.site_file)

    def use_postgresql(self):
        self.server = self._stack.enter_context(postgresql(self.folder / "server"))
        self.node = Node(self.server.add_to(self.site_file))

    def start(self, *command, **options):
        return self._stack.enter_context(self.node.spawned(*command, **options))

    def study(self, size):
        instances = new_study(self.ehr, len(self.sent), size)
        paths = [save(each, self.folder / f"{each.SOPInstanceUID}.dcm") for each in instances]
        self.sent += paths
        return paths

    def push(self, paths):
        return push_to_node(paths, self.node.config)

    def query(self, statement):
        with self.node.database.reading() as session:
            return session.scalars(text(statement)).all()

    def assert_all_delivered(self):
        assert self.node.wait_until_idle().results == {"measured": len(self.sent)}
        assert find_faults(set(map(summarise, self.sent)), self.pacs, self.ehr) == []
        assert "SIM-" not in self.node.log.read_text()


@pytest.fixture
def hospital(tmp_path):
    with ExitStack() as stack:
        yield Hospital(tmp_path, stack)


@contextmanager
def stalled(ehr):
    """Gives an event that is set once a delivery is stuck in the EHR."""
    stuck, going_on, find = threading.Event(), threading.Event(), ehr.find
    ehr.find = lambda *query: (stuck.set(), going_on.wait(), find(*query))[-1]
    try:
        yield stuck
    finally:
        del ehr.find
        going_on.set()


def test_an_upgraded_worker_takes_over_a_dead_ones_jobs(hospital, tmp_path):
    hospital.use_postgresql()
    hospital.start(*RECEIVER)
    old = hospital.start("worker")
    hospital.node.wait_for_health()
    with stalled(hospital.ehr) as stuck:
        assert hospital.push(hospital.study(6)) == {}
        assert stuck.wait(300)
        kill_all(old)
    (dead,) = set(hospital.query("SELECT executor_id FROM dbos.workflow_status WHERE status = 'PENDING'"))
    wait_for(lambda: "No worker is running" in gumline("status", "--config", hospital.site_file).stdout)

    newer = shutil.copytree(Path(node_package.__file__).parent, tmp_path / "newer" / "node")
    engine = (newer / "jobs/engine.py").read_text()
    assert " _run(*arguments)\n" in engine
    (newer / "jobs/engine.py").write_text(engine.replace(" _run(*arguments)\n", " _run(*arguments)  # new\n"))
    (head,) = hospital.query("SELECT version_num FROM alembic_version")
    (newer / "store/migrations/versions/9999.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999', '{head}'\n"
        "def upgrade():\n    op.execute('ALTER TABLE results ADD COLUMN novelty text')\n"
    )
    new = hospital.start(
        "worker", program=(sys.executable, "-c", "from node.cli.app import main; main()"), cwd=newer.parent
    )
    hospital.assert_all_delivered()
    assert hospital.query("SELECT version_num FROM alembic_version") == ["9999"]
    assert f"Taking over the jobs of {dead}" in hospital.node.log.read_text()
    assert not (hospital.node.config.data_dir / "incoming" / dead).exists()
    assert "newer Gumline" in gumline("worker", "--config", hospital.site_file).stderr
    wait_for(lambda: not hospital.query("SELECT 1 FROM dbos.workflow_status WHERE name = 'analyses'"), 90)

    new.terminate()
    assert new.wait(60) == 0
    assert [name.split("-")[0] for name in hospital.query("SELECT name FROM processes")] == ["receiver"]
    assert "Traceback" not in hospital.node.log.read_text()


def test_a_visit_waits_for_another_process_s_transfer_but_not_for_a_dead_receiver(hospital):
    hospital.use_postgresql()
    receiver, _ = hospital.start(*RECEIVER), hospital.start("worker")
    hospital.node.wait_for_health()
    (path,), scanner = hospital.study(1), AE("SCANNER")
    scanner.add_requested_context("1.2.840.10008.5.1.4.1.1.77.1.4", "1.2.840.10008.1.2.1")
    association = scanner.associate("127.0.0.1", hospital.node.config.dicom.port, ae_title="GUMLINE")
    association.network_timeout = None
    assert association.send_c_store(path).Status == 0
    wait_for(lambda: hospital.ehr.find("Observation"))

    def beats():
        return hospital.query("SELECT beats FROM processes WHERE name LIKE 'receiver%'")[0]

    well_past_quiet = beats() + 4
    wait_for(lambda: beats() > well_past_quiet)
    assert hospital.query("SELECT state FROM results WHERE kind = 'VISIT'") == ["WAITING"]

    (folder,) = hospital.node.config.data_dir.glob("incoming/receiver-*")
    (folder / "half-an-instance").write_bytes(b"DICM")
    kill_all(receiver)
    hospital.assert_all_delivered()
    wait_for(lambda: not folder.exists())

    # The check itself notices a duplicate.
    hospital.ehr.add(hospital.ehr.find("Observation")[0] | {"id": "copy"})
    assert "2 times" in find_faults({summarise(path)}, hospital.pacs, hospital.ehr)[0]


def test_the_node_outlives_a_crash_of_the_database_and_stops_without_one(hospital, monkeypatch):
    monkeypatch.setenv("METRICS_TOKEN", "right")
    settings = 'log_format = "json"\nweb.metrics_token.env = "METRICS_TOKEN"\n'
    hospital.site_file.write_text(settings + hospital.site_file.read_text())
    hospital.use_postgresql()
    processes = [hospital.start(*RECEIVER), hospital.start("worker")]
    hospital.node.wait_for_health()
    assert hospital.push(hospital.study(4)) == {}
    wait_for(lambda: hospital.ehr.find("Observation"))
    assert gumline("backup", hospital.folder / "backup", "--config", hospital.site_file).returncode == 0
    names = hospital.node.overview().processes
    hospital.server.crash()
    hospital.node.wait_for_health(503)
    later = hospital.study(1)
    assert [each.passing for each in hospital.push(later).values()] == [True]
    hospital.server.start()
    hospital.node.wait_for_health()
    assert hospital.push(later) == {}
    hospital.assert_all_delivered()
    assert hospital.node.overview().processes == names
    metrics = hospital.node.get("/metrics", headers={"Authorization": "Bearer right"}).text.splitlines()
    assert {'gumline_processes{role="worker"} 1.0', 'gumline_results{status="measured"} 5.0'} <= set(metrics)

    hospital.server.crash()
    for process in processes:
        process.terminate()
    assert [process.wait(60) for process in processes] == [0, 0]
    lines = [json.loads(line) for line in hospital.node.log.read_text().splitlines()]
    assert {line["input_id"] for line in lines if line["message"].startswith("Received")} >= {1, 2, 3, 4}


def test_sigterm_in_the_middle_of_work_and_of_a_stuck_delivery(hospital):
    process = hospital.start("serve")
    hospital.node.wait_for_health()
    with (
        stalled(hospital.ehr) as stuck,
        socket.create_connection(("127.0.0.1", hospital.node.config.dicom.port)),
    ):
        assert hospital.push(hospital.study(10)) == {}
        assert stuck.wait(300)
        os.killpg(process.pid, signal.SIGTERM)  # as systemd sends it
        assert process.wait(30) == 0
    assert not hospital.node.overview().is_idle
    hospital.start("serve")
    hospital.assert_all_delivered()
    assert not any(each in hospital.node.log.read_text() for each in ("Traceback", "cut short"))


def test_an_input_that_kills_the_whole_node_is_set_aside(hospital, tmp_path):
    poison = save(not_ours(id="POISON"), tmp_path / "poison.dcm")
    (launcher := tmp_path / "launcher.py").write_text(
        "import os, signal\n"
        "if __name__ == '__main__':\n"
        "    from node.base.child_process import ChildProcess\n"
        "    from node.cli.app import main\n"
        "    from node.jobs import engine\n"
        "    engine.CALM_SECONDS = 1\n"
        "    def run(child, function, first, *rest, run=ChildProcess.run):\n"
        "        if function.__name__ == 'inspect_instance' and b'POISON' in first.read_bytes():\n"
        "            os.killpg(0, signal.SIGKILL)\n"
        "        return run(child, function, first, *rest)\n"
        "    ChildProcess.run = run\n"
        "    main()\n"
    )
    process = hospital.start("serve", program=(sys.executable, launcher))
    hospital.node.wait_for_health()
    hospital.push([*hospital.study(2), poison])
    for _ in range(5):
        assert process.wait(120) == -signal.SIGKILL
        process = hospital.start("serve", program=(sys.executable, launcher))
    overview = hospital.node.wait_until_idle()
    assert overview.results == {"measured": 2, "error": 1}
    assert [each.reason for each in overview.latest_unmeasured] == [SET_ASIDE]


def test_health_fails_on_a_read_only_folder_a_frozen_database_and_without_workers(hospital):
    hospital.use_postgresql()
    (data_dir := hospital.node.config.data_dir).mkdir()
    mount = f'mount --bind {data_dir} {data_dir} && exec "$@"'
    receiver = hospital.start(*RECEIVER, program=("unshare", "--mount", "sh", "-c", mount, "sh", GUMLINE))
    wait_for(lambda: (answer := hospital.node.get("/healthz")) and "No job has run" in answer.text, 90)
    hospital.start("worker")
    hospital.node.wait_for_health()

    for mode, status in (("ro", 503), ("rw", 200)):
        remount = ["mount", "-o", f"remount,bind,{mode}", data_dir]
        subprocess.run(["nsenter", "--mount", f"--target={receiver.pid}", *remount], check=True)
        assert hospital.node.get("/healthz").status_code == status

    with hospital.server.frozen():
        assert hospital.node.get("/healthz", timeout=10).status_code == 503
    hospital.node.wait_for_health()


def test_a_full_disk_refuses_new_work_and_loses_none(hospital):
    """The data folder is a tmpfs, in a mount namespace that the node has to itself."""
    (data_dir := hospital.node.config.data_dir).mkdir()
    mount = f'mount -t tmpfs -o size=560m tmpfs {data_dir} && exec "$@"'
    program = ("unshare", "--mount", "sh", "-c", mount, "sh", Path(sys.executable).with_name("gumline"))
    process = hospital.start("serve", program=program)
    hospital.node.wait_for_health()
    assert hospital.push(hospital.study(10)) == {}
    wait_for(lambda: hospital.ehr.find("Observation"))
    ballast = Path(f"/proc/{process.pid}/root{data_dir}/ballast")
    subprocess.run(["dd", "if=/dev/zero", f"of={ballast}", "bs=1M"], capture_output=True, check=False)
    hospital.node.wait_for_health(503)
    later = hospital.study(1)
    assert [each.passing for each in hospital.push(later).values()] == [True]
    wait_for(
        lambda: any(each in hospital.node.log.read_text() for each in ("No space", "FULL", "disk is full"))
    )
    ballast.unlink()
    hospital.node.wait_for_health()
    assert hospital.push(later) == {}
    wait_for(lambda: find_faults(set(map(summarise, hospital.sent)), hospital.pacs, hospital.ehr) == [], 120)
