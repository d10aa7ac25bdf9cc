"""The execd's handle on one shepherd: its process, its socket and its slate."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import cast

import gridherd
from gridherd.execd.records import ShepherdRecord
from gridherd.model.codec import encode
from gridherd.shepherd import processes
from gridherd.shepherd.protocol import SLATE_BYTES, scratch_root
from gridherd.wire.files import remove_tree
from gridherd.wire.home import ShortPath

_PACKAGE_PARENT = str(Path(gridherd.__file__).parent.parent)
_BOOTSTRAP = "import sys; sys.path.append(sys.argv.pop()); from gridherd.shepherd.main import main; main()"
STARTER = (
    *(sys.executable, "-IS", "-X", "utf8", "-c"),
    "import sys; sys.path.append(sys.argv.pop(1)); from gridherd.execd.starter import main; main()",
    _PACKAGE_PARENT,
)


class Shepherd(asyncio.Protocol):
    def __init__(self, directory: Path, brand: int) -> None:
        self.brand = brand
        self._slate = directory / f"{brand:x}.slate"
        self._socket = directory / f"{brand:x}.sock"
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

    def spawn(self, file_limit: int) -> socket.socket:
        """Start the process, and return a connection to it. Raises OSError."""
        try:
            with open(self._slate, "xb", buffering=0) as slate, socket.socket(socket.AF_UNIX) as listener:
                os.posix_fallocate(slate.fileno(), 0, SLATE_BYTES)
                with ShortPath(str(self._socket)) as address:
                    listener.bind(address)
                listener.listen()
                descriptors = listener.fileno(), slate.fileno()
                arguments = map(str, (self.brand, *descriptors, file_limit, _PACKAGE_PARENT))
                self._process = subprocess.Popen(
                    [sys.executable, "-IS", "-X", "utf8", "-c", _BOOTSTRAP, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=descriptors,
                    start_new_session=True,
                )
                return self.dial()
        except OSError:
            self.remove_files()
            raise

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

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.WriteTransport, transport)
        self._transport.write(b"".join(self._unsent))
        self._unsent.clear()

    def data_received(self, data: bytes) -> None:
        self._unread += data
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            # A ValueError ends the connection, and so the shepherd.
            self.on_record(ShepherdRecord.parse(line))
            self.greeted.set()

    def connection_lost(self, error: Exception | None) -> None:
        self.gone.set()
        self.greeted.set()

    def read_slate(self) -> ShepherdRecord | None:
        """None if it is damaged."""
        try:
            with open(self._slate, "rb") as slate:
                return ShepherdRecord.parse(slate.read(4 * SLATE_BYTES))
        except (OSError, ValueError):
            return None

    def kill_all(self) -> None:
        """Kill the shepherd and all that it started. Blocks until none of it is left."""
        while survivors := processes.branded(self.brand):
            processes.send(survivors, signal.SIGKILL)
            time.sleep(0.01)

    def clean_up(self) -> ShepherdRecord | None:
        """End what a dead shepherd left behind, and return its last record. Blocks."""
        self.kill_all()
        if self._process:
            self._process.kill()
            self._process.wait()
        if (record := self.read_slate()) and record.tmp and "\0" not in record.tmp:
            remove_tree(scratch_root(record.tmp, self.brand))
        return record

    def remove_files(self) -> None:
        for path in self._socket, self._slate:
            with suppress(OSError):
                path.unlink()
