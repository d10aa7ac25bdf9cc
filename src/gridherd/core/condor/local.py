"""Procs of the local and scheduler universes. They run where they were submitted, and take no slot."""

from gridherd.core import attempts
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Grant, Share
from gridherd.scheduler.catalog import Instance

# For each user, or one of them could keep all others' DAGs from starting.
MOST_ON_A_HOST = 200


def start_local(state: State, now: float) -> None:
    closed: set[tuple[str, int]] = set()
    for (id, lot), count in list(state.local_lots.items()):
        job = state.jobs[id]
        for _ in range(0 if (job.spec.origin.host, job.owner.uid) in closed else count):
            if not isinstance(place := place_for(state, job), Instance):
                closed.add((job.spec.origin.host, job.owner.uid))
                break
            grant = Grant((Share(place.queue, place.host, 0),), rerunnable=True, tmp=place.values.tmpdir)
            booking = state.scheduler.resume(job.submission, grant, now)
            booking.lot = lot
            attempts.start(state, booking, now)


def place_for(state: State, job: LiveJob) -> Instance | str:
    """Or why there is none. A queue's states and limits do not count."""
    origin, catalog = job.spec.origin.host, state.scheduler.catalog
    why = f"no execd with a queue runs on {origin}, where it was submitted"
    for name, numbers in catalog.on_host.items():
        host = state.hosts[name]
        if origin in (name, host.facts.machine):
            if host.why_closed:
                why = f"{name} takes no jobs: {host.why_closed}"
            elif _count_on(state, name, job.owner.uid) >= MOST_ON_A_HOST:
                why = f"{name} runs {MOST_ON_A_HOST} of its owner's jobs of the local and scheduler universes"
            else:
                return catalog.instances[numbers[0]]
    return why


def _count_on(state: State, host: str, uid: int) -> int:
    shares = state.hosts[host].shares.items()
    return sum(not share.slots and state.jobs[id.job].owner.uid == uid for id, share in shares)
