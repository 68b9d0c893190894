"""One's own login, password and tokens; and, for administrators, the users and the audit trail."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from dicom_io.errors import InputError
from node.access import logins, users
from node.access.logins import Visitor
from node.review.forms import Form
from node.store import audit
from node.store.tables import Role, User
from node.web.context import Administrator, Anyone, Number, TheStore, address_of

EVENTS_A_PAGE = 100

router = APIRouter(tags=["accounts"])


class NewPassword(Form):
    password: str


class OwnPassword(NewPassword):
    current_password: str


class NewUser(NewPassword):
    name: str
    full_name: str
    role: Role


class NewRole(Form):
    role: Role


class NewToken(Form):
    days: Annotated[int, Field(ge=1, le=logins.LONGEST_TOKEN_DAYS)] = 90


@dataclass(frozen=True)
class Token:
    token: str


@dataclass(frozen=True)
class Account:
    name: str
    full_name: str
    role: Role
    is_disabled: bool


@dataclass(frozen=True)
class Event:
    id: int
    at: float
    actor: str
    action: str
    subject: str
    detail: str


@router.delete("/account/login", status_code=204)
def log_out(store: TheStore, who: Anyone) -> None:
    with store.database.writing() as session:
        logins.log_out(session, who)


@router.put("/account/password", status_code=204)
def change_password(request: Request, store: TheStore, who: Anyone, form: OwnPassword) -> None:
    """It ends all of one's logins and tokens."""
    logins.check_password(store.database, who.name, form.current_password, address_of(request))
    password_hash = users.hash_password(form.password)
    with store.database.writing() as session:
        users.set_password(session, who.name, users.find_user(session, who.name), password_hash)


@router.post("/account/tokens", status_code=201)
def make_token(store: TheStore, who: Anyone, form: NewToken) -> Token:
    if who.has_token:
        raise HTTPException(403, "A token cannot make another, or it would never expire: log in.")
    with store.database.writing() as session:
        return Token(logins.issue_token(session, who.name, users.find_user(session, who.name), form.days))


@router.delete("/account/tokens", status_code=204)
def revoke_tokens(store: TheStore, who: Anyone) -> None:
    with store.database.writing() as session:
        logins.revoke_tokens(session, who.name, users.find_user(session, who.name))


@router.get("/users")
def list_users(store: TheStore, _who: Administrator) -> list[Account]:
    with store.database.reading() as session:
        everyone = session.scalars(select(User).order_by(User.name))
        return [Account(each.name, each.full_name, each.role, not each.password_hash) for each in everyone]


@router.post("/users", status_code=204)
def add_user(store: TheStore, who: Administrator, form: NewUser) -> None:
    password_hash = users.hash_password(form.password)
    with store.database.writing() as session:
        users.add_user(session, who.name, form.name, form.full_name, form.role, password_hash)


@router.put("/users/{name}/password", status_code=204)
def set_password(store: TheStore, who: Administrator, name: str, form: NewPassword) -> None:
    """It also lets a disabled or locked-out user in again."""
    password_hash = users.hash_password(form.password)
    with store.database.writing() as session:
        users.set_password(session, who.name, _another_user(session, who, name), password_hash)


@router.delete("/users/{name}/password", status_code=204)
def disable_user(store: TheStore, who: Administrator, name: str) -> None:
    with store.database.writing() as session:
        users.set_password(session, who.name, _another_user(session, who, name), None)


@router.put("/users/{name}/role", status_code=204)
def set_role(store: TheStore, who: Administrator, name: str, form: NewRole) -> None:
    with store.database.writing() as session:
        users.set_role(session, who.name, _another_user(session, who, name), form.role)


@router.get("/audit")
def list_events(store: TheStore, _who: Administrator, subject: str = "", before: Number = 0) -> list[Event]:
    """Newest first. A subject reads like "result 12" or "input 7"."""
    page = audit.select_events(before_id=before, subject=subject.strip().lower()).limit(EVENTS_A_PAGE)
    with store.database.reading() as session:
        events = session.scalars(page).all()
    return [Event(each.id, each.at, each.actor, each.action, each.subject, each.detail) for each in events]


def _another_user(session: Session, who: Visitor, name: str) -> User:
    if (user := users.find_user(session, name)).name == who.name:
        raise InputError("Another administrator has to change your own account.")
    return user
