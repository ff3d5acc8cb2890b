"""A text whose last theorem is stated, and not proved."""

from leanref.syntax.scanner import Source
from leanref.syntax.theorem import proof_start

# It stands for a missing proof. Unlike `sorry`, it cannot be confused with one that the statement rests on.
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
    """The text up to the theorem on that line, which now follows from `ASSUMPTION`. No line moves."""
    if not (proof := _proof(source := Source(text), line)):
        return text
    axiom = f"{'public ' * source.header.is_module}axiom {ASSUMPTION} (p : Prop) : p "
    header, rest = text[: source.header_end], text[source.header_end : proof[0]]
    return f"{header} {axiom}{rest}:= _root_.{ASSUMPTION} _\n".removeprefix(" ")
