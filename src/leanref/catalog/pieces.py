"""Assembles text from pieces of several files, and remembers where each line came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from leanref.catalog.model import LineOrigin
from leanref.syntax.scanner import Source


@dataclass(frozen=True)
class Piece:
    text: str
    file: str
    line: int
    # The column at which the piece starts in its file. None if the text is not a literal copy from that file.
    column: int | None = None

    @classmethod
    def copy(cls, source: Source, file: str, start: int, end: int) -> "Piece":
        return cls(source.text[start:end], file, source.line_of(start), source.column_of(start))


def text_of(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def origins_of(pieces: Sequence[Piece]) -> tuple[LineOrigin, ...]:
    """The origin of each line of the joined text. Where pieces share a line, the longest copied one wins."""
    origins: list[LineOrigin] = []
    best: tuple[int, LineOrigin] | None = None
    column = 0
    for piece in pieces:
        for index, part in enumerate(piece.text.split("\n")):
            if index and best:
                origins.append(best[1])
                best, column = None, 0
            if piece.column is None:
                weight, origin = min(len(part), 1), LineOrigin(piece.file, piece.line, None)
            else:
                shift = (0 if index else piece.column) - column
                weight, origin = 2 * len(part), LineOrigin(piece.file, piece.line + index, shift)
            if best is None or weight > best[0]:
                best = (weight, origin)
            column += len(part)
    return (*origins, best[1]) if best and column else tuple(origins)
