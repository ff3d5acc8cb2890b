"""A fault of ours is tried again and is then an `error`. A submission cannot pass its own off as one."""

import os
import signal
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import psutil
import pytest

from catalogs import draft, write_catalog
from checking import ENGINES, DictCache, check_catalog, grade_text, new_checker, outcome, run, said
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.lean.engine import Engine
from leanref.lean.replies import read_reply
from leanref.lean.verdict import Stop
from leanref.limits import Limits
from leanref.sandbox.driver import Ended
from sandboxes import processes_of

TARGET = "theorem goal : 1 = 1 := sorry\n"
PROOF = "theorem goal : 1 = 1 := rfl\n"
PAUSE = "#eval IO.sleep 700\n"


@pytest.fixture(scope="module", params=ENGINES)
def checker(request):
    with new_checker("bubblewrap", engine=request.param, parallel=1) as checker:
        checker.machine.variables["MARK"] = f"blame-{request.param}-{os.getpid()}"
        yield checker


def graded_and_cached(checker, target=TARGET, solution=PROOF):
    cache = DictCache()
    (item,) = run(GradeLean(target=target, solution=solution), None, checker, cache)["items"]
    return outcome(item), any("verdict" in value for value in cache.values())


@contextmanager
def killing(checker, number, times, is_victim):
    """Signals this checker's own processes as they appear."""
    done, killed = threading.Event(), []

    def watch():
        while len(killed) < times and not done.wait(0.01):
            for process in processes_of(checker.machine.variables["MARK"]):
                with suppress(psutil.Error):
                    if process not in killed and len(killed) < times and is_victim(process):
                        process.send_signal(number)
                        killed.append(process)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield killed
    finally:
        done.set()
        thread.join()


def is_confined(process):
    with open(f"/proc/{process.pid}/oom_score_adj") as score:  # noqa: PTH123
        return score.read() == "1000\n"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGABRT])
def test_a_process_that_is_killed_once_is_run_again(checker, number):
    with killing(checker, number, 1, is_confined) as killed:
        assert graded_and_cached(checker, PAUSE + TARGET) == ("passed", True)
    assert killed


def test_a_process_that_is_always_killed_is_an_error_and_blames_no_one(checker):
    with killing(checker, signal.SIGKILL, 1000, is_confined):
        assert graded_and_cached(checker, PAUSE + TARGET, PAUSE + PROOF) == ("error sandbox", False)


@pytest.mark.parametrize("task", ["judge", "declare"])
def test_a_fault_inside_the_driver_is_an_error(checker, monkeypatch, task):
    """The real driver is sent a request that lacks a field, so it throws."""
    ask = Engine._ask

    def damaged(self, call):
        request = {name: value for name, value in call.request.items() if name not in ("permitted", "holes")}
        return ask(self, replace(call, request=request) if call.request["task"] == task else call)

    monkeypatch.setattr(Engine, "_ask", damaged)
    assert graded_and_cached(checker) == ("error sandbox", False)


SUICIDE = """structure Handle where
  (stdin stdout stderr : Nat)
  pid : UInt32
  setsid : Bool
unsafe def attack : IO Unit := do
  (unsafeCast (⟨0, 0, 0, ← IO.Process.getPID, false⟩ : Handle) : IO.Process.Child {}).kill
#eval attack
"""


@pytest.mark.parametrize(
    ("attack", "reason"),
    [
        (SUICIDE, "compile-error"),
        ("#eval (IO.Process.exit 137 : IO Unit)", "crash"),
        ("#eval (IO.Process.exit 70 : IO Unit)", "crash"),
        ("#eval IO.println (unsafe (unsafeCast 1 : String))", "crash"),
        ("#eval (throw (.userError \"failed to read file 'Init.olean'\") : IO Unit)", None),
    ],
    ids=["kills itself", "exits as if killed", "exits as the driver does", "faults", "claims damage"],
)
def test_a_submission_cannot_make_its_failure_an_error(checker, attack, reason):
    item = grade_text(TARGET, f"{attack}\n{TARGET}", checker)
    assert item["verdict"] == "failed" and reason in (None, item["reason"]), said(item)


def test_a_reply_with_a_lone_surrogate_fails_only_its_item():
    reply = rb'{"nonce": "n", "diagnostics": [{"message": "\ud800"}]}'
    with pytest.raises(Stop) as stop:
        read_reply(Ended(None, 0, 0, 0, "", [reply], "n"), Limits())
    assert stop.value.verdict.name == "failed"


@pytest.mark.parametrize("while_running", [False, True])
def test_a_damaged_module_in_the_cache_is_built_again(tmp_path, while_running):
    mark = os.urandom(8).hex()
    files = {
        "Lib/Base.lean": f'def word := "{mark}"\n',
        "Lib/A.lean": "import Lib.Base\ntheorem a : word = word := rfl\n",
    }
    write_catalog(tmp_path, [draft("a")], files)
    with new_checker("bubblewrap") as first, new_checker("bubblewrap") as second:
        assert outcome(check_catalog(tmp_path, first)["a"]) == "passed"
        newest = sorted((first.settings.cache / "modules").glob("[0-9a-f]*"), key=os.path.getctime)[-200:]
        ours = [file for entry in newest for file in entry.iterdir() if mark.encode() in file.read_bytes()]
        for file in ours:
            file.write_bytes(file.read_bytes()[:100])
        first.machine.pool.drop_idle()
        item = check_catalog(tmp_path, first if while_running else second)["a"]
    assert ours and (outcome(item), item["built"]) == ("passed", ["Lib.Base"]), said(item)


def test_lake_is_asked_again_if_its_sandbox_is_killed(tmp_path):
    # The lakefile is new, so no answer of Lake's is in the cache.
    write_catalog(tmp_path, [draft("a")], {"Lib/A.lean": "theorem a : 1 = 1 := rfl\n"})
    (tmp_path / "lakefile.toml").write_text(f'name = "p{os.urandom(4).hex()}"\n[[lean_lib]]\nname = "Lib"\n')
    mark, killed, done = f"lake-{os.getpid()}", [], threading.Event()

    def watch():
        while not killed and not done.wait(0.01):
            for process in psutil.Process().children():
                with suppress(psutil.Error):
                    if (
                        process.name() == "bwrap"
                        and "lake" in process.cmdline()
                        and process.environ().get("MARK") == mark
                    ):
                        process.kill()
                        killed.append(process)

    with new_checker("bubblewrap") as checker:
        checker.machine.variables["MARK"] = mark
        (thread := threading.Thread(target=watch)).start()
        try:
            item = check_catalog(tmp_path, checker)["a"]
        finally:
            done.set()
            thread.join()
    assert killed and outcome(item) == "passed", said(item)
