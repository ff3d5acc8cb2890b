"""Workers say whether the queue's messages reach them."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("workers", sa.Column("queue_problem", sa.Text()))
