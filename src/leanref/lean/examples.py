"""Lean keeps no constant for an `example`. So that one can be audited, a macro makes it a definition."""

from leanref.lean.replies import Reply
from leanref.syntax.header import split_header

# `Declared.lean` relies on this namespace and on the name `_example`. The second rule is needed because
# `mutual` does not expand the macros of the declarations inside it.
_MACRO_LINES = """namespace LeanrefExamples
macro_rules | `($m:declModifiers example%$word $s:optDeclSig $v:declVal) => do
  let name := Lean.mkIdentFrom word (← Lean.Macro.addMacroScope `_example) true;
  `($m:declModifiers def%$word $name:ident $s:optDeclSig $v:declVal)
macro_rules | `(mutual $all:command* end) => do
  if !all.any (·.raw[1].isOfKind `Lean.Parser.Command.example) then Lean.Macro.throwUnsupported else
  (all.mapM fun one => (⟨·.getD one.raw⟩) <$> Lean.Macro.expandMacro? one.raw) >>=
    fun (named : Array (Lean.TSyntax `command)) => `(mutual $named:command* end)
end LeanrefExamples"""
_MACRO = " ".join(_MACRO_LINES.split())
ADDED_LINES = 2


def after_header(text: str, line: str) -> str:
    """Inserts a line after the header. The rest keeps its columns, and moves down by `ADDED_LINES`."""
    end = split_header(text)[1]
    indent = " " * (end - text.rfind("\n", 0, end) - 1)
    return f"{text[:end]}\n{line}\n{indent}{text[end:]}"


def with_named_examples(text: str) -> str:
    # A prelude may have no macros at all.
    return after_header(text, "" if split_header(text)[0].prelude and "example" not in text else _MACRO)


def in_original_lines(reply: Reply, text: str) -> Reply:
    last = text.count("\n", 0, split_header(text)[1]) + 1

    def moved(line: int) -> int:
        return line if line <= last else max(last, line - ADDED_LINES)

    for span in (*reply.diagnostics, *reply.sorries):
        span.line, span.end_line = span.line and moved(span.line), span.end_line and moved(span.end_line)
    for hole in reply.holes:
        hole.line = moved(hole.line)
    reply.places = [(name, (moved(line), column)) for name, (line, column) in reply.places]
    reply.unfinished = reply.unfinished and (reply.unfinished[0], moved(reply.unfinished[1]))
    return reply
