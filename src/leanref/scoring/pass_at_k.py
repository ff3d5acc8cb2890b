"""The unbiased estimator of pass@k, from Chen et al., "Evaluating Large Language Models Trained on Code"."""

from functools import lru_cache
from math import comb


@lru_cache(maxsize=65_536)
def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The chance that k of a problem's samples, drawn without replacement, hold a pass.

    A problem with no samples is unsolved. Any other needs at least k.
    """
    if not samples:
        return 0.0
    draws = comb(samples, k)
    return (draws - comb(samples - passed, k)) / draws
