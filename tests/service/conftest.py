import os
import subprocess

import pytest

import support
from leanref.settings import load_settings
from leanref.store import Store
from services import running_postgres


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
        support.missing("root, to mount a small file system")
    folder = subprocess.check_output(["mktemp", "-d"], text=True).strip()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m,mode=755", "tmpfs", folder]).returncode:
        os.rmdir(folder)  # noqa: PTH106
        support.missing("the right to mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
    os.rmdir(folder)  # noqa: PTH106
