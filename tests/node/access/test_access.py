"""Who gets in, and what they can do there."""

import re
import time

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import update
from typer.testing import CliRunner

from node.access.logins import TRIES_PER_NAME
from node.cli.app import app
from node.review.child import ReviewChild
from node.store.tables import AuditEvent, Login
from node.web.app import for_people, web_app
from tests.support.datasets import photo_dataset
from tests.support.review import PASSWORD

FILLED = {"name": "preview.jpg"}
OPEN_TO_VIEWERS = ("/api/account/", "/preview", "/login")


def routes_of(application):
    """Each method and path, with its parameters filled in."""
    return {
        (method, re.sub(r"{(\w+).*?}", lambda found: FILLED.get(found[1], "1"), route.path))
        for route in iter_route_contexts(application.routes)
        for method in route.methods or ()
    }


@pytest.fixture
def routes(clinic):
    with web_app(clinic.store, clinic.transfers, health=None) as outer:
        return sorted(routes_of(outer) | routes_of(for_people(clinic.store, ReviewChild())))


def actions(web):
    return [(each.actor, each.action) for each in web.clinic.rows(AuditEvent, AuditEvent.actor != "test")]


def csrf(client):
    return {"X-CSRF-Token": re.search(r'name="csrf-token" content="(\w+)"', client.get("/").text)[1]}


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer guess"}, {"Cookie": "gumline-login=guess"}]
)
def test_every_route_but_login_static_files_and_health_refuses_a_stranger(web, routes, headers):
    web.clinic.receive(photo_dataset())
    web.clinic.analyse()
    stranger, admitted = web.stranger(), set()
    assert {("GET", "/metrics"), ("GET", "/api/openapi.json"), ("GET", "/results/1")} < set(routes)
    for method, path in [*routes, ("GET", "/static/app.css"), ("GET", "/static/%2e%2e/gate.py")]:
        answer = stranger.request(method, path, headers=headers)
        assert "SIM-0001" not in answer.text
        if answer.status_code not in (401, 404 if "%2e" in path else 401) and not answer.headers.get(
            "Location", ""
        ).startswith("/login"):
            admitted.add(path)
    assert admitted == {"/login", "/healthz", "/static/app.css"}


def test_a_viewer_changes_nothing_and_only_a_clinician_signs(web, routes):
    viewer, administrator, clinician = map(web.client, ("viewer", "administrator", "clinician"))
    for method, path in routes:
        if (
            method not in ("GET", "HEAD")
            and path.startswith("/api/")
            and not any(map(path.__contains__, OPEN_TO_VIEWERS))
        ):
            assert viewer.request(method, path).status_code == 403, path
    for path in ("/api/results/1/revisions", "/api/results/1/rejection", "/api/signatures"):
        assert administrator.post(path).status_code == 403
    assert [clinician.get(path).status_code for path in ("/users", "/audit", "/api/users", "/api/audit")] == [
        403
    ] * 4


def test_a_login_needs_the_csrf_token_to_change_anything_and_ends_at_logout(web):
    browser = web.stranger()
    assert browser.post("/login", data={"name": "clinician", "password": PASSWORD}).status_code == 403
    answer = web.log_in(browser, " Clinician ", path="/login?next=/results/7")
    assert (answer.headers["Location"], "HttpOnly" in answer.headers["Set-Cookie"]) == ("/results/7", True)
    assert browser.get("/").headers["Cache-Control"] == "no-store"
    assert browser.post("/api/deliveries/retry").status_code == 403
    assert browser.post("/api/deliveries/retry", headers={"X-CSRF-Token": "guess"}).status_code == 403
    assert browser.post("/api/deliveries/retry", headers=csrf(browser)).status_code == 204
    secret = browser.cookies["gumline-login"]
    assert (
        web.stranger().get("/api/results", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    )
    browser.delete("/api/account/login", headers=csrf(browser))
    assert browser.get("/api/results").status_code == 401
    assert [action for _, action in actions(web)] == ["logged in", "viewed", "retried", "logged out"]


def test_a_login_never_leads_to_another_site(web):
    for onward in ("//example.org", "https://example.org", "/%5Cexample.org"):
        assert web.log_in(web.stranger(), path=f"/login?next={onward}").headers["Location"] == "/"


@pytest.mark.parametrize("age", [{"used_at": time.time() - 31 * 60}, {"expires_at": time.time()}])
def test_a_login_expires(web, age):
    web.log_in(browser := web.stranger())
    with web.clinic.database.writing() as session:
        session.execute(update(Login).where(~Login.is_token).values(**age))
    assert browser.get("/api/results").status_code == 401
    assert actions(web)[-1] == ("clinician", "login expired")


def test_guessing_is_throttled_until_a_new_password_is_set(web):
    browser = web.stranger()
    assert {web.log_in(browser, password="wrong").status_code for _ in range(TRIES_PER_NAME)} == {403}
    assert web.log_in(browser).status_code == 429
    assert web.log_in(browser, name=PASSWORD).status_code == 403
    assert actions(web)[-2:] == [("clinician", "locked out"), ("(unknown)", "login failed")]
    web.client("administrator").put("/api/users/clinician/password", json={"password": f"new {PASSWORD}"})
    assert web.client("clinician").get("/api/results").status_code == 401
    assert web.log_in(browser, password=f"new {PASSWORD}").status_code == 303


def test_a_token_is_made_in_a_login_and_can_be_revoked(web):
    assert web.client().post("/api/account/tokens", json={}).status_code == 403
    web.log_in(browser := web.stranger())
    token = browser.post("/api/account/tokens", json={"days": 1}, headers=csrf(browser)).json()["token"]
    program = {"Authorization": f"Bearer {token}"}
    described = web.stranger().get("/api/openapi.json", headers=program).json()
    assert described["paths"]["/api/signatures"]["post"]["security"] == [{"HTTPBearer": []}]
    browser.delete("/api/account/tokens", headers=csrf(browser))
    assert web.stranger().get("/api/results", headers=program).status_code == 401


def test_a_large_body_is_refused(web):
    assert web.stranger().post("/login", data={"name": "x" * 2**21}).status_code == 413


def test_users_are_managed_from_the_shell(web):
    def users(*words, typed=PASSWORD):
        call = ["users", *words, "--config", str(web.clinic.folder / "gumline.toml")]
        return CliRunner().invoke(app, call, input=f"{typed}\n")

    adding = ("add", "Second", "--role", "viewer", "--full-name", "Second Tester")
    assert "12 to 256" in str(users(*adding, typed="short").exception)
    assert users(*adding).output == "Added second as viewer.\n"
    assert users("role", "second", "administrator").exit_code == 0
    program = {"Authorization": f"Bearer {users('token', 'second').output.strip()}"}
    assert web.stranger().get("/api/users", headers=program).status_code == 200
    assert users("disable", "second").exit_code == 0
    assert re.search(r"second\s+disabled\s+Second Tester", users("list").output)
    assert web.stranger().get("/api/users", headers=program).status_code == 401
    assert web.log_in(web.stranger(), "second", password="").status_code == 403
