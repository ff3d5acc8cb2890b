"""The steps of episodes, and tokens that are limited to one run of them."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "steps",
        sa.Column("run", sa.BigInteger(), sa.ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
        *(sa.Column(name, sa.Integer(), primary_key=True) for name in ("task", "episode", "number")),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("seconds", sa.Double(), nullable=False),
    )
    op.create_index("steps_by_action", "steps", ["run", "action", "tries"])
    op.create_table(
        "closed_runs",
        sa.Column("run", sa.BigInteger(), sa.ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
    )
    op.add_column("tokens", sa.Column("run", sa.Text()))
