"""Users and their passwords. There is no user until someone with a shell adds one."""

import hashlib
import re
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dicom_io.elements import plain_words
from dicom_io.errors import InputError
from node.store import audit
from node.store.tables import Login, LoginAttempt, Role, User

SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 256

_FULL_NAME_BYTES = 63  # a DICOM person name has 64, and ends in a caret
_HASHER = PasswordHasher()
_HASHING = threading.Semaphore(2)  # each hash takes 64 MiB


def add_user(session: Session, by: str, name: str, full_name: str, role: Role, password_hash: str) -> User:
    name = as_user_name(name)
    if not re.fullmatch(r"[a-z0-9][a-z0-9._@-]{0,63}", name):
        raise InputError("A user name has up to 64 letters a–z, digits, dots, hyphens, underscores or @.")
    try:
        full_name = plain_words(full_name, _FULL_NAME_BYTES)
    except ValueError as error:
        raise InputError(f"Signed reports carry the full name: {error}.") from error
    if not full_name:
        raise InputError("Signed reports carry the full name: give one.")
    if session.scalar(select(User).where(User.name == name)):
        raise InputError(f"There is a user named {name} already.")
    session.add(user := User(name=name, full_name=full_name, role=role, password_hash=password_hash))
    audit.add(session, by, "added user", f"user {name}", role)
    return user


def find_user(session: Session, name: str) -> User:
    if user := session.scalar(select(User).where(User.name == as_user_name(name))):
        return user
    raise InputError(f"There is no user named {name}.")


def set_password(session: Session, by: str, user: User, password_hash: str | None) -> None:
    """None disables the user. Either way, their logins and tokens end."""
    user.password_hash = password_hash
    session.execute(delete(Login).where(Login.user_id == user.id))
    session.execute(delete(LoginAttempt).where(LoginAttempt.name_digest == digest(user.name)))
    audit.add(session, by, "set password" if password_hash else "disabled user", f"user {user.name}")


def set_role(session: Session, by: str, user: User, role: Role) -> None:
    user.role = role
    audit.add(session, by, "set role", f"user {user.name}", role)


def hash_password(password: str) -> str:
    """It takes a while, so call it outside a transaction."""
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD or len(set(password)) < 5:
        raise InputError(f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} varied characters.")
    with _HASHING:
        return _HASHER.hash(_as_bytes(password))


def is_password(password: str, password_hash: str | None) -> bool:
    """It takes as long without a hash, so that its speed does not tell which users exist."""
    with _HASHING:
        try:
            return _HASHER.verify(password_hash or _decoy_hash(), _as_bytes(password)) and bool(password_hash)
        except VerificationError:
            return False


def as_user_name(typed: str) -> str:
    return typed.strip().lower()


def digest(secret: str) -> str:
    return hashlib.sha256(_as_bytes(secret)).hexdigest()


def _as_bytes(secret: str) -> bytes:
    """Keyboards compose accents in different ways."""
    return unicodedata.normalize("NFKC", secret).encode(errors="surrogatepass")


@cache
def _decoy_hash() -> str:
    return _HASHER.hash("")
