"""Chooses the values of k for which a run's samples can give a pass@k."""

from collections.abc import Sequence

from leanref.errors import InputError
from leanref.tracks.dataset.problems import DatasetProblem


def choose_ks(
    asked: Sequence[int], problems: Sequence[DatasetProblem], counts: Sequence[int], *, first_success: bool
) -> list[int]:
    """The ks to report. By default they are 1 and the fewest samples that any answered problem has."""
    sizes = set(counts) - {0}
    if not sizes:
        raise InputError("no sample is for any of the chosen problems")
    fewest = min(sizes)
    if too_high := [k for k in asked if k > fewest]:
        short = [place for place, count in enumerate(counts) if 0 < count < too_high[0]]
        named = ", ".join(f"{problems[place].name} has {counts[place]}" for place in short[:3])
        more = f", and {len(short) - 3:,} more have too few" if len(short) > 3 else ""
        raise InputError(
            f"pass@{too_high[0]} needs {too_high[0]} samples of each problem, but {named}{more}; "
            f"the highest k for these samples is {fewest}"
        )
    if not first_success:
        return sorted(set(asked or (1, fewest)))
    allowed = [fewest] if len(sizes) == 1 else []
    if refused := [k for k in asked if k not in allowed]:
        given = (
            f"only pass@{fewest}"
            if allowed
            else "only the number solved, as the problems' samples differ in number"
        )
        raise InputError(f"pass@{refused[0]} needs every sample graded; --first-success gives {given}")
    return allowed
