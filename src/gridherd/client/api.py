"""`gridherd.Client`."""

import math
import os
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import msgspec

from gridherd.client import Connection
from gridherd.client.calls import Calls
from gridherd.client.errors import Error
from gridherd.client.fetching import Fetcher, listing, place_of
from gridherd.client.grid import GridClient
from gridherd.client.transaction import Transaction
from gridherd.client.uploading import Inputs
from gridherd.client.waiting import wait_for_end
from gridherd.model.api.files import FileRole, SpooledProc
from gridherd.model.api.operations import (
    AnyControl,
    AttributeValue,
    Changed,
    DryRun,
    EditJobs,
    HoldJobs,
    NewCluster,
    NewJob,
    ReleaseJobs,
    RemoveJobs,
    Submitted,
    TransactionStatus,
)
from gridherd.model.api.queries import Event, EventPage, ProcPage
from gridherd.model.api.views import JobDetail, JobSummary
from gridherd.wire.home import CA_VARIABLE, URL_VARIABLE, Home, find_home
from gridherd.wire.remote import BadRemote, Remote

EVENT_WAIT_SECONDS = 20
_OPEN: ContextVar[Mapping["Client", Transaction]] = ContextVar("transactions", default=MappingProxyType({}))


class Client:
    """A cluster's queue. Threads may share one, and `with Client() as client:` closes its connections.

    With no arguments, the cluster is the one at `GRIDHERD_URL` if that is set, and else the local one.
    `home` names another local cluster's directory. `token` and `ca_file` go with a URL, and default to
    `GRIDHERD_TOKEN`, or else the user's grid token, and `GRIDHERD_CA_FILE`.

    A call waits up to `timeout` seconds for an answer, or for a master that has gone away to come back.
    Then it raises `Unreachable`. What the master turns down raises `ApiError`.

    `grid` has the calls for jobs in GRAM's RSL.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        home: str | os.PathLike[str] | None = None,
        timeout: float = 60,
    ) -> None:
        url = url or (None if home else os.environ.get(URL_VARIABLE))
        if home if url else (token or ca_file):
            raise Error("give either a url, with its token and ca_file, or a home")
        try:
            remote = Remote(url, token, ca_file or os.environ.get(CA_VARIABLE) or None) if url else None
        except BadRemote as error:
            raise Error(error) from None
        self._calls = Calls(Connection(Home(os.path.abspath(home)) if home else find_home(), remote), timeout)
        self.grid = GridClient(self._calls)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the idle connections. A later call opens a new one."""
        self._calls.connection.close()

    def submit(self, job: NewJob, *, inputs: Inputs | None = None) -> Submitted:
        """Submit a `Command`, `QsubScript`, `SubmitDescription` or `JobAds`.

        If the connection breaks, the request is sent again under its key, so that there is just one job.

        With `inputs`, as for `upload`, a description or ads are spooled, and `fetch_outputs` gets their
        outputs. The job's `directory` is then this process's by default.
        """
        if inputs is not None:
            if not isinstance(job, NewCluster):
                raise Error("only a SubmitDescription or JobAds can have inputs")
            with nullcontext() if self._transaction else self.transaction():
                self.upload(inputs)
                directory = job.directory or os.getcwd()
                return self.submit(msgspec.structs.replace(job, spool=True, directory=directory))
        if self._transaction:
            return self.submit_many([job])[0]
        keyed = job if job.request_key else msgspec.structs.replace(job, request_key=secrets.token_hex(16))
        return self._calls.send("jobs", Submitted, keyed, repeatable=True)

    def submit_many(self, jobs: Iterable[NewJob]) -> list[Submitted]:
        """Submit all of these jobs or none. An error's `field` begins with the index of the one at fault."""
        if transaction := self._transaction:
            return transaction._add("jobs", list[Submitted], list(jobs))
        with self.transaction():
            return self.submit_many(jobs)

    def upload(self, inputs: Inputs) -> None:
        """Send files and directories into the open transaction, for its jobs that have `spool`.

        Give their paths, or a mapping from the paths that jobs name to local paths or to bytes. A relative
        name stands below a job's `directory`. After a broken connection, a file goes on from where it was.
        """
        if not self._transaction:
            raise RuntimeError("files can be uploaded only in a transaction")
        self._transaction._upload(inputs)

    def files(self, id: int, proc: int | None = None) -> list[SpooledProc]:
        """The files that the cluster keeps for a spooled job's procs."""
        return listing(self._calls, id, proc)

    def fetch_outputs(
        self,
        id: int,
        directory: str | os.PathLike[str] = ".",
        *,
        proc: int | None = None,
        remaps: Mapping[str, str | os.PathLike[str]] | None = None,
        anywhere: bool = False,
        keep: bool = False,
    ) -> list[Path]:
        """Fetch the outputs and logs of a spooled job's procs that have ended, and return their paths.

        `directory` takes the place of the one that the job was submitted from. A file appears only once it
        is whole and has its checksum, and a call that was broken off is resumed by the next. Each proc then
        leaves the queue with its files, unless `keep` is set.

        The job's own streams and remaps apply, but come from the master. So if one leads out of `directory`,
        nothing is fetched, unless `anywhere` is set or `remaps` has another path for that file.
        """
        root, own = Path(directory).absolute(), {name: Path(path) for name, path in (remaps or {}).items()}
        wanted = {
            found.proc: [
                (file, place_of(found, file, root, own, anywhere=anywhere))
                for file in found.files
                if file.role is not FileRole.INPUT
            ]
            for found in self.files(id, proc)
            if found.ended
        }
        fetcher = Fetcher(self._calls, id)
        for number, files in wanted.items():
            for file, place in files:
                fetcher.fetch(number, file, place)
        for number in () if keep else wanted:
            fetcher.let_go(number)
        return list(dict.fromkeys(place for files in wanted.values() for _, place in files))

    def dry_run(self, job: NewJob) -> DryRun:
        """The job as the cluster would take it. Nothing is submitted."""
        return self._calls.send("dry-run", DryRun, job, repeatable=True)

    @contextmanager
    def transaction(self, *, timeout: float = 300) -> Iterator[Transaction]:
        """Make one operation of the submissions, holds, releases, removals and edits in a `with` block.

        It takes in this client's calls from this thread or asyncio task. Leaving the block commits it,
        and an exception aborts it, as do `timeout` seconds without a call. Submissions return their ids
        at once. The other operations return None, and the transaction's `result` tells what they did.
        """
        if self._transaction:
            raise RuntimeError("transactions cannot be nested")
        transaction = Transaction(self._calls, timeout)
        before = _OPEN.set({**_OPEN.get(), self: transaction})
        try:
            yield transaction
            transaction._commit()
        except BaseException:
            transaction._abort()
            raise
        finally:
            _OPEN.reset(before)

    def hold(self, *ids: int | str, constraint: str | None = None, reason: str = "") -> Changed | None:
        """Hold jobs (`7`) or procs (`"7.0"`), those that meet a ClassAd constraint, or those that are both.

        With no ids, as from an empty list, the constraint alone chooses. The answer says what changed,
        and why any did not. In a transaction it is None.
        """
        return self._control(HoldJobs(ids=list(ids) or None, constraint=constraint, reason=reason))

    def release(self, *ids: int | str, constraint: str | None = None, reason: str = "") -> Changed | None:
        """Release held procs. They are chosen as for `hold`."""
        return self._control(ReleaseJobs(ids=list(ids) or None, constraint=constraint, reason=reason))

    def remove(
        self, *ids: int | str, constraint: str | None = None, reason: str = "", force: bool = False
    ) -> Changed | None:
        """Remove procs, chosen as for `hold`. With `force`, running ones leave without their hosts' word."""
        return self._control(
            RemoveJobs(ids=list(ids) or None, constraint=constraint, reason=reason, force=force)
        )

    def edit(
        self, *ids: int | str, constraint: str | None = None, attributes: Mapping[str, AttributeValue]
    ) -> Changed | None:
        """Set attributes of HTCondor procs, chosen as for `hold`."""
        return self._control(
            EditJobs(ids=list(ids) or None, constraint=constraint, attributes=dict(attributes))
        )

    def job(self, id: int) -> JobDetail:
        """A job, finished or not, with its attempts and why it waits."""
        return self._calls.get(f"jobs/{id:d}", JobDetail)

    def query(
        self,
        constraint: str | None = None,
        attributes: Iterable[str] | None = None,
        *,
        job: int | None = None,
        history: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """The ads of the queue's procs by number, or with `history`, of ended ones, the latest first.

        `attributes` names those that are wanted. Pages are fetched as the iterator gets to them.
        """
        names = attributes if isinstance(attributes, str | None) else ",".join(attributes)
        route, after = "history" if history else "procs", None
        while True:
            page = self._calls.get(
                route, ProcPage, constraint=constraint, attributes=names, job=job, after=after
            )
            yield from page.ads
            if (after := page.next) is None:
                return

    def events(
        self, after: str | None = None, *, job: int | None = None, follow: bool = True
    ) -> Iterator[Event]:
        """The events after a cursor, in the order that they were committed, across restarts of the master.

        `after` is an event's `cursor`, "now" for the moment of this call, or None for the oldest that is
        kept. Without `follow`, it stops once it has caught up.
        """
        cursor = self._calls.get("events", EventPage, after=after, limit=1).next if after == "now" else after
        return self._events(cursor, job, follow)

    def wait(self, id: int, *, timeout: float | None = None) -> JobSummary:
        """Wait until a job has ended, or has only tasks in the error state left.

        It goes on across a restart of the master, and raises `TimeoutError` after `timeout` seconds.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        if job := wait_for_end(self._calls, id, deadline):
            return job
        raise TimeoutError(f"job {id} has not ended after {timeout} seconds")

    @property
    def _transaction(self) -> Transaction | None:
        return _OPEN.get().get(self)

    def _control(self, control: AnyControl) -> Changed | None:
        if transaction := self._transaction:
            transaction._add("control", TransactionStatus, control)
            return None
        return self._calls.send("control", Changed, control, repeatable=False)

    def _events(self, after: str | None, job: int | None, follow: bool) -> Iterator[Event]:
        while True:
            page = self._calls.get(
                "events", EventPage, after=after, job=job, wait=EVENT_WAIT_SECONDS * follow
            )
            yield from page.events
            if not follow and not page.more:
                return
            after = page.next
