"""The tables. A change here needs a migration. Times are seconds since the epoch, by the database's clock."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

# The newest migration. Comparing it with the database's saves importing Alembic on every start.
REVISION = "0008"

metadata = MetaData()
# SQLite numbers rows by itself only in a column of exactly this type.
_Serial = BigInteger().with_variant(Integer, "sqlite")

objects = Table(
    "objects",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Which owners have uploaded each object. Only that shows that they have it; knowing its hash does not.
uploads = Table(
    "uploads",
    metadata,
    Column("sha256", Text, ForeignKey("objects.sha256", ondelete="CASCADE"), primary_key=True),
    Column("owner", Text, primary_key=True),
)

# Trees that came from someone allowed to send trusted Lean.
catalogs = Table(
    "catalogs",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

batches = Table(
    "batches",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("seq", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("labels", JSON, nullable=False),
    Column("batch_id", Text),
    Column("idempotency_key", Text),
    Column("body_sha256", Text),
    Column("request_sha256", Text, nullable=False),
    # Each names an object that lists hashes: what the job reads, and what its result needs.
    Column("inputs_sha256", Text, nullable=False),
    Column("outputs_sha256", Text),
    Column("lane", Text, nullable=False),
    Column("environment", Text),
    Column("no_cache", Boolean, nullable=False),
    Column("keep", Boolean, nullable=False),
    Column("total", Integer, nullable=False),
    *(
        Column(name, Integer, nullable=False, server_default="0")
        for name in ("done", "passed", "failed", "limited", "errors", "cached")
    ),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("error", Text),
    Column("bad_input", Boolean),
    Column("result_sha256", Text),
    Column("main", Text),
    Column("files", JSON),
    Column("summary", JSON),
    # The tag of the Lean that a worker must have; null if any worker will do.
    Column("toolchain", Text),
    # Its token's ceiling on the time for one item.
    Column("max_seconds", Double),
    # The bytes read to plan the job, and the bytes that it counts against its token's storage ceiling.
    Column("input_bytes", BigInteger, nullable=False, server_default="0"),
    Column("stored_bytes", BigInteger, nullable=False, server_default="0"),
    Index("jobs_by_owner", "owner", "state", "total", "stored_bytes"),
    Index("jobs_by_state", "state", "seq"),
    Index("jobs_by_kind", "kind", "seq"),
    Index("jobs_by_batch", "batch_id", "seq"),
    Index("jobs_by_finish", "finished_at"),
    Index("jobs_by_key", "owner", "idempotency_key", unique=True),
    sqlite_autoincrement=True,
)

labels = Table(
    "labels",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("job", BigInteger, ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
    Index("labels_by_job", "job"),
)

# What a job was sent. A job has a row once a page has shown it.
descriptions = Table(
    "descriptions",
    metadata,
    Column("job", BigInteger, ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
    *(Column(name, Text) for name in ("source", "name", "version", "sha256", "run_id", "model")),
    Column("is_run", Boolean, nullable=False),
    Column("files", JSON, nullable=False),
    Column("more_files", Integer, nullable=False),
    Column("theorem", Text),
    Index("descriptions_by_name", "source", "name", "job"),
    Index("descriptions_by_hash", "sha256", "job"),
)

# The queue: a row lasts until its items are done. It is free while `lease` is null.
chunks = Table(
    "chunks",
    metadata,
    Column("job", BigInteger, ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
    # The position in the plan of its first item.
    Column("start", Integer, primary_key=True),
    Column("lane", Text, nullable=False),
    # Minus the priority, so that one ascending index gives the queue's order.
    Column("rank", Integer, nullable=False),
    Column("environment", Text),
    Column("not_before", Double, nullable=False, server_default="0"),
    Column("faults", Integer, nullable=False, server_default="0"),
    Column("losses", Integer, nullable=False, server_default="0"),
    Column("lease", Text),
    Column("worker", Text),
    Column("expires_at", Double),
    Column("work", JSON, nullable=False),
    Column("toolchain", Text),
    Column("owner", Text, nullable=False, server_default=""),
    Column("round", BigInteger, nullable=False, server_default="0"),
    Index("chunks_in_order", "lane", "owner", "rank", "round", "job", "start"),
    Index("chunks_by_lease", "lease"),
    Index("chunks_by_expiry", "expires_at"),
)

outcomes = Table(
    "finished_items",
    metadata,
    Column("job", BigInteger, ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
    # `turn` is how many of the job's items finished before this one, and `position` is its place in the plan.
    Column("turn", Integer, primary_key=True),
    Column("position", Integer, nullable=False),
    # `size` is the length of the outcome's JSON, and `packed` is that JSON compressed with zlib.
    Column("size", Integer, nullable=False),
    Column("packed", LargeBinary, nullable=False),
    Index("finished_items_by_position", "job", "position", unique=True),
)

claims = Table(
    "claims",
    metadata,
    Column("name_sha256", Text, primary_key=True),
    Column("sha256", Text, nullable=False),
)

verdicts = Table(
    "verdicts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("written_at", Double, nullable=False),
    Column("checksum", Text, nullable=False),
    Column("value", Text, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Double, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("slots", Integer, nullable=False),
    Column("sandbox", Text),
    Column("problem", Text),
    Column("environments", JSON, nullable=False),
    Column("draining", Boolean, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("queue_problem", Text),
    # `toolchains` has the worker's Lean versions, or null if it takes any. `names` has its named
    # environments.
    Column("toolchains", JSON),
    Column("names", JSON),
)

# The named environments that workers have reported. They outlast a worker's restart, so that jobs can wait.
environments = Table(
    "environments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("prepared_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("definition", JSON, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
    Column("scopes", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("ceilings", JSON, nullable=False, server_default="{}"),
    # If set, the id of the one run of episodes that the token may work on. Such a token has no scope.
    Column("run", Text),
)

public_keys = Table(
    "public_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("public_key", Text, nullable=False),
    Column("published_at", Double, nullable=False),
)

drafts = Table(
    "drafts",
    metadata,
    Column("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("updated_at", Double, nullable=False),
    Column("value", JSON, nullable=False),
)

# A run of episodes is named by the job that opened it, and a task by its place in that run.
steps = Table(
    "steps",
    metadata,
    Column("run", BigInteger, ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
    *(Column(name, Integer, primary_key=True) for name in ("task", "episode", "number")),
    Column("action", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("key", Text),
    Column("tries", Integer, nullable=False),
    Column("verdict", Text),
    Column("reason", Text),
    Column("seconds", Double, nullable=False),
    Index("steps_by_action", "run", "action", "tries"),
)

closed_runs = Table(
    "closed_runs",
    metadata,
    Column("run", BigInteger, ForeignKey("jobs.seq", ondelete="CASCADE"), primary_key=True),
)
