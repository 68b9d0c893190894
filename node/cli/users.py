"""`gumline users`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from node.base.console import console
from node.cli.options import DEFAULT_SITE_FILE, SiteFile, read_config

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

RoleName = Literal["viewer", "clinician", "administrator"]

app = typer.Typer(help="Say who may use the review pages and the API.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    role: Annotated[RoleName, typer.Option(help="Only a clinician can correct and sign.")],
    full_name: Annotated[str, typer.Option(help="As signed reports are to give it.")],
    site_file: SiteFile = DEFAULT_SITE_FILE,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    from node.access.users import add_user
    from node.store.tables import Role

    password_hash = _new_password_hash()
    with _changing(site_file) as (session, by):
        user = add_user(session, by, name, full_name, Role(role), password_hash)
    console().print(f"Added {user.name} as {role}.")


@app.command("list")
def list_users(site_file: SiteFile = DEFAULT_SITE_FILE) -> None:
    """List the users."""
    from sqlalchemy import select

    from node.store.tables import User

    with _changing(site_file) as (session, _):
        users = session.scalars(select(User).order_by(User.name)).all()
    lines = (
        f"{each.name}\t{each.role if each.password_hash else 'disabled'}\t{each.full_name}" for each in users
    )
    console().print("\n".join(lines) or "There is no user yet: see `gumline users add --help`.")


@app.command()
def password(name: str, site_file: SiteFile = DEFAULT_SITE_FILE) -> None:
    """Set a password, which also lets a disabled or locked-out user in again."""
    from node.access.users import find_user, set_password

    password_hash = _new_password_hash()
    with _changing(site_file) as (session, by):
        set_password(session, by, find_user(session, name), password_hash)
    console().print(f"{name} has a new password; their logins and tokens have ended.")


@app.command()
def role(name: str, role: RoleName, site_file: SiteFile = DEFAULT_SITE_FILE) -> None:
    """Give a user another role."""
    from node.access.users import find_user, set_role
    from node.store.tables import Role

    with _changing(site_file) as (session, by):
        set_role(session, by, find_user(session, name), Role(role))
    console().print(f"{name} now has the role {role}.")


@app.command()
def disable(name: str, site_file: SiteFile = DEFAULT_SITE_FILE) -> None:
    """End a user's access. What they signed keeps their name."""
    from node.access.users import find_user, set_password

    with _changing(site_file) as (session, by):
        set_password(session, by, find_user(session, name), None)
    console().print(f"{name} is disabled.")


@app.command()
def token(
    name: str,
    days: Annotated[int, typer.Option(min=1, max=366)] = 90,
    site_file: SiteFile = DEFAULT_SITE_FILE,
) -> None:
    """Print a new API token, which has the user's role."""
    from dicom_io.errors import InputError
    from node.access.logins import issue_token
    from node.access.users import find_user

    with _changing(site_file) as (session, by):
        if not (user := find_user(session, name)).password_hash:
            raise InputError(f"{name} is disabled: set a password first.")
        secret = issue_token(session, by, user, days)
    console().print(secret)


def _new_password_hash() -> str:
    from node.access.users import hash_password

    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return hash_password(sys.stdin.readline().rstrip("\r\n"))


@contextmanager
def _changing(site_file: Path) -> Iterator[tuple["Session", str]]:
    """The first user can be added before the node has ever run."""
    from node.store.audit import command_line_user
    from node.store.database import Database
    from node.store.files import private_files

    config = read_config(site_file)
    with private_files():
        config.data_dir.mkdir(parents=True, exist_ok=True)
        if not (database := Database(config)).has_tables():
            database.migrate()
        with database.writing() as session:
            yield session, command_line_user()
