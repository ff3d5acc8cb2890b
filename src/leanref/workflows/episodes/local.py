"""A run of episodes with no service. It is kept in this machine's store, and mirrored in a folder."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from anyio import to_thread
from filelock import FileLock

from leanref.errors import Conflict, InputError, Problem
from leanref.files.hashing import file_sha256, sha256
from leanref.files.sealing import SIGNATURE, seal
from leanref.files.signatures import sign
from leanref.files.tree import Objects
from leanref.files.writing import require_new_folder, write_file, write_folder
from leanref.jobs.bodies import body_of
from leanref.jobs.kind import Context, Request
from leanref.jobs.kinds.open_episodes import KIND as OPEN_EPISODES
from leanref.jobs.kinds.score_episodes import result_of
from leanref.jobs.local import run_and_store
from leanref.jobs.signing import describe, require_key_is_no_input, signing_key
from leanref.lean.checker import Checker
from leanref.results.episodes import FROZEN, REPORT, STEPS
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.jobs import Idempotency
from leanref.store.records import JobRecord
from leanref.store.tokens import LOCAL
from leanref.wire import Options
from leanref.workflows.episodes.run import EpisodeJobs, EpisodeRun
from leanref.workflows.running import Work


class _JobsHere(EpisodeJobs):
    """Runs a run's jobs in this process. They share one checker, so sandboxes stay warm between steps."""

    def __init__(self, store: Store, checker: Checker, options: Options) -> None:
        self._store, self._checker, self._options = store, checker, options
        self._running: set[threading.Event] = set()

    def run(self, request: Request, objects: Objects, key: str | None = None) -> JobRecord:
        once = Idempotency(LOCAL, key, key) if key else None
        if once and (earlier := self._store.jobs.replay(once)):
            return earlier[0]
        context = Context(objects, self._checker)
        self._running.add(context.cancel)
        try:
            return run_and_store(request, self._options, context, self._store, once=once)[0]
        finally:
            self._running.remove(context.cancel)

    def stop(self) -> None:
        for cancel in list(self._running):
            cancel.set()

    async def finished(self, request: Request, key: str) -> JobRecord:
        # A step that its caller gives up on stays recorded, and is finished by whoever comes next.
        return await to_thread.run_sync(self.run, request, self._store.objects, key, abandon_on_cancel=True)


class RunFolder:
    """Any number of processes may work on one folder's run."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self._settings = path, settings
        self._lock_file = settings.home / "episodes" / f"{sha256(bytes(path.resolve()))}.lock"
        self._changed, self._is_ending = threading.Event(), threading.Event()

    def _opening_job(self, store: Store) -> JobRecord | None:
        if not (self.path / FROZEN).is_file():
            return None
        if found := store.jobs.with_result(OPEN_EPISODES.name, file_sha256(self.path / FROZEN)):
            return found[0]
        cause = f"is of a run that is not in {self._settings.home}"
        raise InputError(
            Problem(f"{cause}; set LEANREF_HOME as it was, or name a new folder", str(self.path / FROZEN))
        )

    def _require_same(self, job: JobRecord, work: Work, store: Store) -> None:
        before, now = json.loads(store.objects.get(job.request_sha256)), body_of(work.request)
        if changed := sorted(name for name in {*before, *now} if before.get(name) != now.get(name)):
            cause = f"holds a run that was frozen with other values of: {', '.join(changed)}"
            raise Conflict(Problem(f"{cause}. Give the same ones, or name a new folder", str(self.path)))

    @contextmanager
    def open(self, work: Work | None, options: Options) -> Iterator[EpisodeRun]:
        """Opens the folder's run. If it has none, `work` starts one; otherwise `work` must match that run."""
        with Store(self._settings) as store, Checker(self._settings, work.root if work else None) as checker:
            jobs = _JobsHere(store, checker, options)
            with FileLock(self._lock_file):
                if job := self._opening_job(store):
                    if work:
                        self._require_same(job, work, store)
                elif work:
                    require_new_folder(self.path)
                    require_key_is_no_input(work.objects, self._settings)
                    job = jobs.run(work.request, work.objects)
                else:
                    raise InputError(Problem(f"holds no run of episodes: it has no {FROZEN}", str(self.path)))
                self._write(run := EpisodeRun(store, job, jobs))
            writer = threading.Thread(target=self._keep_current, args=[run], name="folder")
            writer.start()
            try:
                yield run
            finally:
                jobs.stop()
                self._is_ending.set()
                self._changed.set()
                writer.join()
                self.write(run)

    def note_change(self) -> None:
        self._changed.set()

    def _keep_current(self, run: EpisodeRun) -> None:
        while self._changed.wait() and not self._is_ending.is_set():
            self._changed.clear()
            started = time.monotonic()
            self.write(run)
            # Writing takes longer as the run grows, so it is given only a twentieth of the time.
            self._is_ending.wait(20 * (time.monotonic() - started))

    def write(self, run: EpisodeRun) -> None:
        with FileLock(self._lock_file):
            self._write(run)

    def _write(self, run: EpisodeRun) -> None:
        store = run.store
        closed = store.steps.is_closed(run.job.seq)
        files = dict(
            result_of(run.frozen, b"".join(store.steps.lines(run.job.seq)), store.objects, closed).files
        )
        if key := signing_key(self._settings):
            hashes = {name: sha256(data) for name, data in files.items()}
            inputs = {"frozen": hashes[FROZEN], "steps": hashes[STEPS]}
            files[SIGNATURE] = sign(key, hashes, describe("score-episodes", files[REPORT], inputs, ()))
        if not (self.path / FROZEN).exists():
            write_folder(self.path, seal(files))
            return
        for name, data in seal(files).items():
            write_file(self.path / name, data, replace=True)
