"""The page of file formats, from the models that read and write the files."""

from collections.abc import Iterator

from leanref.catalog import schema
from leanref.lint.findings import Finding
from leanref.results.episodes import EpisodeReport, Step
from leanref.results.evaluation import Evaluation
from leanref.results.lean import LeanResult, ResultItem
from leanref.results.reports import GraphReport, JudgmentReport
from leanref.tracks.dataset import columns
from leanref.tracks.graph import specs
from leanref.tracks.judgment import record
from leanref.tracks.metadata import LeanRun
from reference.markdown import fields, table, written_fields


def _column(role: columns.ColumnRole) -> tuple[str, str, str]:
    groups = (", ".join(f"`{name}`" for name in group.split()) for group in role.spellings)
    return role.what.capitalize(), "; ".join(groups), f"`{role.option}`" if role.option else "none"


def _columns() -> Iterator[str]:
    heads = ["Column", "Usual names", "Flag"]
    yield "## Columns of problems and samples"
    yield (
        "Case, spaces and underscores in a name do not matter. Names before a semicolon are preferred to "
        "those after it, and two columns that are equally likely are refused. A table of problems has:"
    )
    roles = (columns.STATEMENT, columns.NAME, columns.HEADER, columns.IMPORTS, columns.SPLIT)
    yield table(heads, map(_column, (*roles, columns.ANSWER, columns.ANSWERED)))
    yield from ("A table of samples has:", table(heads, map(_column, (columns.PROBLEM, columns.COMPLETION))))


def blocks() -> Iterator[str]:
    yield from ("# Fields of files", "[The glossary](../reference/glossary.md) explains the terms used here.")
    yield from _columns()
    yield from ("## cores.json", fields(schema.CoresFile), "Each core has:", fields(schema.Formal))
    yield from (
        "Unless the catalog is `lean_only`, a core also has these prose fields:",
        fields(schema.Prose),
    )
    yield from ("## leanref.toml", fields(schema.ConfigFile), "## curriculum.json")
    yield "A catalog may have this file, which then lists the domains, levels and skills that are allowed."
    yield from (fields(schema.Curriculum), "## Run metadata")
    yield (
        "An export has an example for each track, whose `REPLACE_WITH` values have to be replaced. Other "
        "keys are kept. Graph and judgment runs need no `retrieval_profile` or `decoding`."
    )
    yield from (fields(LeanRun), "## Graph tasks", "`graph_tasks.json` has:", fields(specs.ScannedSpec))
    yield from ("Each of its tasks has:", fields(specs.ScannedTask))
    yield from ("`compiled_graph_slices.json` has:", fields(specs.Slices), "The file of each slice has:")
    yield from (fields(specs.CompiledSpec), "Each of its tasks has:", fields(specs.CompiledTask))
    yield from ("## A judgment record", "`record.json` has:", fields(record.About))
    yield from ("Each of a capture's `candidates` has:", fields(record.Candidate))
    yield from ("Each line of `support.jsonl` has:", fields(record.Label))
    yield from ("## result.json", written_fields(LeanResult), "Each item has these fields, where they apply:")
    yield from (written_fields(ResultItem), "A finding of lint or audit has:", written_fields(Finding))
    yield from ("## evaluation.json", written_fields(Evaluation))
    yield from ("## episodes.json", written_fields(EpisodeReport))
    yield from ("Each line of `steps.jsonl` has:", written_fields(Step))
    yield from ("## graph-score.json", written_fields(GraphReport))
    yield from ("## judgment-score.json", written_fields(JudgmentReport))
