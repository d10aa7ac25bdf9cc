"""What jobs have used, as the API and the usage records tell it. The unit is a run: an attempt that began."""

from typing import Annotated, Literal

from msgspec import Meta

from gridherd.model.accounting import DEFAULT_ACCOUNT
from gridherd.model.api.queries import Parameters
from gridherd.model.api.views import View
from gridherd.model.attempts import Cause, PastAttempt
from gridherd.model.jobs import Submission
from gridherd.model.reasons import say_time

Seconds = Annotated[int, Meta(ge=0, le=10**12)]


class RunsWanted(Parameters, frozen=True):
    since: Annotated[Seconds, Meta(description="Runs that ended at this Unix time or later.")] = 0
    until: Annotated[Seconds, Meta(description="Runs that ended before this Unix time.")] = 10**12
    user: Annotated[str | None, Meta(description="Only this user's.")] = None
    group: Annotated[str | None, Meta(description="Only this accounting group's.")] = None


class UsageWanted(RunsWanted, frozen=True):
    by: Literal["user", "group", "both"] = "both"


class UsageTotals(View, frozen=True):
    # None for the one that is not summed by. Jobs without a group have "".
    user: str | None
    group: str | None
    # A task or proc counts as a job in the period in which its first run ended.
    jobs: int
    runs: int
    failed_runs: int
    wall_s: float
    # The wall time of each run, times its slots.
    slot_s: float
    cpu_s: float


class UsageRecord(View, frozen=True):
    # The same whenever the run is reported, and unique among all clusters.
    id: str
    global_job_id: str
    local_job_id: str
    name: str
    run: int
    user: str
    group: str
    account: str | None
    project: str | None
    # From a grid token. They are private to the job's owner and to operators.
    issuer: str | None
    subject: str | None
    vo: str | None
    grid_groups: list[str]
    submit_host: str
    queue: str
    # The first ran the script. For a routed job they are the engine's.
    hosts: list[str]
    engine_id: str | None
    slots: int
    started_at: str
    ended_at: str
    cause: Cause
    exit_code: int | None
    signal: int | None
    wall_s: float
    user_s: float
    system_s: float
    peak_memory: int


def run_number(past: PastAttempt) -> int:
    """From 1, or 0 for an attempt that never began. It counts as `restarts` does, so only one is first."""
    may_have_run = past.outcome.cause in (Cause.HOST_RESTARTED, Cause.LEASE_EXPIRED)
    began = past.process and (past.final or past.grant.routing)
    return past.restarts + 1 if past.outcome.ran or may_have_run or began else 0


def accounting_group(user: str, account: str | None, project: str | None) -> str:
    """HTCondor's accounts are `group.user`, or the user alone."""
    if account and account not in (DEFAULT_ACCOUNT, user):
        return account.removesuffix(f".{user}")
    return project or ""


def usage_record(cluster: str, job: Submission, past: PastAttempt) -> UsageRecord:
    spec, grant, task = job.spec, past.grant, past.id.task
    label = f"{job.id}.{task - 1}" if spec.ads else f"{job.id}.{task}" if spec.array else str(job.id)
    identity = spec.grid.identity if spec.grid else None
    allocation = past.process.allocation if past.process else None
    hosts = [host for host, _ in allocation.hosts] if allocation else []
    return UsageRecord(
        id=f"{cluster}:{job.id}.{task}.{past.id.number}",
        global_job_id=f"gridherd.{cluster}#{label}#{int(job.submitted_at)}",
        local_job_id=label,
        name=spec.name,
        run=run_number(past),
        user=job.owner.user,
        group=accounting_group(job.owner.user, past.account or spec.account, grant.project),
        account=past.account or spec.account,
        project=grant.project,
        issuer=identity.issuer if identity else None,
        subject=identity.subject if identity else None,
        vo=identity.vo if identity else None,
        grid_groups=list(identity.groups) if identity else [],
        submit_host=spec.origin.host,
        queue=grant.shares[0].queue,
        hosts=list(dict.fromkeys(hosts or (share.host for share in grant.shares))),
        engine_id=past.engine_id,
        slots=grant.slots,
        started_at=say_time(past.started_at),
        ended_at=say_time(past.ended_at),
        cause=past.outcome.cause,
        exit_code=past.outcome.exit_code,
        signal=past.outcome.signal,
        wall_s=past.usage.wall_s,
        user_s=past.usage.user_s,
        system_s=past.usage.system_s,
        peak_memory=past.usage.peak_memory,
    )
