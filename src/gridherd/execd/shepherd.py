"""The execd's handle on one shepherd: its process, its socket, its slate and its charge."""

from __future__ import annotations

import asyncio
import logging
import os
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from gridherd.execd.cgroups import Counters, Parent
from gridherd.execd.charge import Bounds, Charge, read_charge, write_charge
from gridherd.execd.custody import Custody, fixed_environment
from gridherd.execd.records import LONGEST_RECORD, ShepherdRecord
from gridherd.model.attempts import AttemptId
from gridherd.model.codec import encode
from gridherd.shepherd import processes
from gridherd.shepherd.protocol import SLATE_BYTES, UNSENT
from gridherd.wire.home import ShortPath
from gridherd.wire.locks import boot_id
from gridherd.wire.privileges import python_command

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Order

log = logging.getLogger(__name__)

STARTER = tuple(python_command("gridherd.execd.starter"))


class Shepherd(asyncio.Protocol):
    def __init__(self, directory: Path, brand: int) -> None:
        """One that an earlier execd has left, unless `spawn` follows."""
        self.brand = brand
        self._slate = directory / f"{brand:x}.slate"
        self._socket = directory / f"{brand:x}.sock"
        self._charge = directory / f"{brand:x}.charge"
        self.charge = read_charge(self._charge)
        self.custody = Custody(brand, self.charge)
        # Its cgroup's, at the end of its last job.
        self.counters = Counters()
        self._process: subprocess.Popen[bytes] | None = None
        self._transport: asyncio.WriteTransport | None = None
        self._unsent: list[bytes] = []
        self._unread = bytearray()
        self.on_record: Callable[[ShepherdRecord], None] = lambda record: None
        self.greeted = asyncio.Event()
        self.gone = asyncio.Event()

    @property
    def is_adopted(self) -> bool:
        return self._process is None

    @property
    def was_killed(self) -> bool:
        """A keeper passes its shepherd's signal on as a shell would."""
        return bool(self._process and (code := self._process.returncode) and not 0 < code < 128)

    def spawn(self, file_limit: int, user: str, cgroups: Parent | None) -> socket.socket:
        """Start the process, and return a connection to it. Raises OSError."""
        try:
            with open(self._slate, "xb", buffering=0) as slate, socket.socket(socket.AF_UNIX) as listener:
                os.posix_fallocate(slate.fileno(), 0, SLATE_BYTES)
                self.custody.cgroup = cgroup = cgroups.make(self.brand) if cgroups else None
                self.charge = Charge(user, boot_id(), cgroup=cgroup.path if cgroup else "")
                write_charge(self._charge, self.charge, is_new=True)
                with ShortPath(str(self._socket)) as address:
                    listener.bind(address)
                listener.listen()
                descriptors = listener.fileno(), slate.fileno()
                arguments = user, cgroup.entrance if cgroup else "", self.brand, *descriptors, file_limit
                self._process = process = subprocess.Popen(
                    [*python_command("gridherd.shepherd.main"), *map(str, arguments)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=descriptors,
                    env=fixed_environment() if user else None,
                    cwd="/",
                    start_new_session=True,
                )
                self.charge = replace(
                    self.charge, pid=process.pid, start=processes.start_of(process.pid) or 0
                )
                self.custody = Custody(self.brand, self.charge)
                return self.dial()
        except OSError:
            self.remove_files()
            raise

    def entrust(self, order: Order, cpus: int) -> None:
        """Raises OSError, and then the order has not gone out."""
        tmps = tuple({*self.charge.tmps, order["tmp"]})
        self.charge = replace(self.charge, tmps=tmps, bounds=Bounds.of(order, self.counters))
        write_charge(self._charge, self.charge)
        if self.custody.cgroup:
            self.custody.cgroup.limit(order["memory_limit"], cpus)
        # `encode` takes several times as long over a value that has a null.
        self.send({key: value for key, value in order.items() if value is not None or key not in UNSENT})

    def dial(self) -> socket.socket:
        """Raises OSError if the shepherd is dead."""
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        try:
            with ShortPath(str(self._socket)) as address:
                connection.connect(address)
        except OSError:
            connection.close()
            raise
        return connection

    async def attach(self, connection: socket.socket) -> None:
        await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=connection)

    def send(self, message: object) -> None:
        line = f"{encode(message)}\n".encode()
        if self._transport is None:
            self._unsent.append(line)
        elif not self._transport.is_closing():
            self._transport.write(line)

    def retire(self) -> None:
        self.send({"retire": True})

    def dismiss(self) -> None:
        """Kill it and its job, and hear no more from it."""
        self.custody.kill()
        if self._transport:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.WriteTransport, transport)
        self._transport.write(b"".join(self._unsent))
        self._unsent.clear()

    def data_received(self, data: bytes) -> None:
        self._unread += data
        *lines, self._unread = self._unread.split(b"\n")
        try:
            if len(self._unread) > LONGEST_RECORD:
                raise ValueError("its record is too long")
            # Each record replaces those before it.
            record = ShepherdRecord.parse(lines[-1]) if lines else None
        except ValueError as error:
            about = f"job {AttemptId.parse(given).job}: " if (given := self.charge.bounds.attempt) else ""
            log.warning("%sending shepherd %x: %r", about, self.brand, str(error)[:200])
            self.dismiss()
            return
        if record:
            self.on_record(record)
            self.greeted.set()

    def connection_lost(self, error: Exception | None) -> None:
        self.gone.set()
        self.greeted.set()

    def read_slate(self) -> ShepherdRecord | None:
        """None if it is damaged."""
        try:
            with open(self._slate, "rb") as slate:
                return ShepherdRecord.parse(slate.read(LONGEST_RECORD))
        except (OSError, ValueError):
            return None

    async def clean_up(self) -> ShepherdRecord | None:
        """End what a dead shepherd left behind, and return its last record."""
        await self.custody.end()
        if self._process:
            self._process.wait()
        record = self.read_slate()
        if not (record and (record.has_swept or record.refusal)):
            await self.custody.sweep(self.charge.tmps)
        return record

    def remove_files(self) -> None:
        if self.custody.cgroup:
            self.custody.cgroup.remove()
        for path in self._socket, self._charge, self._slate:
            with suppress(OSError):
                path.unlink()
