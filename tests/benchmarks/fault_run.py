"""Kill the node at random while its destinations fail on and off, then check the PACS and the EHR.

The seed fixes the victims, the moments as counts of stored objects, and the outages. It cannot fix how the
processes interleave.
"""

import argparse
import random
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from node.delivery.dicom import push_to_node
from tests.support.datasets import save
from tests.support.postgresql import postgresql
from tests.support.processes import Node, kill_all, wait_for
from tests.support.reports import observation_values
from tests.support.rough_peers import DOWN, FORGETS_TO_ANSWER, UP, Progress, new_study, rough_peers, summarise

_DATABASES = ("sqlite", "postgresql")
STUDY_SIZE = 5
STEPS_PER_INSTANCE = 14  # about: an answer to the sender, three DICOM objects and ten Observations


class Scanner(threading.Thread):
    """It sends as far as it is allowed to, and again whatever was not acknowledged."""

    def __init__(self, paths, config, progress):
        super().__init__(daemon=True)
        self._paths, self._config, self._progress = paths, config, progress
        self.allowed, self.acknowledged, self.repeats = 0, set(), 0

    def run(self):
        while len(self.acknowledged) < len(self._paths):
            due = [path for path in self._paths[: self.allowed] if path not in self.acknowledged][:2]
            failed = push_to_node(due, self._config) if due else {}
            self.repeats += len(failed)
            for path in set(due) - set(failed):
                self.acknowledged.add(path)
                self._progress.step()
            time.sleep(0.2)


def have_outages(peer, chance, calm):
    while not calm.is_set():
        for mood, seconds in (
            (UP, chance.uniform(1, 12)),
            (FORGETS_TO_ANSWER, 1.5),
            (DOWN, chance.random() * 2),
        ):
            peer.mood = mood
            calm.wait(seconds)
    peer.mood = UP


