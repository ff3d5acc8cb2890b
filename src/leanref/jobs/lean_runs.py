"""Reads a run of Lean answers on a catalog, for `grade-lean`, and works out its score."""

from collections.abc import Sequence
from typing import Any, Literal

from leanref.catalog.admission import awaiting_review, barred
from leanref.catalog.load import load_catalog
from leanref.catalog.open_problems import open_problems
from leanref.catalog.wording import phrase
from leanref.errors import InputError
from leanref.files.hashing import jsonl, pretty, sha256
from leanref.files.tree import Tree
from leanref.jobs.kind import Outcome
from leanref.jobs.own_project import require_same_files, require_same_meanings
from leanref.jobs.references import is_compared, reference_data, select_cores
from leanref.jobs.unreadable import with_surrogates_marked
from leanref.syntax.responses import readings
from leanref.tracks.lean.inputs import TaskHashes
from leanref.tracks.lean.score import answers_by_item, labels_of, score_run, summary_of
from leanref.tracks.metadata import LeanRun
from leanref.tracks.run import Response, Rules, read_run


class LeanResponse(Response):
    binding_sha256: str
    track: Literal["lean"]
    response: str


class RunSolutions:
    """A run's responses, validated against the catalog, with the reference that each is graded against."""

    def __init__(self, tree: Tree, metadata: bytes, submissions: bytes, *, unreviewed: bool = False) -> None:
        self.catalog = catalog = load_catalog(tree)
        cores = select_cores(catalog, None)
        tasks = {core.id: {"binding_sha256": core.row.get("binding_sha256", "")} for core in cores}
        excused = awaiting_review(catalog) if unreviewed else set()
        refused = {id: why for id, why in barred(catalog).items() if id not in excused}
        rules = Rules(LeanRun, LeanResponse, tasks, refused, catalog.split)
        self.run = read_run(metadata, with_surrogates_marked(submissions), rules)
        self.rows = answers_by_item(self.run.selected, self.run.samples, self.run.responses)
        self._open, self._hashes = open_problems(catalog), TaskHashes(catalog)
        self.references = {
            name: reference_data(catalog, catalog.cores[name], self._open) for name in self.run.selected
        }
        if broken := [core_id for core_id, data in self.references.items() if "failure" in data]:
            raise InputError(f"no reference can be had for {', '.join(broken)}; see `leanref check`")
        require_same_files(catalog, self.run.selected)

    def solutions(self, item_id: str) -> list[str]:
        row = self.rows[item_id]
        task = self.catalog.cores[row["id"]].row["lean_task"]
        return readings(task, row["response"] or "", phrase(self.catalog.wording, "lean.slot"))

    def hashes(self, item_id: str) -> dict[str, Any]:
        row = self.rows[item_id]
        return {
            "core_id": row["id"],
            "attempt": row["attempt"],
            **self._hashes.of(row["id"]),
            "input_sha256": None if row["response"] is None else sha256(row["response"]),
            "compare_with_source": is_compared(self.catalog, self.catalog.cores[row["id"]]),
            **({"open_problem": True} if row["id"] in self._open else {}),
        }

    def files(self) -> dict[str, bytes]:
        return {"responses.jsonl": jsonl(self.run.responses), "run-metadata.json": pretty(self.run.metadata)}

    def head(self, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        """What a run adds to a Lean result."""
        run = self.run
        require_same_meanings(self.catalog, outcomes, {name: row["id"] for name, row in self.rows.items()})
        labels = {name: labels_of(self.catalog.cores[name].row) for name in run.selected}
        score = score_run(labels, self.rows, map(vars, outcomes), run.samples, run.is_subset)
        return {
            "catalog": {
                "name": self.catalog.name,
                "version": self.catalog.version,
                "split": self.catalog.split,
            },
            "run_metadata": run.metadata,
            "submissions_sha256": sha256(jsonl(run.responses)),
            "score": score.as_json(),
            "summary": summary_of(run.metadata, score),
        }
