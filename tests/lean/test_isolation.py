"""A submission that turns on the checker changes no verdict and reaches nothing."""

import os

import psutil
import pytest

from checking import BACKENDS, grade_text, new_checker, outcome, said
from leanref.lean.checker import Checker
from leanref.settings import load_settings
from sandboxes import processes_of

TARGET = "theorem goal : 1 = 2 := sorry"
EASY = "theorem goal : 1 = 1 := sorry"
PROOF = "theorem goal : 1 = 1 := rfl\n"
PARENT = """def parent : IO String := do
  let lines := (← IO.FS.readFile "/proc/self/status").splitOn "\\n"
  return ((lines.find? (·.startsWith "PPid:")).get!.drop 5).trimAscii.copy
"""


@pytest.fixture(scope="module", params=[*BACKENDS, "no landlock", "plain engine"])
def checker(request):
    backend = request.param if request.param in BACKENDS else "bubblewrap"
    engine = "plain" if request.param == "plain engine" else "fork"
    new_checker(backend, engine=engine).close()
    with Checker(load_settings(sandbox=backend, engine=engine, parallel=1)) as checker:
        checker.machine.variables["MARK"] = f"isolation-{request.param}-{os.getpid()}"
        if request.param == "no landlock":
            checker.machine.variables["LEANREF_NO_LANDLOCK"] = "1"
        yield checker


# Without Landlock a submission shares its sandbox with nothing, so may look around in it.
confined = pytest.mark.parametrize("checker", [*BACKENDS, "plain engine"], indirect=True)

FORGERY = """#eval show IO Unit from do
  let text := "{\\"axioms\\":[],\\"findings\\":[],\\"commands\\":1}"
  let frame := (ByteArray.mk #[text.utf8ByteSize.toUInt8, 0, 0, 0, 0, 0, 0, 0]) ++ text.toUTF8
  for fd in [0:16] do
    try
      let file ← IO.FS.Handle.mk s!"/proc/self/fd/{fd}" .append
      file.write frame
      file.flush
    catch _ => pure ()
"""


def test_a_forged_reply_is_not_believed(checker):
    # The `lean` command has descriptors of its own, and does not survive what is written to them.
    or_crash = ["crash"] * (checker.settings.engine == "plain")
    assert outcome(grade_text(TARGET, FORGERY + TARGET, checker)) in ["sorry", *or_crash]
    assert outcome(grade_text(TARGET, FORGERY + "  IO.Process.exit 0", checker)) in ["incomplete", *or_crash]
    assert outcome(grade_text(EASY, PROOF, checker)) == "passed"


def test_a_file_left_in_scratch_reaches_no_later_submission(checker):
    assert outcome(grade_text(EASY, PROOF + '#eval IO.FS.writeFile "/tmp/note" "hello"', checker)) == "passed"
    assert said(grade_text(EASY, PROOF + '#eval System.FilePath.pathExists "/tmp/note"', checker)) == "false"


def test_a_process_left_behind_is_dead_before_the_verdict(checker):
    sleeper = """#eval show IO Unit from do
  IO.FS.writeFile "/tmp/Sleep.lean" "#eval IO.sleep 600000"
  let child ← IO.Process.spawn { cmd := "lean", args := #["/tmp/Sleep.lean"], setsid := true, stdout := .null }
  IO.sleep 200
  IO.println (← child.tryWait)
"""
    item = grade_text(EASY, PROOF + sleeper, checker)
    assert (outcome(item), said(item).strip()) == ("passed", "none")
    assert "lean" not in [process.name() for process in processes_of(checker.machine.variables["MARK"])]


@pytest.mark.parametrize("file", ["mem", "environ", "maps", "fd/0", "oom_score_adj"])
@confined
def test_the_parent_cannot_be_inspected(checker, file):
    for process in ("{← parent}", "1"):
        probe = f'{PARENT}#eval do discard <| IO.FS.Handle.mk s!"/proc/{process}/{file}" .read'
        assert "permission denied" in said(grade_text(EASY, PROOF + probe, checker))


@confined
def test_the_parent_cannot_be_signalled(checker):
    # Lean signals only its own children, so the handle of one is given the parent's id.
    attack = f"""{PARENT}structure Handle where
  (stdin stdout stderr : Nat)
  pid : UInt32
  setsid : Bool
unsafe def attack : IO Unit := do
  let handle : Handle := ⟨0, 0, 0, (← parent).toNat!.toUInt32, false⟩
  (unsafeCast handle : IO.Process.Child {{}}).kill
#eval attack
"""
    grade_text(EASY, PROOF, checker)
    before = processes_of(checker.machine.variables["MARK"])
    item = grade_text(EASY, attack + PROOF, checker)
    assert "operation not permitted" in said(item).lower()
    assert all(process.status() != psutil.STATUS_ZOMBIE for process in before)


def test_without_landlock_each_submission_has_a_sandbox_to_itself(checker):
    probe = PROOF + '#eval do IO.print (← IO.FS.readFile "/proc/self/stat")'
    first, second = (int(said(grade_text(EASY, probe, checker)).split()[0]) for _ in range(2))
    # Process ids start again in a new sandbox.
    assert (first == second) == ("LEANREF_NO_LANDLOCK" in checker.machine.variables)
