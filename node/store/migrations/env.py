"""Alembic runs this on the connection that `Database.migrate` gives it."""

from alembic import context

from node.store.tables import Base

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
context.run_migrations()
