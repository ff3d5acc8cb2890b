"""A request reaches the service as the command made it."""

import json

import pytest

from leanref.files.reading import read_json
from leanref.jobs.bodies import body_bytes, read_body
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.lean.policy import Policy
from tracks_support import refusal

PAIR = {"kind": "grade-lean", "target": "", "solution": ""}


def test_its_kernels_and_the_lists_of_its_policy_are_read_back():
    policy = Policy(allowed_imports=["A.B"], permitted_axioms=["a"], accepted_answers=["0" * 32])
    request = GradeLean(**PAIR, kernels=["nanoda"], policy=policy)
    assert read_body(read_json(body_bytes(request), "body"))[0] == request


@pytest.mark.parametrize("kernels", ["nanoda", [1], ["a"] * 9])
def test_what_is_no_short_list_of_names_is_refused(kernels):
    assert "kernels" in refusal(
        read_body, read_json(json.dumps(PAIR | {"kernels": kernels}).encode(), "body")
    )