def kill_repeatedly(node, processes, scanner, progress, chance, instances, kills):
    """`processes` maps each to its command. On PostgreSQL, a third of the way in, a worker stays dead."""
    for kill in range(kills):
        scanner.allowed = (kill + 1) * instances // kills
        if kill % 8 == 7:  # while the last victim starts again
            time.sleep(chance.uniform(0, 4))
            victim = list(processes)[-1]
        else:
            goal = progress.count + chance.randint(1, 2 * STEPS_PER_INSTANCE * instances // kills)
            deadline = time.monotonic() + 30
            while not progress.wait_until(goal, 1) and time.monotonic() < deadline:
                if len(scanner.acknowledged) >= scanner.allowed and is_delivered(node):
                    scanner.allowed = min(instances, scanner.allowed + 1)  # no kill of an idle node
                    if len(scanner.acknowledged) == instances:
                        break
            time.sleep(chance.choice((0, 0.005, 0.2)) * chance.random())
            victim = chance.choice(list(processes))
        is_for_good = len(processes) == 4 and kill >= kills // 3
        if is_for_good:
            victim = next(each for each, command in processes.items() if command == ("worker",))
        assert all(each.poll() is None for each in processes), f"A process ended by itself: see {node.log}"
        kill_all(victim)
        command = processes.pop(victim)
        if not is_for_good:
            processes[node.spawn(*command)] = command
        if kills >= 20 and kill % 10 == 9:
            print(f"{kill + 1} kills, {len(scanner.acknowledged)} instances acknowledged", flush=True)


def is_delivered(node):
    return node.database.has_tables() and node.overview().is_idle


def find_faults(sent, pacs, ehr):
    """From the peers' side alone."""
    faults = [f"The PACS lacks the original {each.sop_uid}." for each in sent - pacs.held]
    uids = Counter(each.sop_uid for each in pacs.held.copy())
    faults += [f"The PACS got different contents as {uid}." for uid, count in uids.items() if count > 1]
    identifiers = Counter(each["identifier"][0]["value"] for each in list(ehr.resources.values()))
    faults += [f"The EHR has {name} {count} times." for name, count in identifiers.items() if count > 1]

    made, filed = defaultdict(list), defaultdict(list)
    for each in pacs.held - sent:
        made[each.patient_id].append(each)
    for each in list(ehr.resources.values()):
        if "subject" in each:
            patient = ehr.resources[each["subject"]["reference"].removeprefix("Patient/")]
            filed[patient["identifier"][0]["value"]].append(each)
    for patient_id, count in Counter(each.patient_id for each in sent).items():
        faults += [
            f"{patient_id}: {each}" for each in _study_faults(count, made[patient_id], filed[patient_id])
        ]
    return faults


def _study_faults(instances, made, filed):
    def of_kind(words):
        return [each for each in made if f" {words} (" in each.description]

    for kind in ("segmentation", "summaries"):
        if len(of_kind(kind)) != instances:
            yield f"{len(of_kind(kind))} of kind {kind} for {instances} instances."
    # A study that an outage splits is reported again, as a new revision. Each revision comes once.
    reports = [each for each in made if "report" in each.description or "visit" in each.description]
    if len({each.description for each in reports}) != len(reports):
        yield "a report came twice."
    latest = sorted(of_kind("plaque report"), key=lambda each: int(each.description.split()[-2][:-1]))[-1:]
    values = sorted(value for each in (*latest, *of_kind("periodontal report")) for value in each.values)
    if values != observation_values(filed):
        yield "the PACS's reports and the EHR's Observations differ."
    if sum(value[:2] in (("bqi", "photo"), ("gumline-crest", "scan")) for value in values) != instances:
        yield "an instance has no value."
    observations = sum(each["resourceType"] == "Observation" for each in filed)
    listed = [len(each["result"]) for each in filed if each["resourceType"] == "DiagnosticReport"]
    if listed != [observations]:
        yield f"DiagnosticReports list {listed} of {observations} Observations."


def fault_run(folder, database, instances, kills, seed):
    """Gives the faults, and counts of what happened."""
    chance, progress, calm, processes = random.Random(seed), Progress(), threading.Event(), {}
    with ExitStack() as stack:
        pacs, ehr, site_file = stack.enter_context(rough_peers(folder, progress))
        commands = [("serve",)]
        if database == "postgresql":
            stack.enter_context(postgresql(folder / "postgresql")).add_to(site_file)
            commands = [("serve", "--receive-only"), *[("worker",)] * 3]
        node = Node(site_file)
        node.config.data_dir.mkdir()
        stack.callback(lambda: [calm.set(), *map(kill_all, processes)])
        processes |= {node.spawn(*command): command for command in commands}
        paths = [
            save(instance, folder / f"{study}-{instance.InstanceNumber}.dcm")
            for study in range(instances // STUDY_SIZE)
            for instance in new_study(ehr, study, STUDY_SIZE, with_volume=study % 10 == 1)
        ]
        (scanner := Scanner(paths, node.config, progress)).start()
        for peer in (pacs, ehr):
            threading.Thread(target=have_outages, args=(peer, random.Random(chance.random()), calm)).start()

        kill_repeatedly(node, processes, scanner, progress, chance, len(paths), kills)
        calm.set()
        wait_for(lambda: not scanner.is_alive() and is_delivered(node), 300 + instances)
        faults = find_faults(set(map(summarise, paths)), pacs, ehr)
    if "SIM-" in (log := node.log.read_text()) or "Simulated" in log:
        faults.append("The log names a patient.")
    return faults, {
        "instances acknowledged": len(scanner.acknowledged),
        "sends that the scanner repeated": scanner.repeats,
        "kills": kills,
        "jobs that a kill cut short": log.count("was cut short"),
        "takeovers": log.count("Taking over"),
        "failures of the PACS": pacs.failures,
        "failures of the EHR": ehr.failures,
        "objects in the PACS": len(pacs.held),
        "identical objects that it was sent again": pacs.stores - len(pacs.held),
        "Observations in the EHR": len(ehr.find("Observation")),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", nargs="?", choices=_DATABASES, help="by default, one after the other")
    for name, default in (("instances", 1000), ("kills", 100), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--keep", type=Path, help="an empty folder for the log and the data")
    options = parser.parse_args()
    databases = [options.database] if options.database else _DATABASES
    raise SystemExit(not all([passes(each, options) for each in databases]))  # noqa: C419  # run them all


def passes(database, options):
    started = time.monotonic()
    with TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)) / database).mkdir(parents=True)
        faults, counts = fault_run(folder, database, options.instances, options.kills, options.seed)
    print(*(f"{name}: {count}" for name, count in counts.items()), *faults, sep="\n")
    verdict = f"FAILED, with {len(faults)} faults" if faults else "Nothing lost, and no duplicate"
    print(f"{database}: {verdict} ({time.monotonic() - started:.0f} s).")
    return not faults


if __name__ == "__main__":
    main()
