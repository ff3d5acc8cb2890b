import shlex
import subprocess
import sys

import pytest
import typer

from leanref import __version__
from leanref.cli import build_app
from support import leanref

HEAVY = {
    *(
        "alembic",
        "celery",
        "docker",
        "fastapi",
        "httpx",
        "jinja2",
        "psycopg",
        "pydantic",
        "pydantic_settings",
    ),
    *("rattler", "redis", "rich", "sqlalchemy", "starlette", "uvicorn", "yaml"),
    *("leanref_service", "leanref_workers"),
}


def walk(command, path):
    yield path, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from walk(inner, f"{path} {name}")


COMMANDS = dict(walk(typer.main.get_command(build_app()), "leanref"))


@pytest.mark.parametrize("path", COMMANDS)
def test_every_commands_help_has_an_example_with_its_own_options(path, capsys):
    with pytest.raises(SystemExit):
        build_app()([*path.split()[1:], "--help"], prog_name="leanref")
    shown = " ".join(capsys.readouterr().out.split())
    assert "Example" in shown
    assert path in shown.partition("Example")[2]
    command = COMMANDS[path]
    if not hasattr(command, "commands"):
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        words = shlex.split(command.epilog.partition(path)[2].split("\n")[0].partition(" -- ")[0])
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "leanref", "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "typer" in imported
    assert imported & HEAVY == set()


def test_version():
    assert leanref("--version", code=0).stdout == f"leanref {__version__}\n"


def test_shell_completion():
    asking = {"_LEANREF_COMPLETE": "complete_bash", "COMP_WORDS": "leanref judgment le", "COMP_CWORD": 2}
    assert leanref(env=asking, code=0).stdout.split() == ["leak-check"]
