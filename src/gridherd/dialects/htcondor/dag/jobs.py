"""The nodes' clusters, as the event log tells of them. An event that comes twice changes nothing."""

from dataclasses import dataclass, field

from gridherd.dialects.htcondor.dag.run import REMOVED, Ended, Queued
from gridherd.dialects.htcondor.event_log.reading import Code, LoggedEvent


@dataclass(slots=True)
class Cluster:
    queued: Queued
    ended: set[int] = field(default_factory=set)
    # Of the first proc to fail.
    value: int = 0


class Jobs:
    def __init__(self) -> None:
        self.clusters: dict[int, Cluster] = {}
        self.running: set[tuple[int, ...]] = set()
        self.held: set[tuple[int, ...]] = set()
        self.submitted = self.completed = 0
        # Those in which a proc has failed while others go on, which is of no use any more.
        self.spoilt: set[int] = set()
        # The clusters whose events were passed over, as they were no node's at the time.
        self.passed_over: set[int] = set()

    @property
    def not_running(self) -> int:
        return self.submitted - self.completed - len(self.running)

    def add(self, queued: Queued) -> None:
        self.clusters[queued.cluster] = Cluster(queued)
        self.submitted += queued.procs

    def note(self, event: LoggedEvent) -> Ended | None:
        """Return the end of a node's job, once all its procs have ended."""
        number, proc = id = event.id[:2]
        if (cluster := self.clusters.get(number)) is None:
            self.passed_over.add(number)
        if cluster is None or proc in cluster.ended:
            return None
        if event.code == Code.EXECUTE:
            self.running.add(id)
        elif event.code in (Code.EVICTED, Code.HELD, Code.RELEASED, Code.TERMINATED, Code.ABORTED):
            self.running.discard(id)
            (self.held.add if event.code == Code.HELD else self.held.discard)(id)
        if event.code not in (Code.TERMINATED, Code.ABORTED):
            return None
        cluster.ended.add(proc)
        self.completed += 1
        if not cluster.value:
            status = event.status if event.code == Code.TERMINATED else None
            cluster.value = REMOVED if status is None else status
            if cluster.value:
                self.spoilt.add(number)
        if len(cluster.ended) < cluster.queued.procs:
            return None
        self.spoilt.discard(number)
        del self.clusters[number]
        return Ended(cluster.queued.node, cluster.value)
