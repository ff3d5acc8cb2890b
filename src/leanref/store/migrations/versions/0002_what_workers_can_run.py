"""Workers say what they can run and whether messages reach them; jobs say which Lean they need."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("workers", sa.Column("queue_problem", sa.Text()))
    op.add_column("workers", sa.Column("toolchains", sa.JSON()))
    op.add_column("workers", sa.Column("names", sa.JSON()))
    op.add_column("jobs", sa.Column("toolchain", sa.Text()))
    op.add_column("chunks", sa.Column("toolchain", sa.Text()))
    op.create_table(
        "environments",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("prepared_at", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
    )
