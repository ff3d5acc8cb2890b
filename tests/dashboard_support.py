"""A real service with a browser in front of it, and runs to show there. No person made any mark."""

import io
import json
import secrets
import shutil
import zipfile
from dataclasses import dataclass

import httpx

from leanref.client import Client
from leanref.files.hashing import jsonl, pretty
from leanref.tracks.graph.rules import response_row
from leanref.tracks.graph.tasks import graph_tasks
from support import SAMPLE, missing
from tracks_support import GRAPH_RUN, PROSE_RUN, load

ANSWERS = {
    "fm-001": r"For \(n=0\) both sides vanish. Adding \(n+1\) gives \[\frac{(n+1)(n+2)}{2}.\]",
    "fm-002": " ",
    "fm-005": "Exchange the sums: $\\sum_j\\sum_i \\mu_i P_{ij} = \\sum_i \\mu_i$.",
}
# The third of four theorems in one module loses its proof.
BROKEN_PROOF = (
    "FiniteMath/Sums/ClosedForms.lean",
    "(fun i => r ^ i), Rat.pow_zero]",
    "(fun i => r ^ i), no_such_lemma]",
)


def launch(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None) or missing("chromium")
    return playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


def mark(page, scores, reason):
    for number, score in enumerate(scores, 1):
        page.locator(f"[name=score-{number}][value='{score}']").check()
        page.get_by_label(f"Reason for criterion {number}").fill(reason)


def save(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


def attest(page, name):
    page.get_by_label("Your name").fill(name)
    page.get_by_label("I attest").check()
    save(page, "Finish")


def sample_archive(*edits):
    """Each edit is a file's path, a text in it, and what replaces that."""
    paths = (path for path in sorted(SAMPLE.rglob("*")) if path.is_file() and ".lake" not in path.parts)
    files = {path.relative_to(SAMPLE).as_posix(): path.read_bytes() for path in paths}
    for name, old, new in edits:
        assert old.encode() in files[name]
        files[name] = files[name].replace(old.encode(), new.encode())
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def chosen(name, data):
    """A file for a browser to choose."""
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def lean_run(answers, **metadata):
    """From each task's attempts."""
    cores, samples = load().cores, max(map(len, answers.values()))
    rows = [
        {"id": id, "binding_sha256": cores[id].row["binding_sha256"], "track": "lean"}
        | {"attempt": attempt, "response": text}
        for id, texts in answers.items()
        for attempt, text in enumerate(texts, 1)
    ]
    return jsonl(rows), pretty(
        {**PROSE_RUN, "track": "lean", "task_ids": list(answers), "samples": samples, **metadata}
    )


def prose_run(answers=ANSWERS, **metadata):
    """The responses and the metadata of a new run."""
    cores, fixed = load().cores, {"track": "natural-language", "attempt": 1}
    rows = [
        {"id": id, "binding_sha256": cores[id].row["binding_sha256"], **fixed, "response": text}
        for id, text in answers.items()
    ]
    run = {**PROSE_RUN, "run_id": f"run-{secrets.token_hex(4)}", "task_ids": list(answers), **metadata}
    return jsonl(rows), pretty(run)


def graph_run(change, **metadata):
    """The reference answers, by task, after `change` has had them."""
    rows = {id: task.row for id, task in graph_tasks(load()).items()}
    answers = {id: json.loads(pretty(row["answer"])) for id, row in rows.items()}
    change(answers, rows)
    return jsonl(response_row(rows[id], answer) for id, answer in answers.items()), pretty(
        GRAPH_RUN | metadata
    )


@dataclass
class Site:
    service: object
    admin: Client
    catalog: str

    @classmethod
    def of(cls, service):
        admin = Client(service.url, service.token("admin"))
        return cls(service, admin, admin.upload_catalog(sample_archive()))

    def finished(self, body):
        job = self.admin.wait(self.admin.submit(body).id)
        assert job.state == "completed", job.error
        return job

    def run(self, kind, files, **more):
        responses, metadata = map(self.admin.upload, files)
        inputs = more or {"catalog": self.catalog}
        return self.finished({"kind": kind, "submissions": responses, "run_metadata": metadata, **inputs})

    def visitor(self, *scopes, token=None):
        """A signed-in client with no JavaScript."""
        http = httpx.Client(base_url=self.service.url, follow_redirects=True, timeout=60, trust_env=False)
        assert (
            http.post("/ui/sign-in", data={"token": token or self.service.token(*scopes)}).status_code == 200
        )
        return http
