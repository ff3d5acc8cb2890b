"""Every setting. Each is read from the variable `LEANREF_` + its name in capitals.

The text below each field is its entry in the manual.
"""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from leanref.errors import InputError, Problem

SandboxChoice = Literal["auto", "docker", "bubblewrap"]
EngineChoice = Literal["auto", "fork", "plain"]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LEANREF_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("leanref"))
    """The data folder, with results and cached verdicts. By default `~/.local/share/leanref`."""
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("leanref"))
    """The folder for toolchains, the driver, builds and prepared dependencies. By default `~/.cache/leanref`.
    It is apart from the data folder, so that a new data folder downloads and builds nothing."""
    cache_mb: int = Field(10_240, ge=1)
    """The bound on the builds of projects' own modules in the cache. Past it, those used longest ago are
    removed, but none used in the last ten minutes. Toolchains and environments are not counted."""
    server: str | None = None
    """The URL of the service that commands use. Without it, they work on this machine."""
    token: SecretStr | None = None
    """The token that commands send to the service."""
    signing_key: Path | None = None
    """The private key that signs results. By default `keys/signing.key` in the data folder, if it exists."""

    sandbox: SandboxChoice = "auto"
    """Where Lean runs: `docker`, `bubblewrap`, or the first of those that works."""
    engine: EngineChoice = "auto"
    """How texts are compiled: `fork`, `plain`, or the first of those that works."""
    fork_tuning: Literal["all", "parking", "none"] = "all"
    """What the fork engine does to make a fork cheap: `parking` unmaps the imports that items seldom read and
    puts the heap in huge pages, `all` adds its own allocator, and `none` does neither."""
    base_image: str = "scratch"
    """The base of the sandbox's Docker image."""
    lean: Path | None = None
    """A toolchain's folder, to use instead of searching for one."""
    official: bool = False
    """Use only official builds of Lean, and install them through elan."""
    parallel: int = Field(default_factory=_cores, ge=1)
    """How many checks one process runs at once. By default one for each core."""
    pool_memory_mb: int | None = Field(None, ge=256)
    """The memory that warm sandboxes may hold, without the imports' files, which they share. By default half
    of the machine's."""
    environment: str | None = None
    """The named environment for texts that have no Lake project and name none. On a service, set it for the
    API."""

    reference_timeout: float = Field(600, gt=0)
    """CPU seconds for one check of trusted Lean."""
    submission_timeout: float = Field(180, gt=0)
    """CPU seconds for one check of untrusted Lean. A request can raise it up to the limit for trusted
    Lean."""
    memory_mb: int = Field(4096, ge=256)
    """The memory of one check. A request for untrusted Lean can only lower it."""
    cpus: int = Field(2, ge=1)
    """The processors that one check may use."""
    processes: int = Field(128, ge=32)
    """The processes and threads that one check may have."""
    scratch_mb: int = Field(1024, ge=1)
    """The room for the files that one check writes."""
    output_kb: int = Field(256, ge=1)
    """The most diagnostics and printed output of one check."""

    max_lean_file_mb: int = Field(4, ge=1)
    """The largest Lean file."""
    max_request_mb: int = Field(64, ge=1)
    """The largest request, and the largest file that is not Lean."""
    max_items: int = Field(100_000, ge=1)
    """The most items in a job, and rows in a file."""
    max_json_depth: int = Field(64, ge=8, le=200)
    """The deepest nesting in JSON."""
    max_json_values: int = Field(4_000_000, ge=1000, le=2**31)
    """The most JSON values in one file or request, counted by their commas."""
    max_catalog_mb: int = Field(512, ge=1)
    """The largest catalog or judgment record, unpacked."""
    max_catalog_files: int = Field(50_000, ge=1)
    """The most files in a catalog, a judgment record or an export, which has about ten for each core."""
    plan_memory_mb: int = Field(320, ge=100)
    """The memory with which the API plans a large request; past it, the reply is 413. A request is large if
    it has over 4 MiB or 50,000 JSON values, and is then read in a helper process."""
    large_request_seconds: float = Field(120, gt=0)
    """How long the API waits for a helper process, before 429, and lets it work, before 500. Two helpers run
    at once. A token has at most one of them, and at most four large requests under way."""
    result_output_mb: int = Field(32, ge=1)
    """The diagnostics in one queued job's result. Past it the longest are cut, errors last, and each cut says
    so. The route for a job's items has them whole."""

    database_url: SecretStr | None = None
    """`postgresql://...` or `sqlite:///PATH`. By default SQLite in the data folder."""
    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    """`redis://`, `rediss://` or `unix://`. `leanref up` sets its own."""
    host: str = "127.0.0.1"
    """The address on which the API listens. `leanref up` ignores it."""
    port: int = Field(8000, ge=0, le=65_535)
    """The port on which the API listens."""
    admin_token: SecretStr | None = Field(None, min_length=16)
    """A token with the scope `admin`, of 16 characters or more."""
    allowed_origins: str = ""
    """The origins whose pages may call the API, separated by commas."""
    max_queued_jobs: int = Field(20_000, ge=1)
    """The most unfinished jobs of one token. Past it, its submissions get 429."""
    lease_seconds: float = Field(15, ge=2)
    """How long a silent worker keeps its work."""
    max_attempts: int = Field(6, ge=1, le=20)
    """How often work is tried after a fault of leanref's, or after its worker was lost."""
    drain_seconds: float = Field(60, ge=0)
    """How long running items get after SIGTERM. `leanref up` gives them 2."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug`, `info`, `warning` or `error`."""

    @property
    def origins(self) -> list[str]:
        return [origin.strip().rstrip("/") for origin in self.allowed_origins.split(",") if origin.strip()]


def load_settings(**overrides: Any) -> Settings:
    """The settings of the environment, under any overrides that are not None."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        raise InputError(
            Problem(f"LEANREF_{str(detail['loc'][0]).upper()}: {detail['msg']}") for detail in error.errors()
        ) from None


_LIMITS = [f"LEANREF_{name.upper()}" for name in Settings.model_fields if name.startswith("max_")]


@lru_cache(maxsize=1)
def _settings_under(limits: tuple[str | None, ...]) -> Settings:
    return load_settings()


def input_limits() -> Settings:
    """For the `max_` settings alone, which every reader of a user's file applies.

    They are the one exception to the rule that low layers are given their settings. Passing them through
    every reader would let a caller forget one. It is cheap enough to ask for at every row.
    """
    return _settings_under(tuple(map(os.environ.get, _LIMITS)))
