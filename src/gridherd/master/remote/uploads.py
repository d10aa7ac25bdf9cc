"""The files of one open transaction. Each lies under its number, so no name of the caller's is opened."""

import asyncio
import hashlib
import os
import secrets
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar

from gridherd.dialects.htcondor.uploaded import Tree
from gridherd.master.deputies.stores import UPLOADS
from gridherd.model.api.files import FileStatus
from gridherd.model.api.problems import Problem
from gridherd.transfer.channel import write_all
from gridherd.transfer.manifest import backdate

T = TypeVar("T")

_WRITE_BYTES = 2**20
# One sync of a whole large file would hold up the master's commits to the same disk.
_SYNC_BYTES = 2**25


class Checksum(NamedTuple):
    algorithm: Literal["sha256", "md5"]
    # In hexadecimal.
    digits: str


class Declaration(NamedTuple):
    name: str
    size: int
    checksum: Checksum | None
    executable: bool = False
    # A cluster and a proc, which alone gets the file, whether or not its ad names it.
    proc: tuple[int, int] | None = None


@dataclass(eq=False)
class Upload:
    id: int
    declared: Declaration
    path: str
    received: int = 0
    # Whole, as declared, and on the disk.
    is_settled: bool = False
    was_wrong: bool = False
    # Of the bytes before `_hashed`. It is kept up as they come, so that the last write is as quick as any.
    _digest: "hashlib._Hash | None" = None
    _hashed: int = 0

    @property
    def status(self) -> FileStatus:
        name, size, *_ = self.declared
        return FileStatus(id=self.id, name=name, size=size, received=self.received)

    async def write(self, offset: int, chunks: AsyncIterable[bytes], length: int | None = None) -> None:
        """What has arrived is kept if the chunks break off. With a `length`, too much is refused unread."""
        if not 0 <= offset <= self.received:
            detail = f"{self._label} has {self.received} bytes so far, so none can be written at {offset}"
            raise Problem(409, "bad_offset", detail, "offset")
        self._check_end(offset + (length or 0))
        pending = bytearray()
        try:
            async for chunk in chunks:
                self._check_end(offset + len(pending) + len(chunk))
                pending += chunk
                if len(pending) >= _WRITE_BYTES:
                    full, pending = pending, bytearray()
                    await off_loop(self._write, offset, full)
                    offset += len(full)
        finally:
            if pending:
                await off_loop(self._write, offset, pending)
        if self.received == self.declared.size:
            await off_loop(self.settle)

    def settle(self) -> None:
        """It blocks."""
        _, size, checksum, executable, _ = self.declared
        if self.is_settled:
            return
        if self.received < size:
            if self.was_wrong and not self.received:
                raise self._wrong()
            raise Problem(409, "incomplete", f"{self._label} has only {self.received} of its {size} bytes")
        with disk_problems(), open(self.path, "a+b") as file:
            digest = self._digest_at(self._hashed)
            file.seek(self._hashed)
            while chunk := file.read(_WRITE_BYTES):
                digest.update(chunk)
                self._hashed += len(chunk)
            if checksum and digest.hexdigest() != checksum.digits:
                self.received, self.was_wrong = 0, True
                raise self._wrong()
            os.fchmod(file.fileno(), 0o755 if executable else 0o644)
            backdate(self.path)
            os.fsync(file.fileno())
        self.is_settled = True

    @property
    def _label(self) -> str:
        name, proc = self.declared.name, self.declared.proc
        return f'the file "{name}"' + (f" of job {proc[0]}.{proc[1]}" if proc else "")

    def _wrong(self) -> Problem:
        return Problem(422, "wrong_checksum", f"{self._label} does not have its checksum: send it again")

    def _check_end(self, end: int) -> None:
        if end > self.declared.size:
            raise Problem(413, "too_large", f"{self._label} was declared with {self.declared.size} bytes")

    def _write(self, offset: int, data: bytearray) -> None:
        self.is_settled, digest = False, self._digest_at(offset)
        with disk_problems():
            descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.lseek(descriptor, offset, os.SEEK_SET)
                write_all(descriptor, bytes(data))
                if (offset + len(data)) % _SYNC_BYTES < len(data):
                    os.fdatasync(descriptor)
            finally:
                os.close(descriptor)
        self.received = max(self.received, offset + len(data))
        if offset == self._hashed:
            digest.update(data)
            self._hashed += len(data)

    def _digest_at(self, offset: int) -> "hashlib._Hash":
        """It starts again if bytes that it has taken in are written over."""
        if self._digest is None or offset < self._hashed:
            checksum = self.declared.checksum
            self._digest, self._hashed = hashlib.new(checksum.algorithm if checksum else "sha256"), 0
        return self._digest


class Uploads:
    def __init__(self, beside: str) -> None:
        self.directory = f"{beside}/{UPLOADS}{secrets.token_hex(8)}"
        self.all: list[Upload] = []
        # By `Declaration.proc`.
        self.trees: dict[tuple[int, int] | None, Tree[Upload]] = {None: Tree()}
        self.by_name: dict[tuple[tuple[int, int] | None, str], Upload] = {}
        # The clusters that take their inputs from here.
        self.clusters: set[int] = set()
        # How much of its owner's quota it holds.
        self.reserved = 0
        self.has_directory = False

    def add(self, files: Iterable[Declaration]) -> None:
        for file in files:
            upload = Upload(len(self.all), file, f"{self.directory}/{len(self.all)}")
            self.all.append(upload)
            self.by_name[file.proc, file.name] = upload
            tree = self.trees.setdefault(file.proc, Tree())
            tree.add(file.name.removesuffix("/"), None if file.name.endswith("/") else upload)


@contextmanager
def disk_problems() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Problem(507, "cannot_store", f"the master cannot store the files: {error.strerror}") from None


async def off_loop(function: Callable[..., T], *arguments: object) -> T:
    """Even a caller who has gone keeps the transaction's turn until the disk is left alone."""
    work = asyncio.ensure_future(asyncio.to_thread(function, *arguments))
    try:
        return await asyncio.shield(work)
    finally:
        await asyncio.gather(work, return_exceptions=True)
