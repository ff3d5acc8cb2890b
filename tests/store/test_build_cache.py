"""The bound on the cache folder."""

import os

from leanref.files.hashing import sha256
from leanref.lean.project.builds import Builds


def test_the_builds_used_longest_ago_go_first_and_none_in_use(tmp_path):
    builds, keys = Builds(tmp_path, limit_mb=1), [sha256(str(n)) for n in range(8)]

    def put(key):
        builds.put(key, {"olean": os.urandom(300_000)})

    def kept():
        return [n for n, key in enumerate(keys) if (tmp_path / key).exists()]

    for n, key in enumerate(keys[:3]):
        put(key)
        os.utime(tmp_path / key, (n, n))
    builds.get(keys[0])
    put(keys[3])
    assert kept() == [0, 2, 3]
    for key in keys[4:]:
        put(key)
    assert kept() == [0, 3, 4, 5, 6, 7]
