"""Adds up one run's points: in all, by family and by level. Scores of different runs are never pooled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from types import ModuleType
from typing import Any

from leanref.files.hashing import sha256_lf

# A row has `family`, `level`, `nonempty`, `points` and `max_points`.
Rows = Sequence[Mapping[str, Any]]

POOLING = "Scores of different tracks, or of different retrieval profiles, are never pooled."


def totals(rows: Rows, unit: str = "cores") -> dict[str, int]:
    return {
        f"selected_{unit}": len(rows),
        "selected_families": len({row["family"] for row in rows}),
        "missing_or_empty_count": sum(not row["nonempty"] for row in rows),
        "points": sum(row["points"] for row in rows),
        "max_points": sum(row["max_points"] for row in rows),
    }


def _totals_by(key: str, rows: Rows, unit: str) -> dict[str, dict[str, int]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return {name: totals(groups[name], unit) for name in sorted(groups)}


def breakdown(rows: Rows, unit: str = "cores") -> dict[str, Any]:
    by_family = _totals_by("family", rows, unit)
    rates = [Fraction(family["points"], family["max_points"]) for family in by_family.values()]
    macro = sum(rates, Fraction()) / len(rates)
    return {
        "by_family": by_family,
        "by_level": _totals_by("level", rows, unit),
        "family_macro_rate": {"numerator": macro.numerator, "denominator": macro.denominator},
        "scope": "The selected tasks only. Levels are provisional labels, not measured difficulty.",
    }


def module_source(module: ModuleType) -> str:
    return Path(str(module.__file__)).read_text(encoding="utf-8")


def scorer_identity(rules_version: int, *modules: ModuleType) -> dict[str, Any]:
    """The two fields by which a report names its scorer.

    The version changes only when a grade could. The hash is that of the modules' source, so any edit changes
    it.
    """
    source = "".join(map(module_source, modules))
    return {"scorer_rules_version": rules_version, "scorer_sha256_lf": sha256_lf(source)}
