"""What newer and rootless engines answer, which the one that the tests run on does not."""

import pytest

from leanref.errors import Fault
from leanref.sandbox.docker import require_limits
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


ROOTLESS = {
    "MemoryLimit": True,
    "PidsLimit": True,
    "CpuCfsQuota": False,
    "CgroupDriver": "systemd",
    "CgroupVersion": "2",
    "SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless", "name=cgroupns"],
}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, "no cpu controller.*Delegate=cpu memory pids"),
        ({"CgroupDriver": "none", "CgroupVersion": "1", "PidsLimit": False}, "no pids or cpu.*cgroup v2"),
        ({"SecurityOptions": None}, "no cpu controller.*kernel"),
    ],
)
def test_an_engine_that_would_drop_a_limit_is_refused_with_the_cure(changes, message):
    with pytest.raises(Fault, match=message):
        require_limits(ROOTLESS | changes)
