"""The connected hosts, and which jobs each has been told about."""

import asyncio

from msgspec.structs import replace

from gridherd.core.state import State
from gridherd.model.ads import ProcAds
from gridherd.model.changes import Changes
from gridherd.model.hosts import Configure, Describe, Forget, Launch, ToHost
from gridherd.model.jobs import Submission
from gridherd.model.settings import Route


class Link:
    def __init__(self) -> None:
        # None ends the link.
        self.outbox: asyncio.Queue[list[ToHost] | None] = asyncio.Queue()
        self.open = True

    def send(self, messages: list[ToHost]) -> None:
        self.outbox.put_nowait(messages)

    def close(self) -> None:
        self.open = False
        self.outbox.put_nowait(None)


def _for_hosts(submission: Submission) -> Submission:
    """Each attempt brings its own proc's attributes."""
    if (ads := submission.spec.ads) and ads.varying:
        return replace(submission, spec=replace(submission.spec, ads=ProcAds(ads.count, ads.common)))
    return submission


class Links:
    def __init__(self) -> None:
        self._by_host: dict[str, Link] = {}
        # For each job, the hosts that hold it and the version of it that they were sent.
        self._described: dict[int, dict[Link, Submission | None]] = {}

    def add(self, host: str, jobs: set[int]) -> Link:
        """`jobs` are those whose scripts the host kept from an earlier link."""
        if former := self._by_host.get(host):
            former.close()
        link = self._by_host[host] = Link()
        for job in jobs:
            self._described.setdefault(job, {})[link] = None
        return link

    def drop(self, host: str) -> None:
        self._by_host.pop(host).close()

    def drop_all(self) -> None:
        for host in list(self._by_host):
            self.drop(host)
        self._described.clear()

    def send_to_all(self, message: ToHost) -> None:
        for link in self._by_host.values():
            link.send([message])

    def address(self, changes: Changes, state: State) -> dict[Link, list[ToHost]]:
        """The messages to send once the changes are committed. A host that is away gets its own on return."""
        messages: dict[Link, list[ToHost]] = {}
        for (kind, name), setting in changes.settings.items():
            if isinstance(setting, Route) and name in self._by_host:
                messages[self._by_host[name]] = [Configure(setting)]
            elif kind is Route and name in self._by_host:
                self.drop(name)
        for host, instruction in changes.instructions:
            if (link := self._by_host.get(host)) is None:
                continue
            batch = messages.setdefault(link, [])
            if isinstance(instruction, Launch):
                submission = state.jobs[instruction.attempt.id.job].submission
                holders = self._described.setdefault(submission.id, {})
                if holders.get(link) is not submission:
                    holders[link] = submission
                    batch.append(Describe(_for_hosts(submission)))
            batch.append(instruction)
        for job in changes.progress:
            if job not in state.jobs:
                for link in self._described.pop(job, ()):
                    messages.setdefault(link, []).append(Forget(job))
        return messages
