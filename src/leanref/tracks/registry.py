"""Finds the track of a stored result."""

import pkgutil
from functools import cache
from importlib import import_module

from leanref import tracks
from leanref.errors import InputError, Problem
from leanref.scoring.standing import Standing
from leanref.tracks.track import Fields, Track


@cache
def all_tracks() -> list[Track]:
    folders = (found.name for found in pkgutil.iter_modules(tracks.__path__) if found.ispkg)
    return [import_module(f"{tracks.__name__}.{folder}.track").TRACK for folder in folders]


def track_of(name: str, result: Fields) -> Track:
    if track := next((track for track in all_tracks() if track.recognises(result)), None):
        return track
    raise InputError(Problem("is not the result of grading a run", name))


def standing(name: str, result: Fields) -> Standing:
    try:
        return track_of(name, result).standing(name, result)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(Problem(f"is not a result as leanref writes it ({cause})", name)) from None
