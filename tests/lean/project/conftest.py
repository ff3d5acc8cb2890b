from functools import partial
from http.server import BaseHTTPRequestHandler

import pytest

from checking import BACKENDS, shared_checker
from lake_projects import listening, project_with_dependency
from leanref.lean.project.environments import environments_folder
from leanref.sandbox.docker import remove_volume
from leanref.settings import load_settings


@pytest.fixture(scope="session")
def prepared():
    """In the usual cache, before any test has one of its own."""
    return [shared_checker(), *map(shared_checker, BACKENDS)]


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch, prepared):
    """A cache with no environments and no elan, which shares the programs that are slow to make."""
    usual, own = load_settings().cache, tmp_path_factory.mktemp("cache")
    for name in ("programs", "drivers"):
        (own / name).symlink_to(usual / name)
    monkeypatch.setenv("LEANREF_CACHE", str(own))
    monkeypatch.setenv("ELAN_HOME", str(own / "users-elan"))
    # A proxy that refuses everything, in case elan is asked for a real release.
    with listening(BaseHTTPRequestHandler) as port:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{port}")
        yield own
    for folder in environments_folder(load_settings()).glob("[0-9a-f]" * 64):
        remove_volume(folder.name, 0)


@pytest.fixture
def make_project(tmp_path):
    return partial(project_with_dependency, tmp_path)


@pytest.fixture(params=BACKENDS)
def sandbox(request):
    return {"LEANREF_SANDBOX": request.param}
