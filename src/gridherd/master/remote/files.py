"""Uploading inputs and fetching outputs, whichever protocol the call came by. Each raises `Problem`.

In a transaction, whose turn the caller holds (`Transactions.using`): `declare` files, `Upload.write` them,
and submit clusters with `spool`. Only the commit needs all three, so they may come in any order, except
that a description's questions are answered from what has been declared by then.

In the queue: `spooled` finds a proc, `Spooled.listing` and `Spooled.open` read its files, and
`mark_fetched` lets it leave.
"""

import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator, Sequence
from functools import partial
from posixpath import isabs, join, normpath
from typing import BinaryIO

from gridherd.core import queueing
from gridherd.core.ads import ad_of
from gridherd.core.state import LiveJob
from gridherd.dialects.htcondor.files import ProcFiles, manifest_in, parse_remaps, spool_in
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.dialects.htcondor.uploaded import LOGS, Tree
from gridherd.master.engine import Engine
from gridherd.master.identity import Caller
from gridherd.master.remote.operations import check_may_submit
from gridherd.master.remote.quota import cost_of
from gridherd.master.remote.transactions import Transaction, Transactions
from gridherd.master.remote.uploads import Checksum, Declaration, Upload, disk_problems, off_loop
from gridherd.model.files import MOST_FILES, FileRole, SpooledFile, SpooledProc
from gridherd.model.problems import Problem, pointer
from gridherd.transfer import manifest
from gridherd.transfer.receiving import UNFINISHED
from gridherd.transfer.sending import open_within

__all__ = ["Checksum", "Declaration", "Spooled", "declare", "mark_fetched", "spooled", "upload_named"]

LONGEST_NAME, LONGEST_PATH, MOST_DEPTH = 255, 2048, 100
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


class Spooled:
    """A proc's spool. The proc may have run in it, and left links and pipes there."""

    def __init__(self, engine: Engine, job: LiveJob, task: int) -> None:
        self.job, self.task = job, task
        ad = LaunchedAd(ad_of(job, task), time.time())
        self._label, self._proc, self.has_ended = (
            f"job {job.id}.{ad.proc_id}",
            ad.proc_id,
            bool(ad.proc.ended),
        )
        self._stores, self._store = engine.stores.directory, engine.stores.path(job.id, task)
        self.is_spooled = ProcFiles(ad).is_spooled and engine.stores.has(job.id, task)
        self._directory = ad.text("SUBMIT_Iwd")
        self._remaps = parse_remaps(ad.text("SUBMIT_TransferOutputRemaps"))
        self._logs = [ad.text(name) for name in LOGS]

    async def listing(self, *, checksums: bool = True) -> SpooledProc:
        files = await off_loop(lambda: sorted(self._files(checksums), key=lambda file: file.name))
        return SpooledProc(
            proc=self._proc,
            ended=self.has_ended,
            submitted_from=origin.directory if (origin := self.job.spec.origin) else self._directory,
            directory=self._directory,
            files=files,
        )

    async def open(self, name: str) -> BinaryIO:
        """By its name or its target. Close it, and read it off the loop."""
        return await off_loop(self._open, name)

    async def read(self, name: str, offset: int, length: int) -> bytes:
        """Fewer bytes at the file's end."""
        with await self.open(name) as file:
            if not 0 <= offset <= (size := os.fstat(file.fileno()).st_size):
                raise Problem(416, "invalid_offset", f'"{name}" has {size} bytes, and so no offset {offset}')
            return await off_loop(os.pread, file.fileno(), max(min(length, size - offset), 0), offset)

    def _open(self, name: str) -> BinaryIO:
        # The spool itself might have been swapped for a link.
        spool = spool_in(self._store.replace(self._stores, os.path.realpath(self._stores), 1))
        for own in (name, *(own for own, target in self._remaps.items() if target == name)):
            try:
                if not isabs(own) and ".." not in own.split("/"):
                    return open(join(spool, own), "rb", 0, opener=lambda path, _: open_within(path, spool))
            except (OSError, ValueError):
                continue
        raise Problem(404, "unknown_file", f'{self._label} has no file "{name}"', "name")

    def _files(self, checksums: bool) -> Iterator[SpooledFile]:
        spool = spool_in(self._store)
        try:
            stamps = {} if os.path.islink(spool) else manifest.read(manifest_in(self._store))
        except (OSError, ValueError):
            raise Problem(404, "not_spooled", f"the files of {self._label} are gone") from None
        for parent, directories, names in () if os.path.islink(spool) else os.walk(spool):
            prefix = join(parent, "").removeprefix(f"{spool}/")
            if prefix and not directories and not names:
                role = FileRole.INPUT if prefix[:-1] in stamps else FileRole.OUTPUT
                yield self._entry(prefix, role, size=0, executable=False, sha256=None)
            for name in (prefix + name for name in names if not name.startswith(UNFINISHED)):
                try:
                    file = self._open(name)
                except Problem:
                    continue
                with file:
                    found = os.fstat(file.fileno())
                    role = FileRole.INPUT if stamps.get(name) == manifest.stamp_of(found) else FileRole.OUTPUT
                    is_hashed = checksums and role is FileRole.OUTPUT
                    yield self._entry(
                        name,
                        FileRole.LOG if join(spool, name) in self._logs else role,
                        size=found.st_size,
                        executable=bool(found.st_mode & stat.S_IXUSR),
                        sha256=_sha256(file, found.st_size) if is_hashed else None,
                    )

    def _entry(
        self, name: str, role: FileRole, *, size: int, executable: bool, sha256: str | None
    ) -> SpooledFile:
        parts, target = name.split("/"), name
        for count in range(1, len(parts) + 1) if role is not FileRole.INPUT else ():
            if remapped := self._remaps.get("/".join(parts[:count])):
                target = join(remapped, *parts[count:])
        return SpooledFile(
            name=name, target=target, role=role, size=size, executable=executable, sha256=sha256
        )


def _sha256(file: BinaryIO, size: int) -> str:
    """Of the size that is listed, as a log may be growing."""
    digest, read = hashlib.sha256(), partial(os.pread, file.fileno())
    for offset in range(0, size, step := 2**20):
        digest.update(read(min(step, size - offset), offset))
    return digest.hexdigest()


async def queued_job(engine: Engine, caller: Caller, id: int) -> LiveJob:
    await engine.commit()
    if (job := engine.state.queued(id)) is None:
        raise Problem(404, "not_found", f"job {id} is not in the queue, and files go when their job does")
    caller.require_own(job)
    if job.spec.ads and job.spec.ads.has(*map(str.lower, LOGS)):
        # Or a proc that has ended could be fetched with a log that does not say so.
        await engine.logs.written_since(0)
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
    queueing.on_edit(engine.state, found.job, only, edits, caller.identity, time.time())
    await engine.commit()
