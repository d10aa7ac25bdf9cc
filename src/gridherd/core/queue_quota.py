"""Each user's share of the master's memory."""

from collections.abc import Mapping

from gridherd.core.roles import Tenancy
from gridherd.core.state import LiveJob, State
from gridherd.model.quantities import parse_size, say_size
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import JobSpec

QUOTA_IN_SYSTEM_CLUSTER = "1G"
# For a job's records and its places in the indexes.
LEAST_WEIGHT = 3000
FREE_EDIT = 1000


def size_of(spec: JobSpec) -> int:
    """Roughly, in bytes."""
    size = 1000 + len(spec.script or "") + len(spec.command) + sum(map(len, spec.arguments))
    for named in spec.environment, spec.context, spec.origin.variables, spec.ads.common if spec.ads else {}:
        if named:
            size += sum(map(len, named)) + sum(map(len, named.values()))
    columns = spec.ads.varying.values() if spec.ads else ()
    return size + sum(len(text or "") for column in columns for text in column)


def size_of_edits(edits: Mapping[str, str]) -> int:
    """Small ones are free, so that a job can report its progress for ever."""
    return max(sum(len(name) + len(text) for name, text in edits.items()) - FREE_EDIT, 0)


def check_edits_fit(state: State, tenancy: Tenancy, user: str, edits: Mapping[str, str]) -> None:
    if size := size_of_edits(edits):
        check_room(state, tenancy, user, 0, size)


def weigh(state: State, job: LiveJob, more: int) -> None:
    job.weight += more
    state.weights[job.submission.owner.user] += more


def check_room(state: State, tenancy: Tenancy, user: str, jobs: int, size: int) -> None:
    """Raises `Refused` unless the user has room for so many more jobs, of this size together."""
    quota = state.settings.cluster.queue_quota or (QUOTA_IN_SYSTEM_CLUSTER if tenancy.is_system else None)
    if quota and state.weights[user] + jobs * LEAST_WEIGHT + size > parse_size(quota):
        held = f"{state.job_counts[user]} jobs take {say_size(state.weights[user])}"
        raise Refused(Refusal.TOO_MANY_JOBS, f"{quota} of jobs are allowed per user by queue_quota ({held})")
