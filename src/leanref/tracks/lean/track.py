"""The `Track` for Lean proofs: a run on a catalog, or solutions to given targets."""

import json
from collections import Counter

from leanref.errors import InputError, Problem
from leanref.lean.verdict import NO_ANSWER, UNCONFIRMED
from leanref.results.lean import LeanResult, errors_of, first_error
from leanref.results.stored import RESULT
from leanref.results.subject import ResultToVerify
from leanref.scoring.counts import Count
from leanref.scoring.standing import Standing
from leanref.tracks.dataset.failures import failure_of
from leanref.tracks.lean.verify_result import check_result
from leanref.tracks.lean.verify_run import check_run
from leanref.tracks.prose.packet import RESPONSES
from leanref.tracks.track import (
    Fields,
    Files,
    Overview,
    ShownAnswer,
    TaskAnswers,
    Track,
    origin_in,
    run_policy,
)

UNANSWERED = "unanswered"
_LONGEST = 20_000
_LONGEST_ERROR = 4000
_MOST_ERRORS = 10


def shown_as(item: Fields) -> str:
    """The verdict to show for an item, or "unanswered".

    The message has to be read, since an answer that lacks the target's theorem has the same reason as none.
    """
    is_missing = item["reason"] == "missing-target" and first_error(item) == NO_ANSWER
    return UNANSWERED if is_missing else str(item["verdict"])


def as_answer(item: Fields, text: str | None) -> ShownAnswer:
    if shown_as(item) == UNANSWERED:
        return ShownAnswer(UNANSWERED, "unanswered")
    text, errors = text or "", [found["message"][:_LONGEST_ERROR] for found in errors_of(item)]
    cut = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}\n… (the job’s files have the rest)"
    notes = [] if item["verdict"] == "passed" else list(filter(None, errors))[:_MOST_ERRORS]
    return ShownAnswer(item["verdict"], item["verdict"], cut, item["reason"], notes)


class LeanTrack(Track):
    main_file = RESULT

    def recognises(self, result: Fields) -> bool:
        return result.get("kind") == "grade-lean" and "dataset" not in result

    def standing(self, name: str, result: Fields) -> Standing:
        read = LeanResult.model_validate(result)
        conditions = read.conditions(result["execution"]).as_json()
        conditions["policy"] |= run_policy(read.run_metadata)
        # An attempt that the metadata declares but the run did not send counts as wrong.
        k = read.run_metadata.get("samples") or 1
        if read.score:
            rows = read.score.results
            tasks = {item.core_id: item.binding_sha256 or "" for item in read.items}
            doubted = Counter(item.core_id for item in read.items if item.reason == UNCONFIRMED)
            samples = {row.id: Count(k, row.passed_attempts, unconfirmed=doubted[row.id]) for row in rows}
            groups = {row.id: {"family": [row.family], "level": [row.level]} for row in rows}
        elif all(item.target_sha256 for item in read.items):
            tasks = {item.id: item.target_sha256 or "" for item in read.items}
            samples, groups = {item["id"]: Count.of([item]) for item in result["items"]}, {}
        else:
            raise InputError(Problem("has snippets without targets, so it is no run on fixed tasks", name))
        first = "passed" if not read.score else "first-attempt" if k == 1 else "pass@1"
        return Standing(
            name,
            "lean",
            tasks,
            conditions,
            samples=samples,
            ks=[k],
            name_of_first=first,
            groups=groups,
            meanings={item.core_id: item.meaning_sha256 for item in read.items if item.meaning_sha256},
            no_verdict=read.summary["error"],
        )

    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        rows = map(json.loads, files[RESPONSES].splitlines())
        texts = {row["attempt"]: row["response"] for row in rows if row["id"] == task}
        items = {item["attempt"]: item for item in result["items"] if item["core_id"] == task}
        return TaskAnswers([as_answer(items[attempt], texts.get(attempt)) for attempt in sorted(items)])

    def overview(self, result: Fields, files: Files) -> Overview:
        rows = map(json.loads, files[RESPONSES].splitlines())
        texts = {(row["id"], row["attempt"]): row["response"] for row in rows}
        failures = (
            (item["core_id"], failure_of(item, texts.get((item["core_id"], item["attempt"]), "")))
            for item in result["items"]
        )
        return Overview.of(failures, regraded_from=origin_in(result["run_metadata"]))

    def verify(self, subject: ResultToVerify) -> None:
        """Also verifies the results of check, lint and audit jobs, since they have the same format."""
        for check in (check_result, check_run):
            with subject.reading():
                check(subject)


TRACK = LeanTrack()
