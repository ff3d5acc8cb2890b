import os

import pytest

from checking import ENGINES, shared_checker


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    """Makes it the engine of the checker that the tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared_checker().settings, "engine", request.param)
        patch.setenv("LEANREF_ENGINE", request.param)
        yield request.param


@pytest.fixture(autouse=True)
def usual_engine(request, monkeypatch):
    """`engine` lasts to the end of its module, so a later test would otherwise run on the slow engine."""
    if "engine" not in request.fixturenames and os.environ.get("LEANREF_ENGINE") == "plain":
        monkeypatch.setattr(shared_checker().settings, "engine", "fork")
        monkeypatch.setenv("LEANREF_ENGINE", "fork")
