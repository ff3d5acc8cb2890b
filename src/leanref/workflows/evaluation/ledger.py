"""An evaluation's samples and verdicts, on disk, so that memory stays flat and the work can resume."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from leanref.errors import Fault
from leanref.files.hashing import json_line
from leanref.results.lean import first_error
from leanref.sandbox.programs import locked
from leanref.tracks.dataset.report import OWN_COLUMNS, Sample
from leanref.tracks.dataset.samples import SampleRow
from leanref.tracks.dataset.table_writer import type_of
from leanref.tracks.dataset.tables import whole_characters

# An attempt is one completion for one problem. Samples that repeat it share its verdict.
_SCRATCH = """
    CREATE TABLE rows (id INTEGER PRIMARY KEY, columns TEXT);
    CREATE TABLE attempts (
        id INTEGER PRIMARY KEY, hash BLOB UNIQUE, problem INTEGER, number INTEGER, text TEXT
    );
    CREATE INDEX attempts_in_order ON attempts (problem, number);
    CREATE TABLE samples (problem INTEGER, number INTEGER, row INTEGER, attempt INTEGER);
"""
_JOURNAL = """
    PRAGMA journal.locking_mode = EXCLUSIVE;
    PRAGMA journal.journal_mode = WAL;
    PRAGMA journal.synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS journal.verdicts (attempt INTEGER PRIMARY KEY, verdict TEXT, item TEXT);
    DELETE FROM verdicts WHERE verdict = 'error';
"""
_UNGRADED = "FROM attempts WHERE problem = ? AND NOT EXISTS (SELECT 1 FROM verdicts WHERE attempt = id)"


class Ledger:
    def __init__(self, problems: int) -> None:
        # With no name, SQLite keeps a file that disappears however the process ends.
        # It must not wait for a journal that is in use, since its owner deletes it at the end.
        self._db = sqlite3.connect("", timeout=0)
        self._db.executescript(_SCRATCH)
        self._journal: Path | None = None
        self._hash = hashlib.sha256()
        self.counts = [0] * problems
        self.passed_over = 0
        self.column_types: dict[str, set[type]] = defaultdict(set)

    def close(self) -> None:
        self._db.close()

    @property
    def sha256(self) -> str:
        """The hash of the samples, in order. It does not depend on their file's format."""
        return self._hash.hexdigest()

    def add(self, row: SampleRow) -> None:
        if (problem := row.problem) is None:
            self.passed_over += len(row.completions)
            return
        text = whole_characters(json.dumps(row.columns, ensure_ascii=False))
        row_id = self._db.execute("INSERT INTO rows (columns) VALUES (?)", [text]).lastrowid
        for column, value in row.columns.items():
            self.column_types[whole_characters(column)] |= set() if value is None else {type_of(value)}
        for completion in row.completions:
            self.counts[problem] = number = self.counts[problem] + 1
            digest = hashlib.sha256(f"{problem} {completion}".encode()).digest()
            self._hash.update(digest)
            self._db.execute(
                "INSERT OR IGNORE INTO attempts VALUES (NULL, ?, ?, ?, ?)",
                [digest, problem, number, completion],
            )
            self._db.execute(
                "INSERT INTO samples SELECT ?, ?, ?, id FROM attempts WHERE hash = ?",
                [problem, number, row_id, digest],
            )

    def open_journal(self, path: Path) -> int:
        """Opens the file that keeps the verdicts, and returns how many an interrupted run left in it."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db.commit()
        try:
            with locked(path.parent):
                self._db.execute("ATTACH ? AS journal", [str(path)])
                self._db.executescript(_JOURNAL)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Fault("the same evaluation is running in another process") from None
            raise Fault(f"cannot resume from {path}: {error}; delete it to start afresh") from None
        self._journal = path
        return int(self._db.execute("SELECT count(*) FROM verdicts").fetchone()[0])

    def remove_journal(self) -> None:
        if self._journal:
            with locked(self._journal.parent):  # Nobody may open it between these two steps.
                self._db.execute("DETACH journal")
                self._journal.unlink(missing_ok=True)

    def count_ungraded(self, problem: int) -> int:
        return int(self._db.execute(f"SELECT count(*) {_UNGRADED}", [problem]).fetchone()[0])

    def ungraded(self, problem: int, first: int, last: int) -> Iterator[tuple[int, str]]:
        """The number and text of a problem's ungraded samples from `first` to `last`, without repeats."""
        query = f"SELECT id, number {_UNGRADED} AND number BETWEEN ? AND ? ORDER BY number"
        for attempt, number in self._db.execute(query, [problem, first, last]).fetchall():
            yield number, self._db.execute("SELECT text FROM attempts WHERE id = ?", [attempt]).fetchone()[0]

    def has_passed(self, problem: int, first: int, last: int) -> bool:
        query = """SELECT 1 FROM attempts JOIN verdicts ON attempt = id
                   WHERE problem = ? AND number BETWEEN ? AND ? AND verdict = 'passed'"""
        return bool(self._db.execute(query, [problem, first, last]).fetchone())

    def record(self, problem: int, number: int, item: Mapping[str, Any]) -> None:
        kept = {name: item[name] for name in OWN_COLUMNS if name in item}
        kept["message"] = None if item["verdict"] == "passed" else first_error(item)
        row = [item["verdict"], json_line(kept).decode(), problem, number]
        self._db.execute(
            "INSERT INTO verdicts SELECT id, ?, ? FROM attempts WHERE problem = ? AND number = ?", row
        )
        self._db.commit()

    def samples(self) -> Iterator[Sample]:
        """Every sample with its verdict, in the order of the samples' file."""
        query = """SELECT samples.problem, samples.number, text, columns, item FROM samples
                   JOIN attempts ON attempts.id = samples.attempt JOIN rows ON rows.id = row
                   LEFT JOIN verdicts ON verdicts.attempt = samples.attempt ORDER BY samples.rowid"""
        for problem, number, text, columns, item in self._db.execute(query):
            yield Sample(problem, number, text, json.loads(columns), item and json.loads(item))
