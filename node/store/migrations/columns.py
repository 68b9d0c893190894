"""Short ways to say what a migration adds."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from alembic import op


def required(**kinds: Any) -> list[sa.Column[Any]]:
    """Each has a type, or the name of the table that it refers to."""
    return [_column(name, kind, nullable=False) for name, kind in kinds.items()]


def optional(**kinds: Any) -> list[sa.Column[Any]]:
    return [_column(name, kind, nullable=True) for name, kind in kinds.items()]


def create_table(name: str, *parts: Any, indexes: Iterable[str] = (), **options: Any) -> None:
    """An index is the names of its columns, with spaces between them."""
    op.create_table(name, sa.Column("id", sa.Integer, primary_key=True), *parts, **options)
    for columns in indexes:
        op.create_index(None, name, columns.split())


def _column(name: str, kind: Any, *, nullable: bool) -> sa.Column[Any]:
    parts: list[Any] = [sa.Integer, sa.ForeignKey(f"{kind}.id")] if isinstance(kind, str) else [kind]
    return sa.Column(name, *parts, nullable=nullable)
