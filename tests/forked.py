"""Runs `leanref` in a fork of a Python that has already imported it.

Importing takes a second for each command, and forking a hundredth of that. The command still has a process
of its own, so its folder, variables, signal handlers and sandboxes reach no other test.
"""

import atexit
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import leanref
from leanref import cli


@cache
def _forks():
    modules = [module.name for module in pkgutil.walk_packages(leanref.__path__, "leanref.")]
    # Importing these runs the command, and a migration.
    modules = [name for name in modules if not name.endswith(("__main__", "migrations.env"))]
    context = multiprocessing.get_context("forkserver")
    # Each fork imports pytest's own script again.
    context.set_forkserver_preload(["pytest", *modules])
    return context


def _be_the_command(arguments, env, cwd, folder):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        with (folder / name).open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv = ["leanref", *arguments]
    try:
        cli.main()
    finally:
        atexit._run_exitfuncs()  # A fork ends without them.


def run_forked(arguments, env, cwd):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        process = _forks().Process(
            target=_be_the_command, args=(arguments, env, Path(cwd).absolute(), folder)
        )
        process.start()
        try:
            process.join()
        finally:
            if process.is_alive():  # The test has timed out.
                process.kill()
        printed = [(folder / stream).read_text(encoding="utf-8") for stream in ("stdout", "stderr")]
    return subprocess.CompletedProcess(arguments, process.exitcode, *printed)
