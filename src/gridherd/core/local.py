"""Procs of the local and scheduler universes. They run where they were submitted, and take no slot."""

from gridherd.core import attempts
from gridherd.core.state import LiveJob, State
from gridherd.model.attempts import Grant, Share
from gridherd.scheduler.catalog import Instance

MOST_ON_A_HOST = 200


def start_local(state: State, now: float) -> None:
    closed: set[str] = set()
    for (id, lot), count in list(state.local_lots.items()):
        job = state.jobs[id]
        for _ in range(0 if job.spec.origin.host in closed else count):
            if not isinstance(place := place_for(state, job), Instance):
                closed.add(job.spec.origin.host)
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
            elif sum(not share.slots for share in host.shares.values()) >= MOST_ON_A_HOST:
                why = f"{name} runs {MOST_ON_A_HOST} jobs of the local and scheduler universes"
            else:
                return catalog.instances[numbers[0]]
    return why
