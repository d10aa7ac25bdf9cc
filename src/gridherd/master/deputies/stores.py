"""A directory for each proc that has spooled or saved files. It goes when the proc enters the history.

In a system cluster it is in its owner's directory, which the master can see only through their courier.
"""

import asyncio
import os
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from functools import partial

from gridherd.core.state import State
from gridherd.master.deputies.couriers import Couriers
from gridherd.master.deputies.summoning import OWN, Deputies, Station, Unavailable
from gridherd.model.changes import Changes
from gridherd.model.spec import Identity
from gridherd.spool.database import CommitFailed

# Of the directories of open transactions, which lie beside the stores. None outlives its master.
UPLOADS = "uploads-"
LONGEST_PAUSE = 60.0
_STORE = re.compile(r"([0-9]{1,18})\.([0-9]{1,18})")


class Stores:
    def __init__(
        self,
        deputies: Deputies,
        courier: Couriers,
        state: Callable[[], State],
        commit: Callable[[], Awaitable[None]],
    ) -> None:
        # The master's own. In a system cluster it holds only uploads.
        self.directory = deputies.own.proc_files
        self._commit = commit
        self._deputies, self._courier, self._state = deputies, courier, state
        self._tasks: dict[int, set[int]] = {}
        self._owners: dict[int, Identity] = {}
        # For the quota: the bytes of each job's stores, and the jobs that must be measured anew.
        self.sizes: dict[int, int] = {}
        self.changed: set[int] = set()
        # What open transactions hold of it, by uid.
        self.reserved: Counter[int] = Counter()
        self._surveys: dict[int, asyncio.Task[None]] = {}
        self._errands: set[asyncio.Task[None]] = set()
        with suppress(FileNotFoundError):
            self._take_stock(OWN, self.directory, os.listdir(self.directory))
        if deputies.is_system:
            for owner in {job.owner for job in state().queue() if job.spec.ads}:
                self._keep_trying(partial(self._survey, owner))

    def directory_of(self, owner: Identity) -> str:
        return self._deputies.home_of(owner).proc_files

    def path(self, owner: Identity, job: int, task: int) -> str:
        return f"{self.directory_of(owner)}/{job}.{task - 1}"

    def use(self, owner: Identity, job: int, task: int) -> str:
        self._tasks.setdefault(job, set()).add(task)
        self._owners[job] = owner
        self.sizes.setdefault(job, 0)
        self.changed.add(job)
        return self.path(owner, job, task)

    async def know_of(self, owner: Identity) -> None:
        """Until this has returned, what earlier masters stored for the user is missing. Raises OSError."""
        if self._deputies.is_system:
            await self._survey(owner)

    def has(self, job: int, task: int) -> bool:
        return task in self._tasks.get(job, ())

    def paths_of(self, job: int) -> list[str]:
        return [self.path(self._owners[job], job, task) for task in self._tasks.get(job, ())]

    def forget(self, job: int) -> None:
        self._tasks.pop(job, None)
        self._owners.pop(job, None)
        self.sizes.pop(job, None)
        self.changed.discard(job)

    def follow(self, committed: Changes) -> None:
        for job in self._tasks.keys() & committed.procs.keys():
            tasks, owner = self._tasks[job], self._owners[job]
            departed = {
                task for task, proc in committed.procs[job].items() if proc.in_history and task in tasks
            }
            self.remove(self._deputies.at_master(owner), [self.path(owner, job, task) for task in departed])
            tasks -= departed
            self.changed.add(job)
            if not tasks:
                self.forget(job)

    def remove(self, station: Station, paths: list[str]) -> None:
        """If this fails, the next master tries again."""
        if paths:
            self._keep_trying(lambda: self._courier.run(station, {"remove": paths}))

    def _keep_trying(self, errand: Callable[[], Coroutine[None, None, object]]) -> None:
        async def persist() -> None:
            pause = 1.0
            while True:
                with suppress(OSError, CommitFailed):
                    await errand()
                    return
                await asyncio.sleep(pause := min(pause * 2, LONGEST_PAUSE))

        self._errands.add(task := asyncio.create_task(persist()))
        task.add_done_callback(self._errands.discard)

    async def _survey(self, owner: Identity) -> None:
        survey = self._surveys.get(owner.uid)
        if survey is None or (survey.done() and survey.exception()):
            survey = self._surveys[owner.uid] = asyncio.create_task(self._ask_for_names(owner))
        await asyncio.shield(survey)

    async def _ask_for_names(self, owner: Identity) -> None:
        station, directory = self._deputies.at_master(owner), self.directory_of(owner)

        async def take(names: bytes) -> None:
            # A proc whose end is not yet on the disk could come back, and need its store.
            await self._commit()
            self._take_stock(station, directory, names.decode(errors="replace").split("/"))

        if failure := await self._courier.ask(station, {"survey": directory}, take):
            raise Unavailable(failure.text)

    def _take_stock(self, station: Station, directory: str, names: Iterable[str]) -> None:
        departed = []
        for name in names:
            match = _STORE.fullmatch(name)
            job = self._state().queued(int(match[1])) if match else None
            is_theirs = job and self._deputies.at_master(job.owner) == station
            if match and job and is_theirs and (task := int(match[2]) + 1) in job.queued:
                self.use(job.owner, job.id, task)
            elif match or name.startswith(UPLOADS):
                departed.append(f"{directory}/{name}")
        self.remove(station, departed)
