"""The metrics that count what has happened since this master started."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics

from gridherd.core.state import State
from gridherd.model.attempts import Cause
from gridherd.model.changes import Changes
from gridherd.model.journal import Entry, EventKind

_WORK_SECONDS = 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_WAIT_SECONDS = 0.1, 1, 10, _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, 4 * _HOUR, 12 * _HOUR, _DAY, 7 * _DAY
_AS_THEY_ARE = EventKind.SUBMITTED, EventKind.STARTED, EventKind.REQUEUED, EventKind.ERROR, EventKind.REMOVED

disable_created_metrics()  # type: ignore[no-untyped-call]


class Meters:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.passes = Histogram(
            "gridherd_pass_seconds", "Time of a scheduling pass.", buckets=_WORK_SECONDS, registry=registry
        )
        self.commits = Histogram(
            "gridherd_commit_seconds",
            "Time of a commit to the spool.",
            buckets=_WORK_SECONDS,
            registry=registry,
        )
        self.failed_commits = Counter("gridherd_commit_failures", "Commits that failed.", registry=registry)
        self._waits = Histogram(
            "gridherd_wait_seconds",
            "Time from a task's submission to its first start.",
            buckets=_WAIT_SECONDS,
            registry=registry,
        )
        events = Counter("gridherd_task_events", "What has happened to tasks.", ["event"], registry=registry)
        ends = Counter(
            "gridherd_attempts_ended", "Attempts, by why they ended.", ["cause"], registry=registry
        )
        # All begin at 0, or Prometheus would miss the first increase.
        self._events = {
            event: events.labels(event) for event in (*map(str, _AS_THEY_ARE), "succeeded", "failed")
        }
        self._ends = {cause: ends.labels(cause.value) for cause in Cause}

    def follow(self, changes: Changes, state: State) -> None:
        """Count what has been committed."""
        for attempt in changes.history:
            self._ends[attempt.outcome.cause].inc()
        # Summed first, as each increase takes a lock.
        counts = dict.fromkeys(self._events, 0)
        for entry in changes.journal:
            if entry.kind is EventKind.FINISHED:
                continue
            if (event := _event_of(entry)) in counts:
                counts[event] += entry.tasks.span // entry.numbering[1]
            if entry.kind is EventKind.STARTED:
                job = changes.progress.get(entry.job) or state.jobs.get(entry.job)
                if job and not job.progress.runs[entry.tasks.first]:
                    self._waits.observe(max(entry.at - job.submission.submitted_at, 0))
        for event, count in counts.items():
            if count:
                self._events[event].inc(count)


def _event_of(entry: Entry) -> str:
    if entry.kind is EventKind.ENDED:
        return "succeeded" if entry.outcome and entry.outcome.succeeded else "failed"
    return entry.kind
