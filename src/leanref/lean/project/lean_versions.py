"""How the `lean` command differs between versions, and the release that brought each difference.

Lake's differences are in `lake_versions.py`. Those of Lean's library have to be written in Lean, and are in
the driver's two `Versions.lean` files.
"""

import re
from collections.abc import Iterator

# `-Dweak.NAME=VALUE` sets an option if it exists, and is otherwise ignored.
WEAK_OPTIONS = (4, 11)

# 4.27 puts the word in single quotes, and 4.33 in backticks.
SORRY_WARNING = re.compile(r"declaration uses .sorry")
EXIT_WARNING = "using 'exit' to interrupt Lean"

# A message holds only a few JSON objects, and quotes inside its texts are escaped.
_MOST_OBJECTS = 16


def message_starts(row: str) -> Iterator[int]:
    """The places at which a message may start in a line that `lean --json` printed.

    The message ends the line, but the text's own output may come before it. Its first key is no guide:
    that is `severity` up to 4.23, and `caption` since 4.24.
    """
    start = len(row)
    for _ in range(_MOST_OBJECTS):
        if (start := row.rfind('{"', 0, start)) < 0:
            return
        yield start
