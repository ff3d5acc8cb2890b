"""Choosing an engine, and refusing a toolchain on which it gets the self-test wrong."""

import shutil
import threading

import pytest

from checking import check_text, new_checker, outcome, run, said
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.lean import engines
from leanref.lean.checker import Checker
from leanref.lean.fork.engine import ForkEngine
from leanref.lean.plain.engine import PlainEngine
from leanref.lean.programs import build_program, program_folder
from leanref.lean.project.toolchain import WrongToolchain
from leanref.sandbox.base import Lost
from leanref.settings import load_settings

GOOD = "example : True := trivial"


@pytest.fixture
def checker(tmp_path):
    """With copies of the built programs, which a test may damage."""
    new_checker("bubblewrap", engine="fork").close()
    with new_checker("bubblewrap", engine="plain") as usual:
        lean, cache = usual.machine.toolchain(), usual.settings.cache
    (tmp_path / "programs").symlink_to(cache / "programs")
    (tmp_path / "drivers").mkdir()
    for program in ("runner", "fork", "judge"):
        folder = program_folder(program, lean, usual.settings)
        shutil.copytree(folder, tmp_path / "drivers" / folder.name)
        for mark in folder.parent.glob(f"{folder.name}.passed-*"):
            shutil.copy(mark, tmp_path / "drivers")
    with Checker(load_settings(sandbox="bubblewrap", cache=tmp_path)) as checker:
        yield checker


def engine_of(checker, **fields):
    result = run(CheckLean(files=[{"id": "a", "source": GOOD}], **fields), None, checker)
    assert outcome(result["items"][0]) == "passed", said(result["items"][0])
    return result["execution"]["sandboxes"][0]["engine"], result["result_sha256"]


def make_blind(checker, monkeypatch, engine):
    """An engine whose judge's findings get lost, and that has not been tested yet."""
    honest = engine._run
    monkeypatch.setattr(
        engine, "_run", lambda self, call: honest(self, call).model_copy(update={"findings": []})
    )
    for mark in checker.settings.cache.glob(
        f"drivers/{'fork' if engine is ForkEngine else 'judge'}-*.passed-*"
    ):
        mark.unlink()


def test_the_result_names_the_engine_and_its_hash_does_not_depend_on_it(checker):
    (auto, first), (plain, second) = engine_of(checker), engine_of(checker, engine="plain")
    assert (auto, plain, first) == ("fork", "plain", second)


def test_a_fork_driver_that_fails_its_self_test_gives_way_to_the_plain_engine(checker, monkeypatch):
    make_blind(checker, monkeypatch, ForkEngine)
    assert engine_of(checker)[0] == "plain"
    assert outcome(check_text(GOOD, checker, engine="fork")) == "error toolchain"


def test_a_fork_driver_that_keeps_dying_gives_way_to_the_plain_engine(checker, monkeypatch):
    def die(self, call):
        raise Lost("the sandbox ended")

    make_blind(checker, monkeypatch, ForkEngine)
    monkeypatch.setattr(ForkEngine, "_run", die)
    assert engine_of(checker)[0] == "plain"


def test_a_toolchain_on_which_the_self_test_fails_is_refused_with_one_message(checker, monkeypatch):
    make_blind(checker, monkeypatch, PlainEngine)
    item = check_text(GOOD, checker, engine="plain")
    assert outcome(item) == "error toolchain"
    assert "self-test gave passed for a hidden sorry" in said(item) and said(item).count("\n") == 0


def test_a_failed_build_holds_up_no_other_engine_and_is_tried_again(checker, monkeypatch):
    started, may_fail = threading.Event(), threading.Event()

    def build(program, *arguments):
        if program == "judge" and not may_fail.is_set():
            started.set()
            may_fail.wait()
            raise WrongToolchain("the disk was full")
        return build_program(program, *arguments)

    monkeypatch.setattr(engines, "build_program", build)
    monkeypatch.setattr(checker._engines._refusals, "_seconds", 0)
    items = []
    building = threading.Thread(target=lambda: items.append(check_text(GOOD, checker, engine="plain")))
    building.start()
    started.wait()
    try:
        assert engine_of(checker)[0] == "fork"
    finally:
        may_fail.set()
        building.join()
    assert outcome(items[0]) == "error toolchain"
    assert engine_of(checker, engine="plain")[0] == "plain"


def test_a_damaged_program_is_built_again(checker):
    assert engine_of(checker, engine="plain")
    checker.machine.pool.drop_idle()
    program = program_folder("runner", checker.machine.toolchain(), checker.settings) / "driver"
    program.write_bytes(program.read_bytes()[:1000])
    assert engine_of(checker, engine="plain")
    assert program.stat().st_size > 1000
