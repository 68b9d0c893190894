"""Logins and API tokens. The database has only their digests, and is shared by every receiver."""

import secrets
import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from node.access.users import as_user_name, digest, is_password
from node.store import audit
from node.store.database import Database
from node.store.tables import Login, LoginAttempt, Role, User

LOGIN_SECONDS = 12 * 3600
LONGEST_TOKEN_DAYS = 366
THROTTLE_MINUTES = 15
TRIES_PER_NAME, TRIES_PER_ADDRESS = 5, 30

_NOTE_USE_SECONDS = 30  # so that a click does not wait for a write


class LoginError(Exception):
    def __init__(self, *, throttled: bool = False) -> None:
        wait = f"Too many tries. Wait {THROTTLE_MINUTES} minutes, or ask an administrator for a new password."
        super().__init__(wait if throttled else "The user name or the password is wrong.")
        self.throttled = throttled


@dataclass(frozen=True)
class Visitor:
    name: str
    full_name: str
    role: Role
    login_id: int
    has_token: bool


def check_password(database: Database, name: str, password: str, address: str) -> User:
    """A try is counted before it is checked, so that many at once gain nothing."""
    name, now = as_user_name(name), time.time()
    with database.writing() as session:
        session.execute(delete(LoginAttempt).where(LoginAttempt.at < now - 60 * THROTTLE_MINUTES))
        if _is_throttled(session, name, address):
            raise LoginError(throttled=True)
        session.add(LoginAttempt(at=now, name_digest=digest(name), address=address))
        user = session.scalar(select(User).where(User.name == name))
    is_right = is_password(password, user.password_hash if user else None)
    with database.writing() as session:
        if user and is_right:
            session.execute(delete(LoginAttempt).where(LoginAttempt.name_digest == digest(name)))
            return user
        who = user.name if user else "(unknown)"
        action = "locked out" if _is_throttled(session, name, address) else "login failed"
        audit.add(session, who, action, f"user {who}", address)
    raise LoginError


def log_in(database: Database, name: str, password: str, address: str) -> str:
    """Gives the secret for the cookie."""
    user = check_password(database, name, password, address)
    with database.writing() as session:
        if session.get_one(User, user.id).password_hash != user.password_hash:  # changed a moment ago
            raise LoginError
        audit.add(session, user.name, "logged in", f"user {user.name}", address)
        return _issue(session, user, LOGIN_SECONDS, is_token=False)


def issue_token(session: Session, by: str, user: User, days: float) -> str:
    audit.add(session, by, "made token", f"user {user.name}", f"for {days:g} days")
    return _issue(session, user, days * 86400, is_token=True)


def revoke_tokens(session: Session, by: str, user: User) -> None:
    session.execute(delete(Login).where(Login.user_id == user.id, Login.is_token))
    audit.add(session, by, "revoked tokens", f"user {user.name}")


def log_out(session: Session, visitor: Visitor) -> None:
    session.execute(delete(Login).where(Login.id == visitor.login_id))
    audit.add(session, visitor.name, "logged out", f"user {visitor.name}")


def recognise(database: Database, secret: str, *, is_token: bool, idle_seconds: float) -> Visitor | None:
    now = time.time()
    with database.reading() as session:
        login = session.scalar(
            select(Login).where(Login.digest == digest(secret), Login.is_token == is_token)
        )
    if login is None or login.user.password_hash is None:
        return None
    if now > login.expires_at or (not is_token and now > login.used_at + idle_seconds):
        with database.writing() as session:
            session.execute(delete(Login).where(Login.id == login.id))
            audit.add(session, login.user.name, "login expired", f"user {login.user.name}")
        return None
    if now > login.used_at + min(_NOTE_USE_SECONDS, idle_seconds / 10):
        with database.writing() as session:
            session.execute(update(Login).where(Login.id == login.id).values(used_at=now))
    return Visitor(login.user.name, login.user.full_name, login.user.role, login.id, is_token)


def _issue(session: Session, user: User, seconds: float, *, is_token: bool) -> str:
    secret, now = secrets.token_urlsafe(32), time.time()
    session.execute(delete(Login).where(Login.expires_at < now))
    session.add(
        Login(
            digest=digest(secret), user_id=user.id, is_token=is_token, expires_at=now + seconds, used_at=now
        )
    )
    return secret


def _is_throttled(session: Session, name: str, address: str) -> bool:
    return (
        _tries(session, LoginAttempt.name_digest == digest(name)) >= TRIES_PER_NAME
        or _tries(session, LoginAttempt.address == address) >= TRIES_PER_ADDRESS
    )


def _tries(session: Session, whose: ColumnElement[bool]) -> int:
    return session.scalars(select(func.count()).select_from(LoginAttempt).where(whose)).one()
