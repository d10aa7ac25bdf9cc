"""Uploading inputs and fetching outputs, whichever protocol the call came by. Each raises `Problem`.

In a transaction, whose turn the caller holds (`Transactions.using`): `declare` files, `Upload.write` them,
and submit clusters with `spool`. Only the commit needs all three, so they may come in any order, except
that a description's questions are answered from what has been declared by then.

In the queue: `spooled` finds a proc, `Spooled.listing` and `Spooled.open` read its files, and
`mark_fetched` lets it leave.
"""

import os
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from posixpath import isabs, join, normpath

from gridherd.core.condor import queue_control
from gridherd.core.condor.ads import ad_of
from gridherd.core.state import LiveJob
from gridherd.dialects.htcondor.files import ProcFiles, manifest_in, parse_remaps, spool_in
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.dialects.htcondor.uploaded import LOGS, Tree
from gridherd.master.access.identity import Caller
from gridherd.master.deputies.couriers import Died, Line, couriers_problems, outcome_on, size_on
from gridherd.master.engine import Engine
from gridherd.master.remote.operations import check_may_submit
from gridherd.master.remote.transactions import Transaction, Transactions
from gridherd.master.remote.uploads import Checksum, Declaration, Upload, disk_problems, off_loop
from gridherd.model.api.files import MOST_FILES, FileRole, SpooledFile, SpooledProc
from gridherd.model.api.problems import Problem, pointer
from gridherd.model.codec import decode
from gridherd.transfer import channel
from gridherd.transfer.spools import cost_of
from gridherd.wire.frames import frame

__all__ = ["Checksum", "Declaration", "Spooled", "declare", "mark_fetched", "spooled", "upload_named"]

LONGEST_NAME, LONGEST_PATH, MOST_DEPTH = 255, 2048, 100
MOST_LISTED_BYTES = 2**26
_DIGITS = {"sha256": 64, "md5": 32}


async def declare(
    transactions: Transactions, caller: Caller, transaction: Transaction, files: Sequence[Declaration]
) -> list[Upload]:
    """All or none. The same declaration again returns the same upload, so that a call can be repeated."""
    check_may_submit(caller)
    uploads, new, trees = transaction.uploads, dict[object, Declaration](), dict[object, Tree[bool]]()
    if len(uploads.all) + len(files) > MOST_FILES:
        raise Problem(413, "too_large", f"a transaction may hold {MOST_FILES:,} files")

    def check() -> list[Declaration]:
        checked = [_checked(file, at) for at, file in enumerate(files)]
        for at, file in enumerate(checked):
            known = uploads.by_name.get(key := (file.proc, file.name))
            path, is_directory = normpath(file.name), file.name.endswith("/")
            both = trees.setdefault(file.proc, Tree()), uploads.trees.get(file.proc, Tree())
            if file != (known.declared if known else new.setdefault(key, file)) or any(
                tree.is_in_the_way(path, of_directory=is_directory) for tree in both
            ):
                detail = f'"{file.name}" clashes with a file that has been declared'
                raise Problem(409, "already_exists", detail, pointer(at, "name"))
            both[0].add(path, None if is_directory else True)
        if new:
            with disk_problems():
                os.makedirs(uploads.directory, 0o700, exist_ok=True)
        return checked

    uploads.has_directory = True
    checked = await off_loop(check)
    transactions.charge(transaction, sum(500 + len(f.name) + 300 * f.name.count("/") for f in new.values()))
    await transactions.staging.reserve(uploads, caller.identity, sum(cost_of(f.size) for f in new.values()))
    await off_loop(uploads.add, new.values())
    return [uploads.by_name[file.proc, file.name] for file in checked]


def upload_named(transaction: Transaction, name: str, proc: tuple[int, int] | None = None) -> Upload:
    if upload := transaction.uploads.by_name.get((proc, _normal(name))):
        return upload
    raise Problem(404, "unknown_file", f'no file "{name}" has been declared', "name")


def _normal(name: str) -> str:
    # POSIX lets two slashes at the start mean something else, so `normpath` keeps them.
    return normpath(re.sub("^/+", "/", name)) + "/" * name.endswith("/")


def _checked(file: Declaration, at: int) -> Declaration:
    name, size, checksum = _normal(file.name), file.size, file.checksum
    parts = os.fsencode(file.name).split(b"/")
    faults = {
        "has `..` in it": b".." in parts,
        "is absolute": file.proc and isabs(name),
        "has a NUL in it": "\0" in name,
        "names no file": name in (".", "./", "//"),
        "is too long": len(name) > LONGEST_PATH or max(map(len, parts)) > LONGEST_NAME,
        f"is more than {MOST_DEPTH} directories deep": name.count("/") > MOST_DEPTH,
        "is a directory's, which has no size": name.endswith("/") and size,
    }
    if fault := next(filter(faults.get, faults), None):
        raise Problem(422, "bad_file_name", f'the name "{file.name}" {fault}', pointer(at, "name"))
    if size < 0:
        raise Problem(422, "bad_value", f'the size of "{name}" is negative', pointer(at, "size"))
    if checksum:
        algorithm, digits = checksum = checksum._replace(digits=checksum.digits.lower())
        if not re.fullmatch(f"[0-9a-f]{{{_DIGITS[algorithm]}}}", digits):
            detail = f'the {algorithm} of "{name}" must be {_DIGITS[algorithm]} hexadecimal digits'
            raise Problem(422, "bad_value", detail, pointer(at, algorithm))
    return file._replace(name=name, checksum=checksum)


