"""What earlier releases stored. Every later release must open it, so never make these archives again.

Each holds one folder of each kind, written by the release's own commands, and the catalog behind them.
The responses and marks are arbitrary: no model answered, and no person judged.
"""

import tarfile
from pathlib import Path

_DATA = Path(__file__).parent / "verify" / "data"
# Both call themselves 0.1.0, so they go by their commits.
ARCHIVES = {"8a0c0c6": _DATA / "made-by-0.1.0.tar.xz", "fe8f31b": _DATA / "made-by-fe8f31b.tar.xz"}


def unpack(release, folder):
    with tarfile.open(ARCHIVES[release]) as archive:
        archive.extractall(folder, filter="data")
    return folder
