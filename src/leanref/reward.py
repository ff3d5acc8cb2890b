"""A reward for reinforcement learning: 1 for a proof that passes, 0 for one that does not.

    trainer = GRPOTrainer(model, reward_funcs=LeanReward(environment="mathlib"), train_dataset=problems)

Each problem is read from the dataset's own columns, as `leanref eval` reads them.
"""

import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from leanref.errors import InputError
from leanref.files.reading import describe
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.settings import load_settings
from leanref.tracks.dataset.columns import STATEMENT
from leanref.tracks.dataset.completions import completion_text
from leanref.tracks.dataset.failures import explained
from leanref.tracks.dataset.problems import DatasetLayout, target_in
from leanref.tracks.dataset.rulings import read_rulings
from leanref.tracks.dataset.tables import Row
from leanref.wire import Options
from leanref.workflows.evaluation.graders import Grader, LocalGrader, RemoteGrader
from leanref.workflows.running import connect

__all__ = ["LeanReward"]

_STATEMENT = replace(STATEMENT, option="statement_column")


class _Graders:
    """The grader of each reward in this process.

    Trainers fork their workers, and a grader works only in the process that started it. So a forked child
    forgets its parent's graders, and starts its own.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        # For each reward, its grader and the finalizer that closes the grader.
        self.started = weakref.WeakKeyDictionary[
            "LeanReward", tuple[Grader, "weakref.finalize[[], LeanReward]"]
        ]()
        # The graders of a parent process. They are kept alive, because collecting them would end the parent's
        # sandboxes.
        self._inherited: list[Grader] = []
        os.register_at_fork(before=self._before_fork, after_in_child=self._after_fork)

    def _before_fork(self) -> None:
        for grader, _ in list(self.started.values()):
            grader.before_fork()

    def _after_fork(self) -> None:
        self.lock = threading.Lock()
        for grader, closing in self.started.values():
            closing.detach()
            self._inherited.append(grader)
        self.started.clear()


_GRADERS = _Graders()


class LeanReward:
    """A reward function that grades Lean proofs, in the shape that TRL's `GRPOTrainer` calls.

    Each problem is read from the dataset's own columns, as `leanref eval` reads them, so a dataset with
    `header` and `formal_statement` needs no conversion. Threads may share a reward. It can be pickled, and
    used in a forked process, which starts its own sandboxes or connection.
    """

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        environment: str | None = None,
        timeout: float | None = None,
        policy: Mapping[str, Any] | None = None,
        rulings: str | Path | None = None,
        header: str | None = None,
        statement_column: str | None = None,
        no_verdict: float | None = None,
        stop_at_first_error: bool = True,
    ) -> None:
        """Checks the arguments, and raises `leanref.InputError` if one is wrong. Nothing starts yet.

        - `server`, `token`: the service that grades; by default LEANREF_SERVER and LEANREF_TOKEN. With no
          server, Lean runs on this machine and stays warm until `close`.
        - `environment`: the name of the Lean environment to grade in, such as one with Mathlib.
        - `timeout`: the seconds that one completion may take.
        - `policy`: what a proof may import and rest on, as in a `grade-lean` job.
        - `rulings`: a file of a person's rulings on unconfirmed answers.
        - `header`: Lean text to use in place of every problem's header.
        - `statement_column`: the column that holds the statement, if its name is not a usual one.
        - `no_verdict`: the reward when the statement does not compile, or leanref is at fault.
        - `stop_at_first_error`: whether Lean leaves a completion at its first error, which is faster. Turn it
          off if `grade` is to give every error. The same completions pass either way.
        """
        self.__name__ = "leanref"
        self._server, self._token, self._no_verdict = server, token, no_verdict
        self._header, self._statement_column = header, statement_column
        whole_policy = {**(policy or {}), **read_rulings([Path(rulings)] if rulings else [])}
        given = {"environment": environment, "timeout": timeout, "policy": whole_policy or None}
        self._fields = {name: value for name, value in given.items() if value is not None}
        self._fields["stop_at_first_error"] = stop_at_first_error
        try:
            GradeLean.model_validate({"pairs": [], **self._fields})
        except ValidationError as error:
            raise InputError("; ".join(map(describe, error.errors()))) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the warm sandboxes, or the connection to the service. Grading again starts them again."""
        with _GRADERS.lock:
            started = _GRADERS.started.pop(self, None)
        if started:
            started[1]()

    def _new_grader(self) -> Grader:
        settings = load_settings(server=self._server, token=self._token)
        if not settings.server:
            return LocalGrader(self._fields, Options(), settings)
        return RemoteGrader(self._fields, Options(labels={"via": "reward"}), settings, connect(settings))

    def _running_grader(self) -> Grader:
        with _GRADERS.lock:
            if self not in _GRADERS.started:
                grader = self._new_grader()
                _GRADERS.started[self] = grader, weakref.finalize(self, grader.close)
            return _GRADERS.started[self][0]

    def grade(self, completions: Sequence[Any], **columns: Any) -> list[dict[str, Any]]:
        """Grades completions and returns an item for each, in order, to use for feedback or your own reward.

        A completion is text, or a list of chat messages. `columns` are the dataset's columns, each a list
        with one value for each completion. Equal completions of one problem are graded once.

        An item has `verdict`, `reason` and `diagnostics`, and the `text`, `errors` and `failure` that say why
        it failed. Line numbers refer to `text`.
        """
        lists = {name: values for name, values in columns.items() if isinstance(values, list | tuple)}
        pairs, ids, order = [], dict[tuple[Any, str], str](), []
        for place, completion in enumerate(completions):
            values = {
                name: column[place] for name, column in lists.items() if len(column) == len(completions)
            }
            row = Row(values, "the reward's arguments", place + 1)
            target = target_in(
                row, _STATEMENT.require(row, self._statement_column), DatasetLayout(header=self._header)
            )
            if (text := completion_text(completion)) is None:
                raise row.error("a completion should be text, or a list of chat messages")
            if (target, text) not in ids:
                ids[target, text] = f"{len(ids):09}"
                pairs.append(target.pair(ids[target, text], text))
            order.append(ids[target, text])
        items: dict[str, dict[str, Any]] = {}
        self._running_grader().grade(pairs, lambda item: items.update({item["id"]: item}))
        items = {pair["id"]: explained(items[pair["id"]], pair) for pair in pairs}
        return [items[name] for name in order]

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        """Returns the reward of each completion, in order. The arguments are the same as those of `grade`.

        The reward is 1.0 for `passed`, 0.0 for `failed` or `limit`, and `no_verdict` for `error`. If the
        trainer passes `log_metric`, the share of errors is logged as `leanref/no_verdict`. A service that
        stays unreachable raises `leanref.Fault`.
        """
        items = self.grade(completions, **columns)
        if items and callable(log := columns.get("log_metric")):
            log("leanref/no_verdict", sum(item["verdict"] == "error" for item in items) / len(items))
        return [
            self._no_verdict if item["verdict"] == "error" else float(item["verdict"] == "passed")
            for item in items
        ]
