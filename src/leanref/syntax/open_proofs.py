"""Recognises a theorem whose whole proof is `sorry`, and rewrites it to follow from an axiom."""

from leanref.syntax.scanner import Source
from leanref.syntax.theorem import proof_start

# The name of the axiom that replaces a missing proof. If `sorry` were kept, it could not be told apart from a
# `sorry` that the statement itself depends on.
ASSUMPTION = "leanref_open_problem"


def _proof(source: Source, line: int) -> tuple[int, int] | None:
    """Where the proof of the command on that line starts and ends."""
    on_line = (one for one in source.commands if source.line_of(one.end) >= line)
    command = next(on_line, None)
    start = command and proof_start(source, command)
    return (start, command.end) if command and start else None


def is_left_open(text: str, line: int) -> bool:
    """Whether `sorry` is the whole proof of the theorem on that line."""
    proof = _proof(source := Source(text), line) if "sorry" in text else None
    return proof is not None and "".join(source.masked[slice(*proof)].split()) in (":=sorry", ":=bysorry")


def with_proof_assumed(text: str, line: int) -> str:
    """The text up to the end of the theorem on `line`, with that theorem proved by the axiom `ASSUMPTION`.

    No line changes its number.
    """
    if not (proof := _proof(source := Source(text), line)):
        return text
    axiom = f"{'public ' * source.header.is_module}axiom {ASSUMPTION} (p : Prop) : p "
    header, rest = text[: source.header_end], text[source.header_end : proof[0]]
    return f"{header} {axiom}{rest}:= _root_.{ASSUMPTION} _\n".removeprefix(" ")
