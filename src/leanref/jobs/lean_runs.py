"""A run of Lean answers on a catalog: its items, and its score."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from leanref.catalog.admission import barred
from leanref.catalog.load import load_catalog
from leanref.catalog.wording import phrase
from leanref.errors import InputError
from leanref.files.hashing import jsonl, pretty, sha256
from leanref.files.tree import Tree
from leanref.jobs.kind import Outcome
from leanref.jobs.references import reference_data, select_cores
from leanref.jobs.unreadable import with_surrogates_marked
from leanref.scoring.totals import POOLING, breakdown, totals
from leanref.syntax.responses import readings
from leanref.tracks.metadata import LeanRun
from leanref.tracks.run import Response, Rules, read_run


class LeanResponse(Response):
    binding_sha256: str
    track: Literal["lean"]
    response: str


class Answers:
    def __init__(self, tree: Tree, metadata: bytes, submissions: bytes) -> None:
        self.catalog = catalog = load_catalog(tree)
        cores = select_cores(catalog, None)
        tasks = {core.id: {"binding_sha256": core.row.get("binding_sha256", "")} for core in cores}
        rules = Rules(LeanRun, LeanResponse, tasks, barred(catalog), catalog.split)
        self.run = read_run(metadata, with_surrogates_marked(submissions), rules)
        self.rows = {self._item_id(row["id"], row["attempt"]): row for row in self.run.responses}
        # A task with no answer is an item too, so that it shows and counts.
        for core_id in set(self.run.selected).difference(row["id"] for row in self.run.responses):
            self.rows[self._item_id(core_id, 1)] = {"id": core_id, "attempt": 1, "response": None}
        self.references = {
            core_id: reference_data(catalog, catalog.cores[core_id]) for core_id in self.run.selected
        }
        if broken := [core_id for core_id, data in self.references.items() if "failure" in data]:
            raise InputError(f"no reference can be had for {', '.join(broken)}; see `leanref check`")

    def _item_id(self, core_id: str, attempt: int) -> str:
        return core_id if self.run.samples == 1 else f"{core_id}#{attempt}"

    def solutions(self, item_id: str) -> list[str]:
        row = self.rows[item_id]
        task = self.catalog.cores[row["id"]].row["lean_task"]
        return readings(task, row["response"] or "", phrase(self.catalog.wording, "lean.slot"))

    def hashes(self, item_id: str) -> dict[str, Any]:
        row = self.rows[item_id]
        return {
            "core_id": row["id"],
            "attempt": row["attempt"],
            "binding_sha256": self.catalog.cores[row["id"]].row["binding_sha256"],
            "input_sha256": None if row["response"] is None else sha256(row["response"]),
            "compare_with_source": self.references[row["id"]]["source"]["compare"],
        }

    def files(self) -> dict[str, bytes]:
        return {"responses.jsonl": jsonl(self.run.responses), "run-metadata.json": pretty(self.run.metadata)}

    def _results(self, outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
        attempts = defaultdict(list)
        for outcome in outcomes:
            row = self.rows[outcome.id]
            attempts[row["id"]].append(
                (row["response"], "disproved" if outcome.reason == "disproof" else outcome.verdict)
            )
        results = []
        for core_id in self.run.selected:
            core, tried = self.catalog.cores[core_id].row, attempts[core_id]
            passed = sum(verdict == "passed" for _, verdict in tried)
            results.append(
                {
                    "id": core_id,
                    "family": core["family"],
                    "level": core["track_levels"]["lean"],
                    "attempts": sum(response is not None for response, _ in tried),
                    "nonempty": any((response or "").strip() for response, _ in tried),
                    "passed_attempts": passed,
                    "points": int(passed > 0),
                    "max_points": 1,
                }
            )
        return results

    def head(self, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        """What a run adds to a Lean result."""
        run, results = self.run, self._results(outcomes)
        metric = "first-attempt" if run.samples == 1 else f"pass@{run.samples}"
        notes = [
            POOLING,
            "Missing answers, and answers that hit a limit, count as wrong.",
            "The run's metadata is the submitter's word: how the answers were produced was not checked.",
        ]
        if run.is_subset:
            notes.insert(0, "A subset of the catalog's Lean tasks: not a score on the whole catalog.")
        if unjudged := sum(outcome.verdict == "error" for outcome in outcomes):
            notes.insert(0, f"{unjudged} answers got no verdict, so the score is only a lower bound.")
        score = {"metric": metric, "is_subset": run.is_subset, **totals(results)}
        named = {key: run.metadata[key] for key in ("run_id", "model", "track", "retrieval_profile")}
        return {
            "catalog": {
                "name": self.catalog.name,
                "version": self.catalog.version,
                "split": self.catalog.split,
            },
            "run_metadata": run.metadata,
            "submissions_sha256": sha256(jsonl(run.responses)),
            "score": {**score, "breakdown": breakdown(results), "results": results, "limits": notes},
            "summary": named | {key: score[key] for key in ("metric", "is_subset", "points", "max_points")},
        }
