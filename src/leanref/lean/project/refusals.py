"""Failures that are remembered for a while, so that each item does not repeat the slow work that failed."""

import copy
import time
from collections.abc import Hashable


class Refusals:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._known: dict[Hashable, tuple[float, Exception]] = {}

    def add(self, key: Hashable, error: Exception) -> None:
        self._known[key] = (time.monotonic() + self._seconds, copy.copy(error))

    def raise_again(self, key: Hashable) -> None:
        if (known := self._known.get(key)) and time.monotonic() < known[0]:
            raise copy.copy(known[1])  # An exception's traceback grows each time that it is raised.
