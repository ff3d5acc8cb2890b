import os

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
