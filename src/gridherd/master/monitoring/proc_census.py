"""The totals under HTCondor's listings."""

from collections import Counter, defaultdict

from gridherd.core.condor.ads import count_by_status
from gridherd.core.state import LiveJob
from gridherd.dialects.htcondor.reports.dags import runs_beside_the_queue
from gridherd.master.monitoring.counting import RunningCount
from gridherd.model.condor.procs import Status

# The owner, and each status with its count.
_Standing = tuple[str, tuple[tuple[Status, int], ...]]


class ProcCensus(RunningCount[_Standing]):
    def __init__(self) -> None:
        super().__init__()
        self._by_owner: defaultdict[str, Counter[Status]] = defaultdict(Counter)

    @property
    def by_owner(self) -> dict[str, Counter[Status]]:
        return {owner: +counts for owner, counts in self._by_owner.items() if counts.total()}

    def _standing_of(self, job: LiveJob) -> _Standing | None:
        if runs_beside_the_queue(job):
            return None
        return job.submission.owner.user, tuple(count_by_status(job, job.queued).items())

    def _add(self, id: int, standing: _Standing, sign: int) -> None:
        owner, counts = standing
        for status, count in counts:
            self._by_owner[owner][status] += sign * count
