"""What each job was sent. The service describes earlier jobs when it first lists them."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "descriptions",
        sa.Column("job", sa.BigInteger(), sa.ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
        *(sa.Column(name, sa.Text()) for name in ("source", "name", "version", "sha256", "run_id", "model")),
        sa.Column("is_run", sa.Boolean(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("more_files", sa.Integer(), nullable=False),
    )
    op.create_index("descriptions_by_name", "descriptions", ["source", "name", "job"])
    op.create_index("descriptions_by_hash", "descriptions", ["sha256", "job"])
