"""What newer engines answer, which the one that the tests run on does not."""

import pytest

from leanref.sandbox.docker_files import build_error


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"errorDetail": {"message": "no space"}}, "no space"),
        ({"error": "no space"}, "no space"),
        ({"stream": "Step 1/4"}, None),
    ],
)
def test_a_failed_build_is_noticed_in_either_form(event, cause):
    assert build_error(event) == cause
