"""A reward for reinforcement learning: 1 for a proof that passes, 0 for one that does not.

    trainer = GRPOTrainer(model, reward_funcs=LeanReward(environment="mathlib"), train_dataset=problems)

Each problem is read from the dataset's own columns, as `leanref eval` reads them.
"""

import threading
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from leanref.client import Client
from leanref.errors import InputError
from leanref.files.reading import describe
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.settings import load_settings
from leanref.tracks.dataset.columns import STATEMENT
from leanref.tracks.dataset.completions import completion_text
from leanref.tracks.dataset.problems import Layout, target_in
from leanref.tracks.dataset.rulings import read_rulings
from leanref.tracks.dataset.tables import Row
from leanref.wire import Options
from leanref.workflows.evaluation.graders import Grader, LocalGrader, RemoteGrader

__all__ = ["LeanReward"]

_STATEMENT = replace(STATEMENT, option="statement_column")
_STARTING = threading.Lock()


class LeanReward:
    """A function in the shape that TRL's `GRPOTrainer` calls. Threads may share one, and it pickles."""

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
    ) -> None:
        """`server` and `token` default to LEANREF_SERVER and LEANREF_TOKEN. With no server, Lean runs here.

        `rulings` is a file of a person's rulings on unconfirmed answers.
        `header` replaces every problem's. `no_verdict` is the reward if the problem or leanref is at fault.
        """
        self.__name__ = "leanref"
        self._server, self._token, self._no_verdict = server, token, no_verdict
        self._header, self._statement_column = header, statement_column
        whole_policy = {**(policy or {}), **read_rulings([Path(rulings)] if rulings else [])}
        given = {"environment": environment, "timeout": timeout, "policy": whole_policy or None}
        self._fields = {name: value for name, value in given.items() if value is not None}
        self._grader: Grader | None = None
        try:
            GradeLean.model_validate({"pairs": [], **self._fields})
        except ValidationError as error:
            raise InputError("; ".join(map(describe, error.errors()))) from None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_grader": None}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the warm sandboxes or the connection. A later call starts them again."""
        with _STARTING:
            grader, self._grader = self._grader, None
        if grader:
            grader.close()

    def _started(self) -> Grader:
        with _STARTING:
            if self._grader is None:
                settings = load_settings(server=self._server, token=self._token)
                if settings.server:
                    client = Client(
                        settings.server, settings.token.get_secret_value() if settings.token else None
                    )
                    self._grader = RemoteGrader(
                        self._fields, Options(labels={"via": "reward"}), settings, client
                    )
                else:
                    self._grader = LocalGrader(self._fields, Options(), settings)
                weakref.finalize(self, self._grader.close)
            return self._grader

    def grade(self, completions: Sequence[Any], **columns: Any) -> list[dict[str, Any]]:
        """Each completion's item, with its `verdict`, `reason` and `diagnostics`, for your own reward."""
        lists = {name: values for name, values in columns.items() if isinstance(values, list | tuple)}
        pairs, ids, order = [], dict[tuple[Any, str], str](), []
        for place, completion in enumerate(completions):
            values = {
                name: column[place] for name, column in lists.items() if len(column) == len(completions)
            }
            row = Row(values, "the reward's arguments", place + 1)
            target = target_in(
                row, _STATEMENT.require(row, self._statement_column), Layout(header=self._header)
            )
            if (text := completion_text(completion)) is None:
                raise row.error("a completion should be text, or a list of chat messages")
            if (target, text) not in ids:
                ids[target, text] = f"{len(ids):09}"
                pairs.append(target.pair(ids[target, text], text))
            order.append(ids[target, text])
        items: dict[str, dict[str, Any]] = {}
        self._started().grade(pairs, lambda item: items.update({item["id"]: item}))
        return [items[name] for name in order]

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        items = self.grade(completions, **columns)
        if items and callable(log := columns.get("log_metric")):
            log("leanref/no_verdict", sum(item["verdict"] == "error" for item in items) / len(items))
        return [
            self._no_verdict if item["verdict"] == "error" else float(item["verdict"] == "passed")
            for item in items
        ]
