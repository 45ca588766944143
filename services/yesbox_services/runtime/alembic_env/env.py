"""The one Alembic environment. `runtime.migrations` hands it an open transaction."""

from alembic import context

given = context.config.attributes
context.configure(
    connection=given["connection"],
    target_metadata=given.get("metadata"),
    version_table=given["version_table"],
    render_as_batch=True,
)
context.run_migrations()
