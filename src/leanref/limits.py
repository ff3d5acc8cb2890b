"""The stated limits on one check and on one input."""

from pydantic import BaseModel, ConfigDict, Field

KIB = 1024
MIB = 1024 * KIB


class Limits(BaseModel):
    """What one check may use."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    timeout: float = Field(600, gt=0, le=86_400, description="seconds of CPU time, or of sleep")
    memory_mb: int = Field(4096, ge=256, le=4 * MIB)
    cpus: int = Field(2, ge=1, le=1024)
    processes: int = Field(128, ge=32, le=65_536, description="processes and threads")
    scratch_mb: int = Field(1024, ge=1, le=MIB)
    output_kb: int = Field(256, ge=1, le=64 * KIB, description="diagnostics and printed output")

    def of_sandbox(self) -> "Limits":
        """The limits that a sandbox is started with.

        The driver applies `timeout` and `output_kb` to each item, so they are set to a constant here. Items
        that differ only in those two can then share a sandbox.
        """
        return self.model_copy(update={"timeout": 1, "output_kb": 1})
