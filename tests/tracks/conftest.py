import shutil

import pytest

from leanref.prose.frozen import load_frozen
from support import SAMPLE
from tracks_support import frozen_files, load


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
