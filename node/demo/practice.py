"""`gumline demo --stay`: a node with a patient to review and to follow, and logins for it."""

import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import httpx
from sqlalchemy import select

from node.access.logins import issue_token
from node.access.users import add_user, find_user, hash_password
from node.base.child_process import ChildProcess
from node.config.site_file import load_config
from node.demo.patient import HIDDEN_ONCE, LOSING_BONE, REPEATED_SITES, write_visits
from node.demo.repeats import repeatability_lines
from node.demo.samples import Sample
from node.demo.tour import DemoError, push, running_peers, wait_until_idle, write_site_file
from node.server.running import running_node
from node.store.audit import command_line_user
from node.store.database import Database
from node.store.tables import Result, ResultKind, Role, Visit

_SIGNING_SECONDS = 300
_PROFILE = """
[[profiles]]
name = "simulator"
manufacturer = "Gumline simulator"
plaque.disclosed = "no"
"""


@contextmanager
def running_practice(folder: Path, say: Callable[[str], None]) -> Iterator[None]:
    say(f"Simulating three visits, and two scans each of {REPEATED_SITES} sites to find the repeatability...")
    samples, profile = _simulate(folder)
    with running_peers(folder) as (_, pacs_port, ehr_port):
        site_file = write_site_file(folder, pacs_port, ehr_port, release="reviewed", tables=profile)
        config = load_config(site_file)
        with running_node(config) as store:
            address, database = f"http://{config.web.host}:{config.web.port}", store.database
            say("Pushing the visits over DICOM...")
            push(samples, config)
            passwords = {role: _add_user(database, role) for role in (Role.CLINICIAN, Role.ADMINISTRATOR)}
            wait_until_idle(database, config, refusals=1)
            say("Signing the two earlier visits...")
            with database.reading() as session:
                latest_id = session.scalars(select(Visit.id).order_by(Visit.taken_on.desc()).limit(1)).one()
            _sign_other_visits(database, address, latest_id)
            say(f"\nOpen {address}")
            for role, password in passwords.items():
                say(f"  User name: {role:<13}  Password: {password}")
            say(
                "\nToday's visit awaits sign-off, and the EHR gets it once it is signed. "
                f"Its scan of {HIDDEN_ONCE} is not measured.\n"
                f"{LOSING_BONE} is losing bone: {address}/visits/{latest_id}/history\n"
                "The camera has no repeat photos, so whether its values changed is unknown.\n"
                f"Also try: gumline export --pseudonyms --config {site_file}"
            )
            yield


def _simulate(folder: Path) -> tuple[list[Sample], str]:
    """The visits' images, and meanwhile the profile with its repeatability."""
    with ThreadPoolExecutor(1) as beside, ChildProcess() as child:
        lines = beside.submit(child.run, repeatability_lines, folder / "repeats")
        samples = list(write_visits(folder / "sent", datetime.now().astimezone().date()))
        return samples, _PROFILE + lines.result()


def _add_user(database: Database, role: Role) -> str:
    """Gives the password."""
    password = "-".join(secrets.token_hex(3) for _ in range(4))
    hashed = hash_password(password)
    with database.writing() as session:
        add_user(session, command_line_user(), role, f"Demo {role.title()}", role, hashed)
    return password


def _sign_other_visits(database: Database, address: str, visit_id: int) -> None:
    """Through the API, which also readies the reviewers' child for the first correction."""
    earlier = select(Result).where(Result.kind == ResultKind.SCAN, Result.visit_id != visit_id)
    with database.writing() as session:
        token = issue_token(session, command_line_user(), find_user(session, Role.CLINICIAN), 1)
        revisions = {each.id: len(each.revisions) for each in session.scalars(earlier)}
    answer = httpx.post(
        f"{address}/api/signatures",
        json={"revisions": revisions},
        headers={"Authorization": f"Bearer {token}"},
        timeout=_SIGNING_SECONDS,
        trust_env=False,
    )
    if answer.is_error:
        raise DemoError(answer.json()["detail"])
