"""The pass after one job ends, with 1,000 busy hosts, 100,000 waiting jobs and 32 reservations."""

import random
import statistics
import time

from harness import say

from gridherd.core.admission import Submit, on_submit
from gridherd.core.dispatch import on_tick
from gridherd.core.endings import on_reports
from gridherd.core.hosts import on_host_joined
from gridherd.core.restore import restore
from gridherd.model.attempts import Cause, Outcome, Result
from gridherd.model.changes import Stored
from gridherd.model.hosts import Ended, Hello, HostFacts
from gridherd.model.spec import Identity, JobSpec, Request

HOSTS, SLOTS, WAITING, CLASSES, RESERVATIONS, PASSES = 1000, 8, 100_000, 200, 32, 200
USERS = [Identity(uid, f"user{uid}", uid, "users") for uid in range(20)]


def spec_for(seconds: int, memory: int, slots: int, reserve: bool) -> JobSpec:
    resources = ("h_rt", str(seconds)), ("mem_free", f"{memory}M")
    request = Request(resources, pe="mpi" if slots > 1 else None, slots=((slots, slots),))
    return JobSpec("job", "job", request=request, reserve=reserve)


def main() -> None:
    chance, now = random.Random(1), 1e9
    state = restore(Stored(), now)
    for number in range(HOSTS):
        on_host_joined(state, Hello(HostFacts(f"node{number}", SLOTS, SLOTS * 2**31, "any"), 0, "boot"), now)

    def submit(spec: JobSpec, user: Identity) -> None:
        on_submit(state, Submit(spec, user, str(state.last_job_id)), now)

    # The running jobs end at many different times, which is what makes a timeline long.
    for _ in range(HOSTS * SLOTS):
        submit(spec_for(chance.randint(600, 86400), 1024, 1, False), chance.choice(USERS))
    # A pass starts only so many.
    while on_tick(state, now) <= now:
        pass
    classes = [
        (
            spec_for(
                600 * (1 + n),
                256 * (1 + n % 8),
                16 * (1 + n) if n < RESERVATIONS else 1 + n % 4,
                n < RESERVATIONS,
            ),
            user,
        )
        for n, user in zip(range(CLASSES), USERS * CLASSES, strict=False)
    ]
    for number in range(WAITING):
        submit(*classes[number % CLASSES])
    began = time.perf_counter()
    on_tick(state, now)
    say("first pass, which makes the reservations", f"{(time.perf_counter() - began) * 1e3:.0f} ms")
    assert len(state.bookings) == HOSTS * SLOTS and len(state.scheduler.claims()) == RESERVATIONS

    times = []
    for _ in range(PASSES):
        now += 1
        attempt = state.attempt(chance.choice(list(state.bookings)))
        assert attempt
        state.take_changes()
        began = time.perf_counter()
        on_reports(state, attempt.host, [Ended(attempt.id, Result(Outcome(Cause.FINISHED, 0)))], now)
        on_tick(state, now)
        times.append((time.perf_counter() - began) * 1e3)
    median, high = statistics.median(times), statistics.quantiles(times, n=100)[94]
    say("pass after one job ends", f"median {median:.1f} ms, p95 {high:.1f} ms, most {max(times):.1f} ms")


if __name__ == "__main__":
    main()
