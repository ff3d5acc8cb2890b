"""Each test names one abuse and its outcome. Afterwards the next check passes and nothing is left."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest

from checking import BACKENDS, check_text, new_checker, outcome, said
from leanref.errors import Cancelled
from leanref.lean.checker import Checker
from leanref.sandbox.base import SandboxCommand, SandboxSpec
from leanref.settings import load_settings
from sandboxes import containers_of, processes_of
from services import eventually

SMALL = {"parallel": 1, "memory_mb": 1536, "scratch_mb": 16, "processes": 48}
LOOP = "partial def spin (n : Nat) : IO Unit := spin (n + 1)\n#eval spin 0"
GOOD = "example : True := trivial"


@pytest.fixture(
    scope="module", params=[*((name, "fork") for name in BACKENDS), ("bubblewrap", "plain")], ids=" ".join
)
def shared(request):
    backend, engine = request.param
    new_checker(backend, engine=engine).close()
    checker = Checker(load_settings(sandbox=backend, engine=engine, **SMALL))
    checker.machine.variables["MARK"] = f"{backend}-{engine}-{os.getpid()}"
    yield checker
    checker.close()
    assert not processes_of(checker.machine.variables["MARK"])
    assert not containers_of(checker.machine.backend(checker.machine.toolchain()))


@pytest.fixture
def checker(shared):
    yield shared
    after = check_text(
        f'#eval do\n  unless (← System.FilePath.readDir "/tmp").all (["leanref", "project"].contains ·.fileName) do throw (IO.userError "left")\n{GOOD}',
        shared,
    )
    assert outcome(after) == "passed", said(after)
    # The first process and the one that holds the imports.
    assert len(processes_of(shared.machine.variables["MARK"])) <= 2


def test_an_endless_loop_times_out_and_costs_no_new_import(checker):
    check_text(GOOD, checker)
    before = {process.pid for process in processes_of(checker.machine.variables["MARK"])}
    assert outcome(check_text(LOOP, checker, timeout=1)) == "limit timeout"
    assert {process.pid for process in processes_of(checker.machine.variables["MARK"])} == before


def test_memory_growth_is_stopped(checker):
    text = """#eval show IO Unit from do
  let mut held := #[]
  for i in [0:400] do held := held.push (Array.replicate (2000000 + i) i)
  IO.println held.size"""
    assert outcome(check_text(text, checker)) == "limit memory"


def test_objects_stay_whole_across_threads_and_past_the_allocators_region(checker):
    for _ in range(11 * (checker.settings.engine == "fork")):  # Until the header's process has been warmed.
        check_text(GOOD, checker)
    text = """def rows (n : Nat) := (List.range n).map fun i => Array.replicate (i % 150) i
#eval ((List.range 4).map fun k => Task.spawn fun _ => rows (120000 + k)).map fun task =>
  task.get.foldl (fun sum row => sum + row.size + row.back?.getD 0) 0"""
    sums = [sum(i % 150 + i for i in range(120_000 + k) if i % 150) for k in range(4)]
    assert said(check_text(text, checker)) == str(sums)


def test_a_process_flood_is_refused_and_its_processes_die(checker):
    text = """#eval show IO Unit from do
  let mut children := #[]
  for _ in [0:200] do
    try children := children.push (← IO.Process.spawn { cmd := "cadical", stdin := .piped, stdout := .null, setsid := true })
    catch _ => break
  IO.println s!"started {children.size}."
"""
    item = check_text(text, checker)
    assert 5 < int(said(item).split("started ")[1].split(".")[0]) < SMALL["processes"]


@pytest.mark.parametrize(
    "text",
    [
        "#eval IO.println (\"\".pushn 'x' 300000)",
        '#eval show IO Unit from do\n  discard <| IO.wait (← IO.asTask (prio := .dedicated) do repeat IO.println "flood")',
    ],
    ids=["messages", "standard output"],
)
def test_an_output_flood_is_cut_off(checker, text):
    item = check_text(text, checker)
    assert outcome(item) == "limit output"
    assert len(said(item)) < 1000


def test_deep_recursion_ends_only_its_own_check(checker):
    item = check_text("partial def down (n : Nat) : Nat := down (n + 1) + 1\n#eval down 0", checker)
    assert outcome(item) in ("crash", "limit memory"), said(item)


def test_scratch_fills_up(checker):
    text = '#eval (List.range 64).forM fun i => IO.FS.writeFile s!"/tmp/{i}" ("".pushn \'x\' 1000000)'
    assert "no space left" in said(check_text(text, checker)).lower()


def test_scratch_that_cannot_be_emptied_costs_the_sandbox(checker):
    text = '#eval IO.FS.createDirAll ("/tmp" ++ String.join (List.replicate 100 "/d"))'
    assert outcome(check_text(text, checker)) == "passed"


@pytest.mark.parametrize(
    "path", ["/x", "/opt/lean/lib/lean/X.olean", "/opt/driver/x", "/dev/shm/x", "/dev/x"]
)
def test_nothing_outside_scratch_can_be_written(checker, path):
    item = check_text(f'#eval IO.FS.writeFile "{path}" "x"', checker)
    assert outcome(item) == "compile-error"
    assert path in said(item)


def test_the_hosts_files_and_variables_are_absent(checker, tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("the host's own")
    assert "no such file" in said(check_text(f'#eval IO.FS.readFile "{tmp_path}/secret"', checker)).lower()
    assert said(check_text('#eval IO.getEnv "PYTEST_CURRENT_TEST"', checker)) == "none"


def test_an_item_has_no_privileges(checker):
    status = said(check_text('#eval do IO.print (← IO.FS.readFile "/proc/self/status")', checker))
    fields = {name: value.split() for name, _, value in (line.partition(":") for line in status.splitlines())}
    assert "0" not in fields["Uid"] + fields["Gid"]
    assert int(fields["CapEff"][0], 16) == int(fields["CapPrm"][0], 16) == 0
    assert (fields["NoNewPrivs"], fields["Seccomp"]) == (["1"], ["2"])


CONNECT = """import Std.Async.TCP
open Std.Async Std.Net
def main (arguments : List String) : IO Unit := do
  let client ← TCP.Socket.Client.mk
  (client.connect (SocketAddressV4.mk (.ofParts 127 0 0 1) arguments[0]!.toNat!.toUInt16)).block
