"""Connecting to the catalog's database, and what differs between SQLite, PostgreSQL and MySQL."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError

from tickmood.core.errors import TickmoodError
from tickmood.store.catalog.layout import FORMAT

# Each holds off other processes until the migration ends.
_MIGRATION_LOCKS = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": "SELECT pg_advisory_xact_lock(7431)",
    "mysql": "SELECT GET_LOCK('tickmood', 60)",
    "mariadb": "SELECT GET_LOCK('tickmood', 60)",
}
# SQLite overwrites what is erased. A server drops a frozen client, whose locks would block others.
_ON_CONNECTING = {
    "sqlite": "PRAGMA secure_delete = ON",
    "postgresql": "SET idle_in_transaction_session_timeout = '30s'",
    "mysql": "SET SESSION wait_timeout = 30",
    "mariadb": "SET SESSION wait_timeout = 30",
}


class CatalogError(TickmoodError):
    """The database is unreachable, full or locked."""


class Database:
    def __init__(self, url: str) -> None:
        try:
            sqlite = url.startswith("sqlite")
            self._engine = sa.create_engine(
                url,
                pool_pre_ping=not sqlite,
                hide_parameters=True,
                connect_args={"timeout": 30} if sqlite else {},
            )
        except (ArgumentError, ValueError):
            raise TickmoodError(
                "store.catalog is not a database URL; write it like "
                "postgresql+psycopg://user@host/tickmood."
            ) from None
        except ImportError as error:
            raise TickmoodError(
                f"the catalog needs the driver {error.name}; install tickmood[postgres] and use "
                "postgresql+psycopg://, or tickmood[mysql] and use mysql+pymysql://."
            ) from None
        if self._engine.name not in _ON_CONNECTING:
            raise TickmoodError("store.catalog must be a PostgreSQL, MySQL or SQLite database.")
        sa.event.listen(self._engine, "connect", self._prepare)
        with self.transaction() as connection:
            found = _format(connection)
        if found != FORMAT:
            self._migrate()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            raise CatalogError(f"the catalog at {self._engine.url} failed: {cause}") from error

    def close(self) -> None:
        self._engine.dispose()

    def _prepare(self, connection: Any, _: object) -> None:
        connection.cursor().execute(_ON_CONNECTING[self._engine.name])
        connection.commit()

    def _migrate(self) -> None:
        from alembic import command, config, util

        with self.transaction() as connection:
            connection.exec_driver_sql(_MIGRATION_LOCKS[connection.dialect.name])
            settings = config.Config(attributes={"connection": connection})
            folder = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", folder.replace("%", "%%"))
            try:
                command.upgrade(settings, FORMAT)
            except util.CommandError:
                raise TickmoodError(
                    f"the catalog has format {_format(connection)}, and this tickmood reads "
                    f"format {FORMAT}; upgrade tickmood."
                ) from None
        self._engine.dispose()  # MySQL's lock lasts as long as its connection


def _format(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return found


def upsert(
    connection: sa.Connection,
    table: sa.Table,
    rows: Sequence[Mapping[str, Any]],
    merge: Callable[[Any], Mapping[str, Any]] | None = None,
) -> None:
    """Insert `rows`. Where a key exists, set `merge(incoming)`: by default, the incoming values."""
    if not rows:
        return
    dialect = connection.dialect.name.replace("mariadb", "mysql")
    insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    incoming = insert.inserted if dialect == "mysql" else insert.excluded
    values = merge(incoming) if merge else {name: incoming[name] for name in rows[0]}
    if dialect == "mysql":
        statement = insert.on_duplicate_key_update(list(values.items()))
    else:
        statement = insert.on_conflict_do_update(index_elements=table.primary_key, set_=values)
    connection.execute(statement, rows)
