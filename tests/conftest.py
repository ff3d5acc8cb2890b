import os
from pathlib import Path

import pytest
from hypothesis import settings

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


# Workers take whole files in order, so a slow file that started last would leave the other cores idle.
SLOW_FILES = (
    "service/test_compose.py",
    "service/test_queue.py",
    "lean/test_grading.py",
    "service/test_faults.py",
    "service/test_schemathesis.py",
    "service/test_up.py",
    "environment/test_env.py",
    "install/test_wheel.py",
)


def pytest_collection_modifyitems(items):
    place = {Path(__file__).parent / name: index for index, name in enumerate(SLOW_FILES)}
    items.sort(key=lambda item: place.get(item.path, len(place)))
