import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

from leanref.sandbox.bubblewrap import find_bubblewrap, namespace_problem
from leanref.settings import load_settings
from leanref.store import Store
from leanref.tracks.prose.frozen import load_frozen
from services import running_postgres
from support import NO_LEAN, SAMPLE, missing
from tracks_support import frozen_files, load

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# Tests start hundreds of processes, and each would compile every library again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Tests never use the developer's own service or data; only where programs are kept carries over.
for name in list(os.environ):
    if name.startswith(("LEANREF_", "GITHUB_")) and name not in ("LEANREF_CACHE", "LEANREF_LEAN"):
        del os.environ[name]


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LEANREF_HOME", str(path))
    return path


# These choose a back end as a user's do, so they use Docker where it runs.
WITH_THE_USUAL_SANDBOX = (
    "cli/test_check.py",
    "cli/test_wheel.py",
    "lean/project/test_named.py",
    "lean/test_grading.py",
    "service/test_compose.py",
    "workers/test_faults.py",
    "workers/test_queue.py",
)


@pytest.fixture(scope="session")
def has_bubblewrap():
    program = find_bubblewrap(load_settings())
    return program is not None and namespace_problem(program) is None


@pytest.fixture(scope="module", autouse=True)
def cheap_sandbox(request, has_bubblewrap):
    """Each command and each call of Lake starts a sandbox, which takes Docker a second longer."""
    with pytest.MonkeyPatch.context() as patch:
        if has_bubblewrap and not request.path.as_posix().endswith(WITH_THE_USUAL_SANDBOX):
            patch.setenv("LEANREF_SANDBOX", "bubblewrap")
        yield


@pytest.fixture(scope="session")
def sample():
    return load()


@pytest.fixture
def folder(tmp_path):
    """A copy of the sample to edit."""
    return shutil.copytree(SAMPLE, tmp_path / "mon catalogue é", ignore=shutil.ignore_patterns(".lake"))


@pytest.fixture(scope="session")
def run(sample):
    return load_frozen(frozen_files(sample))


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def store(database_url):
    with Store(load_settings(database_url=database_url)) as opened:
        yield opened


@pytest.fixture
def small_disk():
    """A file system of 24 MiB that any user may write to."""
    if os.getuid() != 0:
        missing("root, to mount a small file system")
    folder = subprocess.check_output(["mktemp", "-d"], text=True).strip()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m,mode=755", "tmpfs", folder]).returncode:
        os.rmdir(folder)  # noqa: PTH106
        missing("the right to mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
    os.rmdir(folder)  # noqa: PTH106


# Workers take whole files in order, so a slow file that started last would leave the other cores idle.
SLOW_FILES = (
    "lean/test_grading.py",
    "service/test_compose.py",
    "lean/project/test_lake.py",
    "lean/test_plain_files.py",
    "workers/test_queue.py",
    "lean/project/test_official.py",
    "lean/test_incremental.py",
    "workers/test_faults.py",
    "service/test_schemathesis.py",
    "service/test_up.py",
    "lean/project/test_env.py",
    "lean/project/test_named.py",
    "cli/test_wheel.py",
    "lean/test_blame.py",
    "lean/kernels/test_kernels.py",
    "lean/test_holes.py",
    "lean/test_policy.py",
)


# The engines share their judge. They differ in how they find what these words make a text declare.
ENGINES_DIFFER = re.compile(
    r"example|module|prelude|private|unsafe|partial|#exit|#guard_msgs|skipKernelTC|IO\."
)
# What these test is the same code under both engines.
SAME_ON_BOTH_ENGINES = (
    "test_a_file_has_one_hash_however_it_is_saved",
    "test_a_permitted_axiom_has_to_be_the_targets_own",
    "test_a_mismatch_shows_both_sides",
    "test_messages_name_the_real_files_and_include_what_lean_was_asked",
    "test_a_proof_is_replayed_from_nothing",
    "test_objects_stay_whole_across_threads_and_past_the_allocators_region",
    "test_scratch_fills_up",
    "test_scratch_that_cannot_be_emptied_costs_the_sandbox",
    "test_cancelling_ends_the_check",
    "test_a_lost_sandbox_is_replaced",
    "test_time_spent_waiting_for_a_processor_is_free",
    "test_deep_recursion_ends_only_its_own_check",
    "test_snippets_need_no_target_and_may_declare_nothing",
    "test_an_allowed_module_of_the_solvers_is_replayed",
)


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="Also run what CI has no time for.")
    parser.addoption("--quick", action="store_true", help="Skip what needs Lean, PostgreSQL or a service.")


def pytest_configure(config):
    if config.getoption("quick"):
        os.environ["LEANREF_LEAN"] = NO_LEAN


def is_thorough(item):
    """The plain engine takes seconds for a case, so CI has time only for those on which it could differ."""
    if item.get_closest_marker("thorough"):
        return True
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if parameters.get("engine") != "plain" and parameters.get("shared") != ("bubblewrap", "plain"):
        return False
    if case := parameters.get("case"):
        return not any(ENGINES_DIFFER.search(file.read_text()) for file in case.glob("*.lean"))
    return item.originalname in SAME_ON_BOTH_ENGINES


def pytest_collection_modifyitems(config, items):
    place = {Path(__file__).parent / name: index for index, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: place.get(item.path, len(place)))
    if not config.getoption("thorough"):
        config.hook.pytest_deselected(items=list(filter(is_thorough, items)))
        items[:] = [item for item in items if not is_thorough(item)]
