"""Requests generated from the OpenAPI document, against a real API."""

import subprocess
import sys
from pathlib import Path

import pytest

from services import Cluster

TOKEN = "a-token-for-this-test"


# PostgreSQL refuses more values than SQLite does.
@pytest.mark.parametrize(
    "database_url", [pytest.param("sqlite", marks=pytest.mark.thorough), "postgresql"], indirect=True
)
@pytest.mark.parametrize("phase", [pytest.param("coverage", marks=pytest.mark.thorough), "fuzzing"])
def test_no_request_gets_a_server_error_or_an_undocumented_reply(tmp_path, database_url, phase):
    with Cluster(tmp_path, database_url, admin_token=TOKEN) as cluster:
        worker = cluster.add_worker()
        batch = cluster.client.submit_batch([{"kind": "check-lean", "files": [{"id": "a", "source": ""}]}])
        cluster.client.wait_for_batch(batch.id)
        run = cluster.client.open_episodes({"tasks": [{"id": "t", "target": "example : True := sorry"}]})
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{cluster.url}/openapi.json",
            *("--header", f"Authorization: Bearer {TOKEN}"),
            *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
            # It may remove the job that the other routes need, so it is tried on one database only.
            *("--exclude-path", "/v1/prune") * bool(database_url),
            *("--phases", phase, "--max-examples", "10", "--seed", "1"),
            *("--generation-database", "none", "--suppress-health-check", "all"),
        ]
        # Real ids, or most routes would only ever say 404.
        fixed = f'"query.wait" = 0\n"path.job_id" = "{batch.job_ids[0]}"\n"path.batch_id" = "{batch.id}"'
        fixed += f'\n"path.run_id" = "{run}"'
        (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{fixed}\n")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout[-8000:]
    assert "Traceback" not in cluster.api.log.read_text() + worker.log.read_text()