class OpenFile:
    def __init__(self, line: Line, size: int) -> None:
        self._line, self.size = line, size

    async def send(self, part: range, take: Callable[[bytes], Awaitable[None]]) -> int:
        """Only once. Return the number of bytes, which is too few if the file has shrunk."""
        (reader, writer), sent = self._line, 0

        async def count(chunk: bytes) -> None:
            nonlocal sent
            if (sent := sent + len(chunk)) > len(part):
                raise Died
            await take(chunk)

        writer.write(frame(channel.ERRAND, channel.pack([part.start, len(part)])))
        await outcome_on(reader, count)
        return sent


class Spooled:
    """A proc's spool, as its owner's courier tells of it."""

    def __init__(self, engine: Engine, job: LiveJob, task: int) -> None:
        self.job, self.task = job, task
        ad = LaunchedAd(ad_of(job, task), time.time())
        self._label, self._proc, self.has_ended = (
            f"job {job.id}.{ad.proc_id}",
            ad.proc_id,
            bool(ad.proc.ended),
        )
        self._courier, self._station = engine.courier, engine.deputies.at_master(job.owner)
        self._store = engine.stores.path(job.owner, job.id, task)
        self.is_spooled = ProcFiles(ad).is_spooled and engine.stores.has(job.id, task)
        self._directory = ad.text("SUBMIT_Iwd")
        self._remaps = parse_remaps(ad.text("SUBMIT_TransferOutputRemaps"))
        self._logs = [ad.text(name) for name in LOGS]

    async def listing(self, *, checksums: bool = True) -> SpooledProc:
        spool, files, size = spool_in(self._store), list[SpooledFile](), 0

        async def take(row: bytes) -> None:
            nonlocal size
            if (size := size + len(row)) > MOST_LISTED_BYTES:
                raise Problem(413, "too_large", f"{self._label} has too many files to list")
            files.append(self._entry(row))

        with couriers_problems():
            wanted = spool, manifest_in(self._store), checksums
            if await self._courier.ask(self._station, {"listing": wanted}, take):
                raise Problem(404, "not_spooled", f"the files of {self._label} are gone")
        files.sort(key=lambda file: file.name)
        return SpooledProc(
            proc=self._proc,
            ended=self.has_ended,
            submitted_from=origin.directory if (origin := self.job.spec.origin) else self._directory,
            directory=self._directory,
            files=files,
        )

    @asynccontextmanager
    async def open(self, name: str) -> AsyncIterator[OpenFile]:
        """By its name or its target."""
        names = [name, *(own for own, target in self._remaps.items() if target == name)]
        with couriers_problems():
            async with self._courier.sent_on(
                self._station, {"fetch": (spool_in(self._store), names)}
            ) as line:
                if (size := await size_on(line[0])) is None:
                    raise Problem(404, "unknown_file", f'{self._label} has no file "{name}"', "name")
                yield OpenFile(line, size)

    async def read(self, name: str, offset: int, length: int) -> bytes:
        """Fewer bytes at the file's end."""
        data = bytearray()

        async def take(chunk: bytes) -> None:
            data.extend(chunk)

        async with self.open(name) as file:
            if not 0 <= offset <= (size := file.size):
                raise Problem(416, "bad_offset", f'"{name}" has {size} bytes, and so no offset {offset}')
            await file.send(range(offset, min(offset + length, size)), take)
        return bytes(data)

    def _entry(self, row: bytes) -> SpooledFile:
        try:
            name, is_input, size, executable, sha256 = decode(row, tuple[str, bool, int, bool, str | None])
        except ValueError:
            raise Died from None
        role = FileRole.INPUT if is_input else FileRole.OUTPUT
        if join(spool_in(self._store), name) in self._logs:
            role = FileRole.LOG
        parts, target = name.split("/"), name
        for count in range(1, len(parts) + 1) if role is not FileRole.INPUT else ():
            if remapped := self._remaps.get("/".join(parts[:count])):
                target = join(remapped, *parts[count:])
        return SpooledFile(
            name=name, target=target, role=role, size=size, executable=executable, sha256=sha256
        )


async def queued_job(engine: Engine, caller: Caller, id: int) -> LiveJob:
    await engine.commit()
    if (job := engine.state.queued(id)) is None:
        raise Problem(404, "not_found", f"job {id} is not in the queue, and files go when their job does")
    caller.require_own(job)
    with couriers_problems():
        await engine.stores.know_of(job.owner)
    if job.spec.ads and job.spec.ads.has(*map(str.lower, LOGS)):
        # Or a proc that has ended could be fetched with a log that does not say so.
        await engine.logs.written_since(0, job.owner)
    return job


async def spooled(engine: Engine, caller: Caller, id: int, proc: int) -> Spooled:
    job = await queued_job(engine, caller, id)
    if proc < 0 or proc + 1 not in job.queued:
        raise Problem(404, "not_found", f"job {id}.{proc} is not in the queue")
    if not (found := Spooled(engine, job, proc + 1)).is_spooled:
        raise Problem(404, "not_spooled", f"job {id}.{proc} was not submitted with its files spooled")
    return found


async def mark_fetched(engine: Engine, caller: Caller, id: int, proc: int) -> None:
    """The proc leaves the queue with its files, at once if it has ended and else when it does."""
    found, edits = (
        await spooled(engine, caller, id, proc),
        {"FilesRetrieved": "true", "LeaveJobInQueue": "false"},
    )
    only = found.job.tasks.only(found.task)
    queue_control.on_edit(engine.state, found.job, only, edits, caller.identity, time.time())
    await engine.commit()
