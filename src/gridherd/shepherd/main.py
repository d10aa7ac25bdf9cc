"""The shepherd's loop: take an order, mind the job, report, and wait for the next.

It listens on a socket that only it holds, so an execd can connect if and only if it lives.
It reads an old connection to its end before it takes a new one. The record that greets a
restarted execd therefore covers every order that the former execd sent.
"""

from __future__ import annotations

import json
import os
import resource
import select
import signal
import socket
import sys
import time

from gridherd.shepherd import keeper, processes, scratch
from gridherd.shepherd.job import RunningJob
from gridherd.shepherd.limits import NEVER
from gridherd.shepherd.proc import RunningProc
from gridherd.shepherd.protocol import UNSENT
from gridherd.wire.privileges import CANNOT_BECOME, CannotBecome, become

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Order, Record

IDLE_SECONDS = 60
# A job that ends sooner than this costs one report, not two.
QUIET_SECONDS = 0.05

_from_json = json.JSONDecoder().raw_decode
_to_json = json.JSONEncoder(check_circular=False).encode


class Shepherd:
    def __init__(self, listener: socket.socket, slate: int) -> None:
        self._listener = listener
        self._slate = slate
        self._link: socket.socket | None = None
        self._poll = select.poll()
        self._unread = bytearray()
        # The rest of a line that the link had no room for, and whether a later record is to follow.
        self._unsent = b""
        self._must_report = False
        self._record: Record = {}
        self._line = b"{}\n"
        self._job: RunningJob | None = None
        self._scratch_roots: set[str] = set()
        self._announce_at = NEVER
        self._idle_since = time.monotonic()
        self._patience = IDLE_SECONDS

    @property
    def _retire_at(self) -> float:
        return self._idle_since + self._patience

    def run(self) -> None:
        woken, waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
        self._poll.register(woken, select.POLLIN)
        self._poll.register(self._listener, select.POLLIN)
        while self._job or time.monotonic() < self._retire_at:
            ready = self._wait()
            if woken in ready:
                os.read(woken, 4096)
            # The job comes first: one that has ended by itself was not killed.
            if self._job:
                self._mind(self._job)
            if ready.get((self._link or self._listener).fileno(), 0) & ~select.POLLOUT:
                self._listen()
            self._send()
        for root in self._scratch_roots:
            scratch.remove_root(root)
        self._record["has_swept"] = True
        self._write_slate()

    def _wait(self) -> dict[int, int]:
        """Return the events of each descriptor that has any."""
        announce_at = self._announce_at if "pid" in self._record else NEVER
        deadline = min(announce_at, self._job.next_deadline) if self._job else self._retire_at
        if self._link:
            self._poll.register(self._link, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        # `poll` takes no more than 24 days.
        seconds = min(max(deadline - time.monotonic(), 0), 86400)
        return dict(self._poll.poll(seconds * 1000))

    def _listen(self) -> None:
        if self._link is None:
            self._link = self._listener.accept()[0]
            self._poll.unregister(self._listener)
            self._patience = IDLE_SECONDS
            self._must_report = True
            return
        try:
            received = self._link.recv(2**16)
        except ConnectionError:
            received = b""
        if not received:
            self._poll.unregister(self._link)
            self._poll.register(self._listener, select.POLLIN)
            self._link.close()
            self._link = None
            self._unread.clear()
            self._unsent = b""
            return
        self._unread += received
        if b"\n" in received:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._obey(line)

    def _obey(self, line: bytearray) -> None:
        message = _from_json(line.decode())[0]
        if "commands" in message:
            self._start(UNSENT | message)
            return
        if "retire" in message:
            self._patience = 0
        if (job := self._job) is None:
            return
        if "retire" in message and self._record.get("migrates_at_shutdown"):
            job.migrate()
        elif "lease_ends" in message:
            job.limits.renew_lease(message["lease_ends"])
        elif message.get("kill") == self._record["attempt"]:
            job.stop("deleted", at_once=message["at_once"])
        elif message.get("steer") == self._record["attempt"]:
            job.obey(message["wishes"])
        self._mind(job)

    def _start(self, order: Order) -> None:
        # Written before the job exists: whatever dies next, this attempt is never started again.
        self._record = {"attempt": order["attempt"], "started_at": time.time()}
        self._write_slate()
        self._scratch_roots.add(order["scratch"].rpartition("/")[0])
        if (plan := order["checkpointing"]) and plan["at_shutdown"]:
            self._record["migrates_at_shutdown"] = True
        self._job = _kind_of(order)(order, self._record)
        self._announce_at = time.monotonic() + QUIET_SECONDS
        if self._job.is_over:
            self._finish(order)

    def _mind(self, job: RunningJob) -> None:
        job.attend()
        if job.is_over:
            self._finish(job.order)
            return
        if job.has_news:
            job.has_news, self._announce_at = False, 0
        if time.monotonic() >= self._announce_at and "pid" in self._record:
            self._announce_at = NEVER
            self._write_slate()
            self._must_report = True

    def _finish(self, order: Order) -> None:
        self._job = None
        self._record["ended_at"] = time.time()
        self._write_slate()
        scratch.clear(order["scratch"], list(order["files"]))
        self._must_report = True
        self._idle_since = time.monotonic()

    def _write_slate(self) -> None:
        self._line = _to_json(self._record).encode() + b"\n"
        # One write into blocks that are already allocated: neither a kill nor a full disk stops it.
        os.pwrite(self._slate, self._line, 0)

    def _send(self) -> None:
        """Never blocks: limits and leases hold even if the execd has stopped reading."""
        while self._link and (self._unsent or self._must_report):
            if not self._unsent:
                self._unsent, self._must_report = self._line, False
            try:
                self._unsent = self._unsent[self._link.send(self._unsent, socket.MSG_DONTWAIT) :]
            except BlockingIOError:
                return
            except ConnectionError:
                self._unsent = b""


def _kind_of(order: Order) -> type[RunningJob]:
    if "proc" not in order:
        return RunningJob
    if "sandbox" not in order["proc"]:
        return RunningProc
    # Each shepherd would be larger and slower to start with this.
    from gridherd.shepherd.sandboxed import SandboxedProc

    return SandboxedProc


def _settle(user: str, cgroup_entrance: str) -> None:
    """Raises `CannotBecome`. After this the process is the user's, though they cannot trace it."""
    if cgroup_entrance:
        try:
            with open(cgroup_entrance, "wb", buffering=0) as entrance:
                entrance.write(b"0")
        except OSError as error:
            raise CannotBecome(f"can't enter the cgroup of {cgroup_entrance}: {error.strerror}") from None
    if user:
        become(user)
        # It is root's log, and the user can trace any program that this process starts.
        os.set_inheritable(2, False)


def main() -> None:
    user, cgroup_entrance, *numbers = sys.argv[1:]
    brand, listener, slate, file_limit = map(int, numbers)
    if user:
        keeper.fork_shepherd([listener, slate])
    try:
        _settle(user, cgroup_entrance)
    except CannotBecome as refusal:
        os.pwrite(slate, json.dumps({"refusal": str(refusal)}).encode() + b"\n", 0)
        sys.exit(CANNOT_BECOME)
    os.set_inheritable(listener, False)
    os.set_inheritable(slate, False)
    os.umask(0o022)
    resource.setrlimit(resource.RLIMIT_NOFILE, (file_limit, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    processes.become_subreaper()
    processes.take_brand(brand)
    Shepherd(socket.socket(fileno=listener), slate).run()
