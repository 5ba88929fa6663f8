"""Settings for the machine, or the cluster."""

from pydantic import Field

from ehrvec.pipeline.settings.section import Section


class Compute(Section):
    """Use of the machine, or of a cluster. None of this changes a result."""

    workers: int | None = Field(default=None, ge=1, le=1024)
    """Buckets built side by side, and the threads of a job that uses several. Unset: one a core, up to 8."""
    worker_memory_mb: int = Field(default=1000, ge=200)
    """DuckDB's memory limit for each worker. Beyond it, work spills into the output folder."""
    buckets: int | None = Field(default=None, ge=1, le=1000)
    """Patient buckets of a new output folder. Unset: chosen from the size of the extract."""
    scheduler: str | None = None
    """The address of a Dask scheduler, as tcp://host:8786, whose workers then run the jobs. Unset: this machine."""
    group_access: bool = False
    """Let the output folder's group read it. Otherwise only its owner can."""
