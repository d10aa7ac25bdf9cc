"""Waiting for a job's end."""

import time

from gridherd.client.calls import Calls
from gridherd.client.errors import Unreachable
from gridherd.model.api.views import JobSummary
from gridherd.model.codec import read_answer

# Between tries, and the most by which a deadline is overrun.
PAUSE = 0.25


def wait_for_end(calls: Calls, id: int, deadline: float) -> JobSummary | None:
    """None if the deadline comes first, by `time.monotonic`."""
    connection, heard = calls.connection, time.monotonic()
    while True:
        # A quiet stream is opened anew, which tells a job that waits from a master that is gone.
        quiet = max(min(deadline - time.monotonic(), calls.timeout / 2), PAUSE)
        try:
            for line in connection.call(f"jobs/{id:d}/watch", timeout=quiet):
                job, heard = read_answer(line, JobSummary), time.monotonic()
                if not job.tasks.waiting and not job.tasks.running:
                    return job
                # The next wait on this stream would overrun.
                if heard + quiet > deadline + PAUSE:
                    break
        except Unreachable:
            if not connection.expects_master or time.monotonic() > heard + calls.timeout:
                raise
            time.sleep(max(min(deadline - time.monotonic(), PAUSE), 0))
        if time.monotonic() >= deadline:
            return None
