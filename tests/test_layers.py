"""What import-linter cannot hold, since it sees modules and not names."""

import ast

from support import ROOT

LOW_LAYERS = ("jobs", "catalog", "lint", "lean", "files")
# These pass the environment on to elan, git and curl. None reads a setting from it.
START_PROGRAMS = {"lean/project/installs.py", "lean/project/packages.py", "lean/project/mathlib_cache.py"}


def users_of(*names):
    """The files of the low layers that import or use one of these names."""
    package = ROOT / "src" / "leanref"
    return {
        path.relative_to(package).as_posix()
        for layer in LOW_LAYERS
        for path in (package / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if any(getattr(node, field, None) in names for field in ("id", "attr", "name"))
    }


def test_low_layers_are_given_their_settings():
    assert users_of("load_settings") == set()
    assert users_of("environ", "getenv") == START_PROGRAMS
