"""A route's state with its store and its batches' directories."""

import os
import secrets
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from gridherd.dialects.gridengine.environment import Site
from gridherd.dialects.gridengine.root import arch_name
from gridherd.host.route import RouteState
from gridherd.model.attempts import AttemptId
from gridherd.model.hosts import Report
from gridherd.model.jobs import Submission
from gridherd.model.settings import Route
from gridherd.routes.engine import Batch, Letter, Ticket
from gridherd.routes.store import Store, StoredBatch
from gridherd.transfer.receiving import sync
from gridherd.wire.files import remove_tree
from gridherd.wire.frames import to_bytes
from gridherd.wire.home import Home


def site_of(home: Home, route: str) -> Site:
    # The cluster's commands lie under this machine's architecture, and a job's PATH must lead there.
    arch = arch_name(os.uname().machine)
    return Site(home, route, arch, "/tmp", os.path.expanduser("~"), os.environ.get("SHELL", "/bin/sh"))


def root_of(site: Site, route: Route, identity: str) -> Path:
    """Several clusters and routes may be given the same directory."""
    if route.directory:
        return Path(route.directory, f"gridherd-{identity}")
    return Path(site.cluster.route(site.host), "batches")


class Books:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._home = Path(site.cluster.route(site.host))
        self.store = Store(str(self._home / "route.db"))
        self.state = RouteState()
        self.batches: dict[str, Batch] = {}
        # Each attempt's job, as it was described at the launch.
        self.jobs: dict[AttemptId, Submission] = {}
        self._unsaved: list[StoredBatch] = []
        known = self.store.progress()
        for stored in self.store.batches():
            tag = stored.tag
            self.batches[tag] = Batch(tag, stored.job, stored.attempts, site, Path(stored.directory))
            for attempt in stored.attempts:
                if (progress := known.get(attempt.id)) and progress.tag == tag:
                    self.state.restore(attempt, progress)
                    self.jobs[attempt.id] = stored.job
            if tag not in self.state.batches:
                self.state.spent.append(tag)

    def root(self, route: Route) -> Path:
        return root_of(self._site, route, self.store.memory.identity)

    def draft(self, ids: Sequence[AttemptId], route: Route) -> Batch:
        job = self.jobs[ids[0]]
        attempts = tuple(self.state.flights[id].attempt for id in ids if self.jobs[id] is job)
        tag = f"gridherd-{job.id}-{secrets.token_hex(8)}"
        return Batch(tag, job, attempts, self._site, self.root(route) / tag)

    def enter(self, batch: Batch, *, traced: bool) -> None:
        self.batches[batch.tag] = batch
        self._unsaved.append(StoredBatch(batch.tag, batch.job, batch.attempts, str(batch.directory)))
        self.state.on_sending(batch.tag, [attempt.id for attempt in batch.attempts], traced=traced)

    def tickets(self, ids: Sequence[AttemptId]) -> list[Ticket]:
        progresses = ((id, self.state.flights[id].progress) for id in ids)
        return [Ticket(self.batches[p.tag], id, p.engine_id) for id, p in progresses if p.tag and p.engine_id]

    def commit(self, now: float) -> list[Report]:
        """Return what the master may now be told."""
        state = self.state
        before = state.restless.keys() | state.unsaved
        state.settle(now)
        gone = before - state.flights.keys()
        for id in gone:
            self.jobs.pop(id, None)
        # One that is in no batch needs no record: the master launches it again.
        records = {id: state.flights[id].progress for id in state.unsaved - gone}
        stored = {id: progress if progress.tag else None for id, progress in records.items()}
        if stored or gone:
            self.store.save(self._unsaved, stored | dict.fromkeys(gone))
        news, state.news, state.unsaved, self._unsaved = state.news, [], set(), []
        return news

    def strays(self, route: Route) -> Iterator[Path]:
        """The directories of batches that a killed route had not stored yet."""
        known = set(self.batches)
        return (path for path in self.root(route).glob("gridherd-*") if path.name not in known)


def probe(root: Path) -> None:
    """Raises OSError unless files can be made there. A missing parent may be a missing mount."""
    root.mkdir(exist_ok=True)
    with tempfile.TemporaryFile(dir=root, buffering=0) as file:
        file.write(b"\n")


def write_files(batch: Batch, letter: Letter) -> None:
    try:
        batch.directory.mkdir()
        for name, text in letter.files.items():
            path = batch.directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(to_bytes(text))
            path.chmod(0o700)
            sync(str(path))
        # This machine may be the one that serves them, and the jobs outlive its reboot.
        sync(str(batch.directory))
        sync(str(batch.directory.parent))
    except OSError:
        remove_tree(str(batch.directory))
        raise
