"""Every setting. Each is read from the variable `LEANREF_` + its name in capitals."""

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
    # Apart from `home`, so that a new data folder downloads and builds nothing.
    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("leanref"))
    # For what jobs add to the cache: the builds of projects' own modules.
    cache_mb: int = Field(10_240, ge=1)
    server: str | None = None
    token: SecretStr | None = None
    # The private key that signs results. Unset, it is the one in `home`, if `leanref key create` made one.
    signing_key: Path | None = None

    sandbox: SandboxChoice = "auto"
    engine: EngineChoice = "auto"
    # The fork driver's own allocator, and its parking of imports; see docs/performance.md.
    fork_tuning: Literal["all", "parking", "none"] = "all"
    base_image: str = "scratch"
    lean: Path | None = None
    # Use only official builds of Lean, and install them through elan.
    official: bool = False
    parallel: int = Field(default_factory=_cores, ge=1)
    pool_memory_mb: int | None = Field(None, ge=256)
    # The named environment for texts that have no Lake project and name none.
    environment: str | None = None

    reference_timeout: float = Field(600, gt=0)
    submission_timeout: float = Field(180, gt=0)
    memory_mb: int = Field(4096, ge=256)
    cpus: int = Field(2, ge=1)
    processes: int = Field(128, ge=32)
    scratch_mb: int = Field(1024, ge=1)
    output_kb: int = Field(256, ge=1)

    max_lean_file_mb: int = Field(4, ge=1)
    max_request_mb: int = Field(64, ge=1)
    max_items: int = Field(100_000, ge=1)
    max_json_depth: int = Field(64, ge=8, le=200)
    max_json_values: int = Field(4_000_000, ge=1000, le=2**31)
    max_catalog_mb: int = Field(512, ge=1)
    max_catalog_files: int = Field(50_000, ge=1)
    plan_memory_mb: int = Field(320, ge=100)
    large_request_seconds: float = Field(120, gt=0)
    result_output_mb: int = Field(32, ge=1)

    # Unset, the store is a SQLite file in `home`.
    database_url: SecretStr | None = None
    redis_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    admin_token: SecretStr | None = Field(None, min_length=16)
    # Separated by commas.
    allowed_origins: str = ""
    max_queued_jobs: int = Field(20_000, ge=1)
    lease_seconds: float = Field(15, ge=2)
    max_attempts: int = Field(6, ge=1, le=20)
    drain_seconds: float = Field(60, ge=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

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
