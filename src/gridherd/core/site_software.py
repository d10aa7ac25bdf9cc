"""Attempts that found a worker without the site's software."""

from msgspec.structs import replace

from gridherd.core import jobs
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Attempt, Cause, Outcome, Result
from gridherd.model.spec import JobSpec
from gridherd.model.terms import LACKS_SOFTWARE

# The check comes first. An attempt that lasted longer, transfers included, had passed it.
LONGEST_CHECK = 300
HOSTS_KEPT = 50


def understood(spec: JobSpec, attempt: Attempt, result: Result) -> Result:
    outcome, software = result.outcome, spec.terms.worker_software
    if not (software and outcome.cause is Cause.FINISHED and outcome.signal == LACKS_SOFTWARE):
        return result
    if result.started_at and result.ended_at and result.ended_at - result.started_at > LONGEST_CHECK:
        return result
    detail = f"{_worker(attempt, result)} lacks the site's worker_software, {software}"
    return replace(result, outcome=Outcome(Cause.NO_SOFTWARE, detail=detail))


def shun(state: State, job: LiveJob, attempt: Attempt, result: Result, now: float) -> Attempt:
    """Wait, for longer each time, and then look elsewhere first. The software may yet be installed."""
    jobs.pause(state, job, now + jobs.back_off(attempt.id.number))
    host, legacy = _worker(attempt, result), attempt.legacy
    lacking = (*(name for name in legacy.lacking if name != host), host)[-HOSTS_KEPT:]
    if not attempt.grant.routing and lacking != legacy.lacking:
        wishes = dict(job.spec.request.soft_resources) | {"hostname": f"!({'|'.join(lacking)})"}
        request = replace(job.spec.request, soft_resources=tuple(wishes.items()))
        jobs.unindex(state, job)
        job.submission = replace(job.submission, spec=replace(job.spec, request=request))
        jobs.index(state, job)
        state.changes.submissions.append(job.submission)
    return replace(attempt, legacy=replace(legacy, lacking=lacking))


def _worker(attempt: Attempt, result: Result) -> str:
    return replace(attempt, process=result.process or attempt.process).machine_name
