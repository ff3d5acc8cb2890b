import subprocess
import sys

from checking import new_checker
from sandboxes import containers_of

# Dies between creating a container and starting it, which is when the engine would not remove it.
DYING = """
import os
from leanref.lean.checker import Checker
from leanref.sandbox.base import SandboxSpec
from leanref.settings import load_settings
checker = Checker(load_settings(sandbox="docker"))
lean = checker.machine.toolchain()
print(checker.machine.backend(lean)._create(SandboxSpec(lean.root, (), checker.limits())), flush=True)
os._exit(0)
"""


def exists(container):
    return subprocess.run(["docker", "inspect", container], capture_output=True).returncode == 0


def test_a_starting_worker_removes_a_dead_ones_sandboxes_and_no_others():
    with new_checker("docker") as living, new_checker("docker") as starting:
        orphan = subprocess.check_output([sys.executable, "-c", DYING], text=True).strip()
        assert len(orphan) == 64
        starting.machine.remove_orphans()
        assert not exists(orphan)
        assert len(containers_of(living.machine.backend(living.machine.toolchain()))) == 1
