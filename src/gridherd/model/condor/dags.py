"""Between a DAG's manager and the master. Any request can be sent twice."""

from typing import Annotated

from msgspec import Meta

from gridherd.model.codec import Record
from gridherd.model.condor.ads import ProcAds
from gridherd.model.spec import Origin

ROUTE = "/internal/dags"
# Set before the manager removes its journal, so that it cannot start afresh if it is run again.
EXIT_CODE = "DAG_ExitCode"
# These pass none of an edit's checks, so they must be few, and mean nothing to the scheduler or the site.
_OWN_ATTRIBUTE = (
    r"\ADAG_(Status|ExitCode|Jobs(Submitted|Idle|Held|Running|Completed)"
    r"|Nodes(Total|Done|Prerun|Queued|Postrun|Ready|Unready|Failed|Futile))\Z"
)


class DagJob(Record, frozen=True):
    """The job that the manager runs as."""

    id: int
    # Tells it from a job with the same number in another cluster.
    submitted_at: float
    owner: str
    batch_name: str
    batch_id: str
    architecture: str
    exit_code: int | None = None


class Offer(Record, frozen=True):
    """One try of a node. Without ads, it only asks for the number that `$(Cluster)` will stand for."""

    key: str
    cluster: int = 0
    ads: ProcAds | None = None
    origin: Origin = Origin()


class Receipt(Record, frozen=True):
    cluster: int
    # 0 unless the cluster has been accepted, now or earlier.
    procs: int = 0
    refusal: str | None = None


class DagRequest(Record, frozen=True):
    job: int
    offers: list[Offer] = []
    # The clusters to remove, with the reasons.
    removals: list[tuple[int, str]] = []
    attributes: dict[Annotated[str, Meta(pattern=_OWN_ATTRIBUTE)], int] = {}


class DagReply(Record, frozen=True):
    # None if the job is not in the queue, and then nothing was done.
    job: DagJob | None
    receipts: list[Receipt] = []
