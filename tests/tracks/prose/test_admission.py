"""What must not take a run_id for good."""

from datetime import UTC, datetime, timedelta

from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.hashing import jsonl, pretty
from queues import serving
from support import SAMPLE, leanref, write_files
from tracks_support import PROSE_RUN, prose_rows


def test_a_run_with_no_answer_or_a_future_date_is_refused(home, database_url, sample):
    with serving(home, database_url=database_url) as api:
        catalog = snapshot_catalog(SAMPLE, api.store.objects).save()

        def freeze(rows, hours=0, **fields):
            metadata = {**PROSE_RUN, "created_at": (datetime.now(UTC) + timedelta(hours=hours)).isoformat()}
            files = {"run_metadata": pretty(metadata), "submissions": jsonl(rows)}
            body = {name: api.store.objects.put(data) for name, data in files.items()}
            return api.post("/v1/jobs", json={"kind": "prose-freeze", "catalog": catalog, **body, **fields})

        rows = prose_rows(sample)
        for empty in ([], [{**row, "response": " "} for row in rows]):
            assert freeze(empty).json()["detail"].startswith("submissions:1: holds no answer")
        assert (
            freeze(rows, hours=1).json()["detail"].startswith("run_metadata:3: created_at is in the future")
        )
        assert freeze([], allow_empty=True).status_code == 202  # So none of those took the run_id.


def test_the_command_freezes_an_empty_run_only_when_asked(tmp_path):
    write_files(tmp_path, {"run.json": pretty(PROSE_RUN), "empty.jsonl": ""})
    command = f"prose prepare --run-metadata run.json --submissions empty.jsonl --catalog {SAMPLE}".split(
        " ", 7
    )
    assert "empty.jsonl:1: holds no answer" in leanref(*command, cwd=tmp_path, code=2).stderr
    leanref(*command, "--allow-empty", cwd=tmp_path, code=0)
