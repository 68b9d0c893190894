"""The review pages and the API on loopback, over a `Clinic`."""

import re
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from unittest.mock import patch

import httpx

from node.access.logins import issue_token
from node.access.users import add_user, hash_password
from node.base.child_process import ChildProcess
from node.server.http import serving
from node.store.tables import Role
from node.web.app import web_app
from node.web.health import Health
from tests.support.clinic import InlineProcess

PASSWORD = "a long test password"


@cache
def password_hash():
    return hash_password(PASSWORD)


def add_users(database):
    """One in each role, named after it. Gives their tokens."""
    with database.writing() as session:
        users = [
            add_user(session, "test", role, f"Test {role.title()}", role, password_hash()) for role in Role
        ]
        session.flush()
        return {user.name: issue_token(session, "test", user, 1) for user in users}


class Web:
    def __init__(self, clinic, url):
        self.clinic, self.url = clinic, url
        self._tokens = add_users(clinic.database)

    def stranger(self):
        return httpx.Client(
            base_url=self.url, timeout=120, verify=False
        )  # plain HTTP, and no certificates to load

    def client(self, role="clinician"):
        client = self.stranger()
        client.headers["Authorization"] = f"Bearer {self._tokens[role]}"
        return client

    def log_in(self, client, name="clinician", password=PASSWORD, path="/login"):
        token = re.search(r'name="token" value="(.+?)"', client.get("/login").text)[1]
        return client.post(path, data={"name": name, "password": password, "token": token})


@contextmanager
def open_web(clinic):
    with (
        patch.multiple(ChildProcess, run=InlineProcess.run, wake=InlineProcess.wake),
        web_app(
            clinic.store, clinic.transfers, Health(clinic.store, SimpleNamespace(do_jobs_run=lambda: True))
        ) as app,
        serving(app, "127.0.0.1", 0) as port,
    ):
        yield Web(clinic, f"http://127.0.0.1:{port}")


def read(client, result_id):
    return client.get(f"/api/results/{result_id}").raise_for_status().json()["scan"]


def result_ids(client, tab="all", **query):
    """Oldest first."""
    rows = client.get("/api/results", params={"tab": tab, **query}).raise_for_status().json()["rows"]
    return [row["id"] for row in reversed(rows)]


def save(client, result_id, corrections=None, **form):
    form = {"revision": read(client, result_id)["revision"], "corrections": corrections} | form
    return client.post(f"/api/results/{result_id}/revisions", json=form)


def reject(client, result_id, reason="The image is too poor."):
    form = {"revision": read(client, result_id)["revision"], "reason": reason}
    return client.post(f"/api/results/{result_id}/rejection", json=form)


def all_plaque_on_a_tooth(client, result_id, index=0):
    teeth = client.post(f"/api/results/{result_id}/preview", json={}).json()["view"]["teeth"]
    step = {"kind": "flip", "at_px": teeth[index]["inside_px"], "to": "plaque", "whole_patch": True}
    return {"edits": {"steps": [step]}}
