"""The queue knows whose each chunk is, and tokens have ceilings. Those that exist get none."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("ceilings", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("jobs", sa.Column("max_seconds", sa.Double()))
    for name in ("input_bytes", "stored_bytes"):
        op.add_column("jobs", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0"))
    op.create_index("jobs_by_owner", "jobs", ["owner", "state", "total", "stored_bytes"])
    op.add_column("chunks", sa.Column("owner", sa.Text(), nullable=False, server_default=""))
    op.add_column("chunks", sa.Column("round", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute("UPDATE chunks SET owner = (SELECT owner FROM jobs WHERE jobs.seq = chunks.job)")
    op.drop_index("chunks_in_order", "chunks")
    op.create_index("chunks_in_order", "chunks", ["lane", "owner", "rank", "round", "job", "start"])
    op.execute(
        "INSERT INTO counters (name, value) SELECT 'bytes ' || owner, sum(size + 512) "
        "FROM uploads JOIN objects ON objects.sha256 = uploads.sha256 GROUP BY owner"
    )
