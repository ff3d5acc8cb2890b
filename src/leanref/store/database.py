"""Connections and transactions. All that differs between SQLite and PostgreSQL is here."""

import errno
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import filelock
import sqlalchemy as sa
from sqlalchemy import exc

from leanref.errors import Fault, InputError
from leanref.limits import KIB, MIB
from leanref.settings import Settings
from leanref.store.schema import REVISION

T = TypeVar("T")
_LOCKS = {"migration": 0x6C72_0001, "objects": 0x6C72_0002, "submission": 0x6C72_0003}
_DISK_FULL = "53100"


class StoreError(Fault):
    """The database did not do what was asked. The transaction happened whole or not at all."""


class StoreFull(StoreError):
    """The database's disk has no room."""


def slices(values: Iterable[T], size: int = 900) -> Iterator[list[T]]:
    """Splits values into lists that are small enough for one `IN (...)`."""
    rest = iter(values)
    while piece := list(islice(rest, size)):
        yield piece


def id_begins(ids: sa.Column[str], prefix: str) -> sa.ColumnElement[bool]:
    return ids.between(prefix.ljust(24, "0"), prefix.ljust(24, "f"))


def storable(text: str) -> str:
    """A message, shortened and escaped so that a text column will take it."""
    return text[:20_000].replace("\0", "\\0").encode(errors="backslashreplace").decode()


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.home.absolute() / "leanref.db"))
    cure = "LEANREF_DATABASE_URL should be postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///PATH"
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        raise InputError(cure) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or not url.database:
        raise InputError(cure)
    return url


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `Database.write` begins transactions itself.
    connection.execute("PRAGMA foreign_keys = ON")
    # An acknowledged job must outlast a power cut.
    connection.execute("PRAGMA synchronous = FULL")
    # Some builds of SQLite overwrite deleted data, which takes as much room in the log as it will free.
    connection.execute("PRAGMA secure_delete = FAST")
    connection.execute(f"PRAGMA journal_size_limit = {16 * MIB}")
    # SQLite's cache is kept small, since each connection has its own and the OS's page cache serves them all.
    connection.execute("PRAGMA cache_size = -512")


def _configure_postgresql(connection: Any, _record: object) -> None:
    # A frozen process must not keep a job's row locked for ever.
    connection.execute("SET idle_in_transaction_session_timeout = '20s'")
    connection.commit()


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        pool: dict[str, Any] = {"pool_size": 8, "max_overflow": 8, "pool_use_lifo": True}
        self._writer: AbstractContextManager[Any]
        if self.file:
            self._engine = sa.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True, **pool)
            sa.event.listen(self._engine, "connect", _configure_sqlite)
            self._reader = self._engine
            # SQLite makes a second writer sleep and try again; a lock wakes it at once.
            self._writer = threading.Lock()
        else:
            options = {
                "connect_timeout": 5,
                "tcp_user_timeout": 15_000,
                "keepalives_idle": 10,
                "keepalives_interval": 5,
            }
            self._engine = sa.create_engine(
                url, connect_args=options, pool_pre_ping=True, hide_parameters=True, **pool
            )
            sa.event.listen(self._engine, "connect", _configure_postgresql)
            self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")
            self._writer = nullcontext()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        name = f"the database {self.file}" if self.file else "the database"
        try:
            yield
        except (exc.IntegrityError, exc.ProgrammingError, exc.DataError):
            raise
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = getattr(error, "orig", error)
            full = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            if full or getattr(cause, "sqlstate", None) == _DISK_FULL or self.has_no_room():
                raise StoreFull(f"the disk of {name} is full; free some space and try again") from None
            raise StoreError(f"{name} is not available: {str(cause).partition(chr(10))[0]}") from None

    def has_no_room(self) -> bool:
        # SQLite calls it an I/O error when it cannot grow its shared-memory file.
        return bool(
            self.file and self.file.parent.is_dir() and shutil.disk_usage(self.file.parent).free < 64 * KIB
        )

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection on which each statement sees what was committed before it."""
        with self._as_store_errors(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._as_store_errors(), self._writer, self._engine.begin() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def now(self, connection: sa.Connection) -> float:
        """The time by the database's clock. All machines use it, so a worker's wrong clock cannot cut a
        lease.
        """
        if self.file:
            return time.time()
        return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())

    def lock(self, connection: sa.Connection, name: str, *, shared: bool = False) -> None:
        """Holds a named lock until the transaction ends. SQLite has only one writer anyway."""
        if not self.file:
            function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
            connection.exec_driver_sql(f"SELECT {function}({_LOCKS[name]})")

    def insert(self, table: sa.Table) -> Any:
        """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        if self.file:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    def upsert(self, table: sa.Table) -> Any:
        """An insert that replaces the row with the same primary key."""
        insert = self.insert(table)
        rest = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=rest)

    def _revision(self) -> str | None:
        with self.read() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def migrate(self, patience: float = 0) -> None:
        """Creates the schema or brings it up to date. Safe to run from many processes at once."""
        deadline = time.monotonic() + patience
        while self.file is None:
            try:
                self._upgrade()
                return
            except StoreError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.5)
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with filelock.FileLock(f"{self.file}.lock"):
                with self.read() as connection:
                    if not connection.exec_driver_sql("PRAGMA page_count").scalar():
                        # A new database gets this setting, so that its file can shrink after pruning.
                        connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                self._upgrade()
        except OSError as error:
            kind = StoreFull if error.errno == errno.ENOSPC else StoreError
            raise kind(f"cannot open the database {self.file}: {error.strerror}") from None

    def _upgrade(self) -> None:
        if (found := self._revision()) == REVISION:
            return
        if found is not None and found > REVISION:
            raise Fault(f"the database was made by a newer leanref (schema {found}); upgrade leanref")
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "leanref.store:migrations")
        with self.write() as connection:
            self.lock(connection, "migration")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
