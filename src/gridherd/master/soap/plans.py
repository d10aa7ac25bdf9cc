"""What a transaction has gathered. A cluster comes a proc at a time, so it is whole only at the commit."""

from collections import deque
from dataclasses import dataclass, field

from gridherd.master.access.identity import Caller
from gridherd.master.remote.transactions import Transaction, Transactions
from gridherd.master.remote.uploads import Upload
from gridherd.model.api.operations import MOST_IN_A_TRANSACTION, AnyControl, AttributeValue, JobAds
from gridherd.model.api.problems import Problem

# Roughly what each cluster, proc and control takes of the master's memory, besides its text.
STEP_BYTES = 1000


@dataclass(eq=False)
class Cluster:
    id: int
    # None for a proc that has a number and no ad yet.
    procs: list[dict[str, AttributeValue] | None] = field(default_factory=list)
    is_submitted: bool = False


class Plan:
    """Its methods raise `Problem`."""

    def __init__(self, transactions: Transactions, transaction: Transaction) -> None:
        self.transaction = transaction
        self.clusters: dict[int, Cluster] = {}
        self._transactions = transactions
        # A cluster stands where its first proc was submitted.
        self._steps: deque[Cluster | AnyControl] = deque()
        self._size = 0
        self._is_final = False

    def cluster(self, id: int) -> Cluster:
        if id not in self.clusters:
            raise Problem(404, "unknown_cluster", f"this transaction has no cluster {id}")
        return self.clusters[id]

    def cluster_with(self, id: int, proc: int) -> Cluster:
        if not 0 <= proc < len((cluster := self.cluster(id)).procs):
            raise Problem(404, "not_found", f"this transaction has no job {id}.{proc}")
        return cluster

    def uploads(self, id: int, proc: int) -> list[Upload]:
        tree = self.transaction.uploads.trees.get((id, proc))
        return list(tree.files.values()) if tree else []

    def add_cluster(self, id: int) -> None:
        self.charge(0)
        self.clusters[id] = Cluster(id)

    def add_proc(self, id: int) -> int:
        procs = self.cluster(id).procs
        if len(procs) >= MOST_IN_A_TRANSACTION:
            raise Problem(413, "too_large", f"a cluster may have {MOST_IN_A_TRANSACTION:,} jobs")
        self.charge(0)
        procs.append(None)
        return len(procs) - 1

    def submit(self, cluster: Cluster, proc: int, attributes: dict[str, AttributeValue]) -> None:
        self.charge(sum(200 + len(name) + len(str(value)) for name, value in attributes.items()))
        cluster.procs[proc] = attributes
        if not cluster.is_submitted:
            cluster.is_submitted = True
            self._steps.append(cluster)

    def add_control(self, control: AnyControl) -> None:
        self.charge(len(str(control)))
        self._steps.append(control)

    def drop(self, id: int) -> None:
        self.charge(0)
        if (cluster := self.clusters.pop(id)).is_submitted:
            self._steps.remove(cluster)
        for proc in range(len(cluster.procs)):
            for upload in self.uploads(id, proc):
                # So that the commit does not ask for the rest of it.
                upload.is_settled = True
        # Those that name it could only fail.
        for step in list(self._steps):
            if not isinstance(step, Cluster) and step.ids and str(step.ids[0]).partition(".")[0] == str(id):
                self._steps.remove(step)

    def charge(self, size: int) -> None:
        if self._is_final:
            raise Problem(
                409, "conflict", "after a commit has been tried, only commit and abort are possible"
            )
        self._transactions.charge(self.transaction, STEP_BYTES + size)
        self._size += STEP_BYTES + size

    async def hand_over(self, caller: Caller) -> None:
        """Make the transaction ready for its commit. After a failure, it goes on from where it was."""
        for cluster in self.clusters.values():
            if None in cluster.procs:
                label = f"{cluster.id}.{cluster.procs.index(None)}"
                raise Problem(409, "incomplete", f"job {label} has been made but not submitted")
        spooled = {id for id, cluster in self.clusters.items() if self._is_spooled(cluster)}
        self._transactions.charge(self.transaction, -self._size)
        self._size, self._is_final = 0, True
        while self._steps:
            if isinstance(step := self._steps[0], Cluster):
                ads = JobAds(
                    attributes={}, procs=[proc or {} for proc in step.procs], spool=step.id in spooled
                )
                drafted = await self._transactions.drafted(caller, ads, step.id, self.transaction)
                self._transactions.add_jobs(self.transaction, [drafted])
            else:
                self._transactions.add_control(self.transaction, caller, step)
            self._steps.popleft()

    def _is_spooled(self, cluster: Cluster) -> bool:
        """As in BirdBath, a job's directory is its spool unless it names one."""
        answers = {
            bool(self.uploads(cluster.id, proc)) or not _names_a_directory(attributes or {})
            for proc, attributes in enumerate(cluster.procs)
        }
        if len(answers) > 1:
            detail = f"only some jobs of cluster {cluster.id} have an Iwd and no files, and so need no spool"
            raise Problem(422, "bad_value", f"{detail}: give them a cluster of their own")
        return True in answers


def _names_a_directory(attributes: dict[str, AttributeValue]) -> bool:
    """The `Iwd` of an ad that was read from a spooled job is that job's spool."""
    names = set(map(str.lower, attributes))
    return "iwd" in names and "submit_iwd" not in names
