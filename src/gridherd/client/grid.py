"""`Client.grid`."""

import math
import secrets
import time
from collections.abc import Iterator
from typing import Literal

from gridherd.client.calls import Calls
from gridherd.client.errors import Unreachable
from gridherd.model.api.grid import GridJob, NewGridJob, Rsl, Translation

WAIT_SECONDS = 20


class GridClient:
    """Jobs in GRAM's RSL. The text of an `ApiError` whose code is `gram_error` has GRAM's number."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    def translate(self, rsl: str) -> Translation:
        """The job that the site's policy would make of it. Nothing is submitted."""
        return self._calls.send("grid/translate", Translation, Rsl(rsl=rsl), repeatable=True)

    def submit(self, rsl: str, *, capture: bool = False, request_key: str = "") -> GridJob:
        """With `capture`, its standard output and error are kept for `output`.

        A job with `two_phase` comes back UNSUBMITTED with code 110, and needs `commit`.
        """
        job = NewGridJob(rsl=rsl, capture=capture, request_key=request_key or secrets.token_hex(16))
        return self._calls.send("grid/jobs", GridJob, job, repeatable=True)

    def commit(self, id: int) -> GridJob:
        return self._calls.send(f"grid/jobs/{id:d}/commit", GridJob, repeatable=True)

    def cancel(self, id: int) -> GridJob:
        """A job that has ended stays as it is."""
        return self._calls.send(f"grid/jobs/{id:d}/cancel", GridJob, repeatable=True)

    def status(self, id: int) -> GridJob:
        return self._calls.get(f"grid/jobs/{id:d}", GridJob)

    def wait(self, id: int, *, timeout: float | None = None) -> GridJob:
        """Until it is DONE or FAILED, across restarts of the master. Raises `TimeoutError`."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            wait = math.ceil(max(min(deadline - time.monotonic(), WAIT_SECONDS), 0))
            if (job := self._calls.get(f"grid/jobs/{id:d}", GridJob, wait=wait)).has_ended:
                return job
            if time.monotonic() >= deadline:
                raise TimeoutError(f"job {id} has not ended after {timeout} seconds")

    def output(self, id: int, stream: Literal["stdout", "stderr"] = "stdout") -> Iterator[bytes]:
        """What a job with `capture` wrote, once it has ended. A broken download goes on from where it was."""
        offset, pieces = 0, self._pieces(id, stream, 0)

        def next_piece() -> bytes:
            nonlocal pieces
            try:
                return next(pieces, b"")
            except Unreachable:
                pieces = self._pieces(id, stream, offset)
                raise

        while piece := self._calls.retrying(next_piece):
            offset += len(piece)
            yield piece

    def _pieces(self, id: int, stream: str, offset: int) -> Iterator[bytes]:
        path = f"/v1/grid/jobs/{id:d}/{stream}?offset={offset}"
        with self._calls.connection.exchange("GET", path, timeout=self._calls.timeout) as response:
            yield from iter(response.read1, b"")
