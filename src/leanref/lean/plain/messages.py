"""Reads the messages that `lean --json` prints."""

from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from leanref.lean.project.lean_versions import message_starts
from leanref.lean.verdict import Diagnostic


class _Position(BaseModel):
    line: int
    column: int


class _Message(BaseModel):
    severity: Literal["error", "warning", "information"]
    data: str
    caption: str = ""
    start: _Position = Field(alias="pos")
    end: _Position | None = Field(None, alias="endPos")

    def diagnostic(self) -> Diagnostic:
        end = self.end or self.start
        return Diagnostic(
            severity="info" if self.severity == "information" else self.severity,
            message=f"{self.caption}:\n{self.data}" if self.caption else self.data,
            **self.start.model_dump(),
            end_line=end.line,
            end_column=end.column,
        )


def _split_row(row: str) -> tuple[Diagnostic | None, str]:
    for start in message_starts(row):
        with suppress(ValidationError):
            return _Message.model_validate_json(row[start:]).diagnostic(), row[:start]
    return None, f"{row}\n"


def split_output(output: str) -> tuple[list[Diagnostic], str]:
    """Lean's messages, and whatever else was printed."""
    rows = [_split_row(row) for row in output.split("\n")]
    return [message for message, _ in rows if message], "".join(printed for _, printed in rows)
