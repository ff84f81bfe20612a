"""The first format."""

import sqlalchemy as sa
from alembic import op

from tickmood.store.catalog.layout import NAME, TEXT

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cursors",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("value", TEXT, nullable=False),
    )
    op.create_table(
        "leases",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("holder", NAME, nullable=False),
        sa.Column("until", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "health",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("ok", sa.Boolean, nullable=False),
        sa.Column("message", TEXT, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Column("last_event_at", sa.BigInteger),
        sa.Column("events", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "authors",
        sa.Column("author_hash", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("source", TEXT, nullable=False),
        sa.Column("author", TEXT),
        sa.Column("author_name", TEXT),
        sa.Column("followers", sa.BigInteger),
        sa.Column("following", sa.BigInteger),
        sa.Column("texts", sa.BigInteger, nullable=False),
        sa.Column("last_seen", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "keyword_days",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("keyword", NAME, primary_key=True),
        sa.Column("texts", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "erasures",
        sa.Column("hash", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("whole_author", sa.Boolean, primary_key=True),
        sa.Column("requested_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("name", NAME, primary_key=True),
        sa.Column("role", NAME, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("facts", TEXT, nullable=False),
    )
    op.create_table(
        "activations",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("role", NAME, nullable=False, index=True),
        sa.Column("name", NAME),
        sa.Column("active_from", sa.BigInteger, nullable=False),
    )
