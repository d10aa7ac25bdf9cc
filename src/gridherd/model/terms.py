"""The site's policy as it binds one job. It is fixed at admission, and no client can set or edit it."""

from gridherd.model.codec import Record

# A worker that lacks the site's software ends the job's first process with this signal, before the job's
# program has begun. Every engine reports a signal, and Linux itself never sends this one (SIGSTKFLT).
LACKS_SOFTWARE = 16


class Terms(Record, frozen=True):
    # In seconds, over all of a task's attempts.
    max_run_time: int | None = None
    max_queue_time: int | None = None
    # "" if the site has groups, and the owner is in none.
    group: str | None = None
    # The rest is for grid jobs.
    queue: str | None = None
    arch: str | None = None
    opsys: str | None = None
    shared_filesystem: bool = True
    wrapper: tuple[str, ...] = ()
    worker_software: str | None = None
    library_path: str | None = None
    environment: dict[str, str] = {}

    @property
    def has_limits(self) -> bool:
        return bool(self.max_run_time or self.max_queue_time)

    def variables(self, own: dict[str, str]) -> dict[str, str]:
        """A job's own beat the site's table, but not where the site's software is."""
        found = self.environment | own
        if software := self.worker_software:
            globus = self.environment.get("GLOBUS_LOCATION", f"{software}/globus")
            found |= {"OSG_GRID": software, "GLOBUS_LOCATION": globus}
        path = found.get("LD_LIBRARY_PATH", "")
        if self.library_path and self.library_path not in path.split(":"):
            found["LD_LIBRARY_PATH"] = f"{path}:{self.library_path}" if path else self.library_path
        return found


NO_TERMS = Terms()
