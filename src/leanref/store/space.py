"""Manages the database's disk space: keeps a reserve for when it is full, and shrinks it after pruning."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from leanref.limits import MIB
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.database import Database, StoreError, StoreFull

T = TypeVar("T")

_RESERVE_BYTES = 4 * MIB
# A row of one number takes 36 bytes, and this table fills a tenth of each page.
_RESERVE_TABLE = (
    "CREATE TABLE IF NOT EXISTS reserve WITH (fillfactor = 10) AS "
    f"SELECT generate_series(1, {_RESERVE_BYTES // 360})"
)
_INCREMENTAL = 2
# Moving this many pages needs far less log than the reserve has room for.
_PAGES_AT_ONCE = 256


def _reserve_file(database_file: Path) -> Path:
    return Path(f"{database_file}.reserve")


def keep_reserve(database: Database) -> None:
    """Sets some disk space aside, if it can, because on a full disk even deleting rows needs room."""
    with suppress(OSError, StoreError):
        if database.file is None:
            with database.write() as connection:
                database.lock(connection, "migration")
                connection.exec_driver_sql(_RESERVE_TABLE)
        elif shutil.disk_usage(database.file.parent).free > 2 * _RESERVE_BYTES:
            with _reserve_file(database.file).open("ab") as file:
                if (lacking := _RESERVE_BYTES - file.tell()) > 0:
                    file.write(os.urandom(lacking))  # Zeros take no room on a disk that compresses.


def _spend_reserve(database: Database) -> None:
    if database.file:
        _reserve_file(database.file).unlink(missing_ok=True)
    else:
        with database.write() as connection:
            connection.exec_driver_sql("DROP TABLE IF EXISTS reserve")


def despite_full_disk(database: Database, action: Callable[[], T]) -> T:
    """Runs `action`. If the disk is full, it frees the reserve and runs `action` once more."""
    try:
        return action()
    except StoreFull:
        _spend_reserve(database)
        return action()


def open_despite_full_disk(settings: Settings) -> Store:
    """SQLite needs room even to open a database that no other process has open."""
    return despite_full_disk(Database(settings), lambda: Store(settings))


def empty_log(database: Database) -> None:
    """Moves SQLite's write-ahead log into the database file, if there is room, and truncates the log."""
    if database.file:
        with suppress(StoreError), database.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def give_back_space(database: Database) -> None:
    """Shrinks the database's files as far as the free space allows. The database reuses what remains."""
    with suppress(StoreFull):
        despite_full_disk(database, lambda: (_shrink_sqlite if database.file else _vacuum)(database))
    empty_log(database)
    keep_reserve(database)


def _vacuum(database: Database) -> None:
    with database.read() as connection:
        connection.exec_driver_sql("VACUUM objects, finished_items, verdicts, chunks, jobs, uploads")


def _shrink_sqlite(database: Database) -> None:
    file = database.file
    assert file

    def ask(pragma: str) -> int:
        with database.read() as connection:
            return int(connection.exec_driver_sql(f"PRAGMA {pragma}").scalar_one())

    if ask("auto_vacuum") == _INCREMENTAL:
        for _ in range(0, ask("freelist_count"), _PAGES_AT_ONCE):
            with database.write() as connection:
                # Python's sqlite3 runs only one step of this pragma, which frees only one page.
                for _ in range(_PAGES_AT_ONCE):
                    connection.exec_driver_sql("PRAGMA incremental_vacuum(1)").close()
            if shutil.disk_usage(file.parent).free < 2 * _RESERVE_BYTES:
                empty_log(database)
        return
    # A file from release 0.1.0 can shrink only by being copied. That is done once, when it is mostly empty.
    free = ask("freelist_count")
    used = ask("page_count") - free
    empty_log(database)
    if free > used and shutil.disk_usage(file.parent).free > 1.2 * used * ask("page_size"):
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            connection.exec_driver_sql("VACUUM")
