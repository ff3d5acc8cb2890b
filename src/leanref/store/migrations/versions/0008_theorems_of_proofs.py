"""The theorem that a single proof is of. The service describes earlier proofs again when it lists them."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("descriptions", sa.Column("theorem", sa.Text()))
    op.execute(
        "DELETE FROM descriptions WHERE source IS NULL AND CAST(files AS TEXT) = '[]' "
        "AND job IN (SELECT seq FROM jobs WHERE kind = 'grade-lean')"
    )
