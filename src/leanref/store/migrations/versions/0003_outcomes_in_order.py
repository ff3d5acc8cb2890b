"""Outcomes are numbered in the order of finishing, are compressed, and outlast their job's end."""

import json
import zlib
from collections import Counter

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    new = op.create_table(
        "finished_items",
        sa.Column("job", sa.BigInteger(), sa.ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
        sa.Column("turn", sa.Integer(), primary_key=True),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
    )
    op.create_index("finished_items_by_position", "finished_items", ["job", "position"], unique=True)
    old = sa.table("outcomes", sa.column("job"), sa.column("position"), sa.column("outcome", sa.JSON()))
    connection, turns = op.get_bind(), Counter[int]()
    query = sa.select(old).order_by(old.c.job, old.c.position).execution_options(yield_per=100)
    for job, position, outcome in connection.execute(query):
        text = json.dumps(outcome).encode()
        row = {"job": job, "turn": turns[job], "position": position, "size": len(text)}
        connection.execute(sa.insert(new), {**row, "packed": zlib.compress(text, 1)})
        turns[job] += 1
    op.drop_table("outcomes")
