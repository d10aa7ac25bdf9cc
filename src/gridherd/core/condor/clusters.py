"""Admitting an HTCondor cluster: its number, and the states that its procs start in."""

from gridherd.classad import OverLimit, parse, strictly
from gridherd.core.condor import procs
from gridherd.core.condor.ads import classify
from gridherd.core.requests import check_routable
from gridherd.core.state import LiveJob, State
from gridherd.model.condor.events import Happening
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.condor.matching import Wanted
from gridherd.model.condor.procs import UNTOUCHED, HoldCode, HoldReason, Status
from gridherd.model.grid import STAGING
from gridherd.model.jobs import Hold, Progress, Submission
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.tasks import SINGLE, TaskSet
from gridherd.scheduler.shape import Kind

# A scheduling pass costs by their number.
MOST_REQUESTS = 10_000
IDS_KEPT = 10_000
_ON_HOLD = "submitted on hold at user's request"


def on_reserve_id(state: State, owner: Identity, request_key: str) -> int:
    """The number that this request's job will get. It is not stored, as nobody has been told it."""
    reserved = state.reserved_ids
    if (owner.uid, request_key) not in reserved:
        if len(reserved) >= IDS_KEPT:
            del reserved[next(iter(reserved))]
        state.last_job_id = reserved[owner.uid, request_key] = state.last_job_id + 1
    return reserved[owner.uid, request_key]


def check_cluster(state: State, spec: JobSpec, owner: Identity, now: float) -> None:
    """Raises `Refused`."""
    try:
        with strictly():
            _check_requests(state, spec, owner, now)
    except OverLimit as error:
        raise Refused(Refusal.AD, error) from None


def _check_requests(state: State, spec: JobSpec, owner: Identity, now: float) -> None:
    tasks = (spec.array or SINGLE).everything()
    job = LiveJob(Submission(0, owner, now, spec, ""), Progress(tasks))
    for count, ((universe, wants_script, wanted), _) in enumerate(
        classify(job, tasks, lambda ad: _asks(state, ad, now))
    ):
        if count >= MOST_REQUESTS:
            raise Refused(
                Refusal.AD, f"the procs of one cluster may make at most {MOST_REQUESTS} different requests"
            )
        if universe != JobAd(job, 1).value("JobUniverse", now):
            raise Refused(Refusal.AD, "the procs of one cluster must be of one universe")
        if wants_script and not (spec.request.pe and state.settings.site.mpi_script):
            raise Refused(
                Refusal.AD, "WantMpiScript needs the parallel universe, and the cluster's mpi_script"
            )
        if (match := wanted.request.match) and not match.local:
            check_routable(state, Kind.of(spec, owner, wanted.request))


def note_submitted(state: State, job: LiveJob, now: float) -> None:
    assert job.spec.ads
    ads, tasks = job.spec.ads, job.progress.unfinished
    procs.log(state, job, tasks, Happening.SUBMITTED, now)
    by_texts: dict[tuple[str | None, ...], list[int]] = {}
    for proc in range(ads.count) if ads.text("JobStatus", 0) == "5" or "JobStatus" in ads.varying else ():
        if ads.text("JobStatus", proc) == str(Status.HELD.value):
            by_texts.setdefault((ads.text("HoldReason", proc), ads.text("HoldReasonCode", proc)), []).append(
                proc + 1
            )
    for (reason, code), members in by_texts.items():
        held, text = TaskSet.of_each(members), parse(reason or "0").constant
        spooling = code == str(HoldCode.SPOOLING_INPUT.value)
        why = HoldReason(
            text if isinstance(text, str) else _ON_HOLD,
            HoldCode.SPOOLING_INPUT if spooling else HoldCode.SUBMITTED_ON_HOLD,
            None,
        )
        if text == STAGING and job.spec.gram:
            job.progress.holds[Hold.SYSTEM] = held
        else:
            job.progress.add_user_hold(held)
        procs.store(state, job, held, procs.held(UNTOUCHED, why))


def _asks(state: State, ad: JobAd, now: float) -> tuple[object, object, Wanted]:
    return ad.value("JobUniverse", now), ad.number("WantMpiScript", now), state.wants.of(ad, now)
