"""The catalog's tables. Times are UTC microseconds, which every database keeps exactly."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)

FORMAT = "1"  # the newest revision in migrations/versions

# MySQL would otherwise take "Börse" and "borse" for one key, refuse emoji, and cut a Text at 64 kB.
NAME = String(190).with_variant(String(190, collation="utf8mb4_bin"), "mysql", "mariadb")
TEXT = Text().with_variant(Text(2**24, collation="utf8mb4_bin"), "mysql", "mariadb")

metadata = MetaData()

cursors = Table(
    "cursors",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("value", TEXT, nullable=False),
)
leases = Table(
    "leases",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("holder", NAME, nullable=False),
    Column("until", BigInteger, nullable=False),
)
health = Table(
    "health",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("ok", Boolean, nullable=False),
    Column("message", TEXT, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("last_event_at", BigInteger),
    Column("events", BigInteger, nullable=False),
)
authors = Table(
    "authors",
    metadata,
    Column("author_hash", BigInteger, primary_key=True, autoincrement=False),
    Column("source", TEXT, nullable=False),
    Column("author", TEXT),
    Column("author_name", TEXT),
    Column("followers", BigInteger),
    Column("following", BigInteger),
    Column("texts", BigInteger, nullable=False),
    Column("last_seen", BigInteger, nullable=False),
)
keyword_days = Table(
    "keyword_days",
    metadata,
    Column("day", Date, primary_key=True),
    Column("keyword", NAME, primary_key=True),
    Column("texts", BigInteger, nullable=False),
)
erasures = Table(
    "erasures",
    metadata,
    Column("hash", BigInteger, primary_key=True, autoincrement=False),
    Column("whole_author", Boolean, primary_key=True),
    Column("requested_at", BigInteger, nullable=False),
)
models = Table(
    "models",
    metadata,
    Column("name", NAME, primary_key=True),
    Column("role", NAME, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("facts", TEXT, nullable=False),
)
activations = Table(
    "activations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("role", NAME, nullable=False, index=True),
    Column("name", NAME),
    Column("active_from", BigInteger, nullable=False),
)
