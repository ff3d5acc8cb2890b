"""The journal from which an evaluation resumes."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from leanref.errors import Fault
from leanref.tracks.dataset.samples import SampleRow
from leanref.workflows.evaluation.ledger import Ledger


def test_the_same_evaluation_started_twice_gets_a_whole_journal_or_is_told_why_not(tmp_path):
    together = threading.Barrier(4)

    def evaluate(_):
        together.wait()
        with closing(Ledger(1)) as ledger:
            ledger.add(SampleRow(problem=0, completions=["rfl"], columns={}))
            try:
                assert ledger.open_journal(tmp_path / "evaluations" / "same.sqlite") == 0
            except Fault as fault:
                return str(fault)
            ledger.record(0, 1, {"verdict": "passed"})
            ledger.remove_journal()
            return "finished"

    with ThreadPoolExecutor(4) as threads:
        endings = set(threads.map(evaluate, range(40)))
    assert {"finished"} <= endings <= {"finished", "the same evaluation is running in another process"}
    assert list((tmp_path / "evaluations").iterdir()) == []
