"""The scanner against Lean's own record of where each declaration of `Init` and `Std` stands."""

import json
import re

from leanref.lean.project.installs import require_toolchain
from leanref.resources import PINNED_TOOLCHAIN
from leanref.settings import load_settings
from leanref.syntax.header import name_parts
from leanref.syntax.scanner import THEOREMS, Source
from support import leaves_the_quick_tier


def plain(name):
    return tuple(name_parts(re.sub(r"^_private\..*?\.0\.", "", name)))


def compare(source, ilean):
    """The number of theorems, and those whose name, first line or last line differs."""
    lines = source.text.split("\n")
    expected = set()
    for key, entry in ilean["references"].items():
        if entry["definition"] and (constant := json.loads(key).get("c")):
            line, column = entry["definition"][:2]
            start = lines[line].encode("utf-16-le")[: 2 * column].decode("utf-16-le")
            # A generated declaration points at an attribute or a macro call, not just past the keyword.
            if re.search(r"(?<![\w.])theorem\s+\Z", f"{lines[line - 1]}\n{start}"):
                expected.add((plain(constant["n"]), line + 1))
    theorems = [command for command in source.commands if command.keyword in THEOREMS]
    found = {(plain(command.name), source.line_of(command.name_end - 1)) for command in theorems}
    # Lean records the whole range only of a declaration that refers to some other.
    last_lines = {plain(name): span[2] + 1 for name, span in ilean["decls"].items()}
    ends = {plain(command.name): source.line_of(command.end - 1) for command in theorems}
    wrong_ends = {(name, line) for name, line in ends.items() if last_lines.get(name, line) != line}
    return len(expected), sorted((found ^ expected) | wrong_ends)


def test_theorem_names_and_lines_agree():
    leaves_the_quick_tier("Lean")
    toolchain = require_toolchain(PINNED_TOOLCHAIN, load_settings(), install=True).prefix
    sources, total, differences = toolchain / "src/lean", 0, {}
    for file in sorted([*(sources / "Init").rglob("*.lean"), *(sources / "Std").rglob("*.lean")]):
        name = file.relative_to(sources)
        ilean = json.loads((toolchain / "lib/lean" / name.with_suffix(".ilean")).read_bytes())
        count, different = compare(Source(file.read_text(encoding="utf-8")), ilean)
        total += count
        differences |= {str(name): different} if different else {}
    print(f"{total:,} theorems")
    assert differences == {}
    assert total > 30_000