"""


def test_a_listener_on_the_host_cannot_be_reached(checker, tmp_path):
    """The command is not confined as an item is, so this is the sandbox's own doing."""
    (tmp_path / "work").mkdir()
    lean, text = checker.machine.toolchain(), CONNECT
    if not (lean.prefix / "lib/lean/Std/Async").is_dir():  # As in 4.27.
        text = text.replace("import Std", "import Std.Internal").replace("open Std", "open Std.Internal.IO")
    (tmp_path / "work" / "Connect.lean").write_text(text)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        arguments = ("lean", "--run", "Connect.lean", str(listener.getsockname()[1]))

        def attempt(network):
            command = SandboxCommand(arguments, tmp_path / "work", network)
            return checker.machine.run_command(
                lean, SandboxSpec(lean.root, (), checker.limits()), command, threading.Event()
            )

        code, output = attempt(network=False)
        assert code == 1
        assert "refused" in output or "unreachable" in output
        with pytest.raises(BlockingIOError):
            listener.accept()
        # The same program does get through where a network is granted.
        assert attempt(network=True) == (0, "")
        listener.accept()[0].close()


def test_cancelling_ends_the_check(checker):
    cancel, mark = threading.Event(), checker.machine.variables["MARK"]
    threading.Timer(1, cancel.set).start()
    with pytest.raises(Cancelled):
        check_text(LOOP, checker, cancel)
    assert not processes_of(mark)


def test_a_lost_sandbox_is_replaced(checker):
    check_text(GOOD, checker)
    for process in processes_of(checker.machine.variables["MARK"]):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert outcome(check_text(GOOD, checker)) == "passed"


WORKER = """
import sys
from leanref.lean.checker import Checker, Terms
from leanref.lean.tasks import CheckFile
from leanref.lean.project.files import Project
from leanref.settings import load_settings
checker = Checker(load_settings(sandbox=sys.argv[1]))
checker.machine.variables["MARK"] = sys.argv[2]
checker.check(CheckFile(sys.argv[3]), lambda: checker.machine.open(Project({})), Terms(checker.limits()))
"""


def test_nothing_outlives_a_killed_worker(shared):
    mark = f"killed-{os.getpid()}"
    worker = subprocess.Popen([sys.executable, "-c", WORKER, shared.settings.sandbox, mark, LOOP])
    try:
        eventually(lambda: len(processes_of(mark)) == 3, what="the item to start")
    finally:
        worker.send_signal(signal.SIGKILL)
        worker.wait()
    eventually(lambda: not processes_of(mark), what="the sandbox to end")


def test_a_text_that_sleeps_times_out(checker):
    assert outcome(check_text(f"#eval IO.sleep 600000\n{GOOD}", checker, timeout=1)) == "limit timeout"


def test_time_spent_waiting_for_a_processor_is_free(checker):
    """The text works until more than its limit has passed on the wall. Others have its processors meanwhile."""
    limit = 1 if checker.settings.engine == "fork" else 4
    text = f"""#eval show IO Unit from do
  let start ← IO.monoMsNow
  while (← IO.monoMsNow) < start + {limit * 1000 + 500} do pure ()
{GOOD}"""
    check_text(GOOD, checker)
    crowd = 8 * len(os.sched_getaffinity(0))
    # Sandboxes have sessions and cgroups of their own, and Linux shares processors out among those first.
    rivals = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True) for _ in range(crowd)
    ]
    try:
        item = check_text(text, checker, timeout=limit)
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert (outcome(item), item["seconds"] > limit) == ("passed", True), said(item)
