"""When a task will be past the site's time limits. A job has one alarm, however many tasks it has.

All of a task's life counts, as running or as waiting, so neither a hold nor a restart resets a limit.
"""

import math
from typing import NamedTuple

from gridherd.core.condor.ads import ad_of
from gridherd.core.site_ads import QUEUE_LIMIT, RUN_LIMIT
from gridherd.core.state import LiveJob, State
from gridherd.model.checkpoints import NO_LEGACY
from gridherd.model.condor.job_ad import JobAd


class Deadline(NamedTuple):
    at: float
    setting: str = ""
    attribute: str = ""
    seconds: float = 0


NONE = Deadline(math.inf)


def deadline_of(ad: JobAd) -> Deadline:
    job, attempt = ad.job, ad.attempt
    if attempt and (attempt.deleted_by or attempt.cleanup):
        return NONE
    ran = (attempt.legacy if attempt else job.progress.legacies.get(ad.task, NO_LEGACY)).ran_s
    if ad.run:
        setting, attribute, since = "max_run_time", RUN_LIMIT, ad.run.started_at - ran
    else:
        setting, attribute, since = "max_queue_time", QUEUE_LIMIT, job.submission.submitted_at + ran
    if (allowed := getattr(job.spec.terms, setting)) is None:
        return NONE
    seconds = min(ad.number(attribute, 0) or allowed, allowed)
    return Deadline(since + seconds, setting, attribute, seconds)


def watch_task(state: State, job: LiveJob, task: int) -> None:
    """It has begun to run, or to wait again."""
    if job.spec.terms.has_limits:
        ring_by(state, job, deadline_of(ad_of(job, task)).at)


def ring_by(state: State, job: LiveJob, at: float) -> None:
    if job.spec.terms.has_limits and at < job.limits_due:
        job.limits_due = at
        state.limit_alarms.set(job.id, [0], at)


def forget(state: State, job: LiveJob) -> None:
    if job.limits_due < math.inf:
        job.limits_due = math.inf
        state.limit_alarms.set(job.id, [0], math.inf)
