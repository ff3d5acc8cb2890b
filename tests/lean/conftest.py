import pytest

from checking import ENGINES, shared_checker


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    """Makes it the engine of the checker that the tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared_checker().settings, "engine", request.param)
        patch.setenv("LEANREF_ENGINE", request.param)
        yield request.param
