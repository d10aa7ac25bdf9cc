"""Bringing a spooled job's outputs back. No name from the master is trusted."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import BinaryIO
from urllib.parse import quote

from gridherd.client.calls import Calls
from gridherd.client.errors import ApiError, Error, Unreachable, local_errors
from gridherd.client.uploading import CHUNK_BYTES, MOST_BREAKS
from gridherd.model.api.files import FileRole, SpooledFile, SpooledProc
from gridherd.model.codec import read_answer
from gridherd.transfer.receiving import sync

_AFTER_EVENT = re.compile(rb"(?<=\n\.\.\.\n)|(?<=</c>\n)")


def listing(calls: Calls, job: int, proc: int | None = None) -> list[SpooledProc]:
    # With no time-out, as the master reads every output for its checksum.
    lines = calls.retrying(lambda: list(calls.connection.call(f"jobs/{job:d}/files", proc=proc)))
    return read_answer(lines, list[SpooledProc])


def place_of(
    proc: SpooledProc, file: SpooledFile, directory: Path, remaps: Mapping[str, Path], *, anywhere: bool
) -> Path:
    """`directory` stands for the one that the job was submitted from. `remaps` are the caller's own."""
    name, target = PurePosixPath(file.name), PurePosixPath(file.target)
    if name.is_absolute() or ".." in name.parts or not name.parts or "\0" in file.name + file.target:
        raise Error(f"the master names a file {file.name!r}, which leads out of its directory")
    if own := remaps.get(file.target) or remaps.get(file.name):
        return Path(os.path.realpath(directory / own))
    if "://" in file.target:
        raise Error(f"cannot write to {file.target}: only file URLs are supported")
    wanted, initial = proc.directory / target, PurePosixPath(proc.directory)
    roots = (root for root in (PurePosixPath(proc.submitted_from), initial) if wanted.is_relative_to(root))
    place = directory / wanted.relative_to(root) if (root := next(roots, None)) else Path(wanted)
    # An output replaces a link of its own name, and only a remap leads through one.
    place = (
        Path(os.path.realpath(place.parent), place.name) if target == name else Path(os.path.realpath(place))
    )
    if not anywhere and not place.is_relative_to(os.path.realpath(directory)) and str(place) != os.devnull:
        raise Error(
            f"{file.target!r} would be written to {place}, outside {directory}: "
            "give it a place in `remaps`, or pass `anywhere=True`"
        )
    return place


class Fetcher:
    def __init__(self, calls: Calls, job: int) -> None:
        self._calls, self._job = calls, job
        # Of each log, the events that it had before.
        self._logged: dict[Path, set[bytes]] = {}

    def fetch(self, proc: int, file: SpooledFile, place: Path) -> None:
        """Once this returns, the file is on the disk."""
        with local_errors("write", place):
            if file.name.endswith("/"):
                place.mkdir(parents=True, exist_ok=True)
            elif place.exists() and not (place.is_symlink() or place.is_file()):
                if str(place) != os.devnull:
                    raise Error(f"cannot write {place}: it is not a plain file")
            elif file.role is FileRole.LOG:
                self._add_events(self._download(proc, file, place), place)
            elif not _is_there(file, place):
                self._download(proc, file, place).replace(place)
                sync(str(place.parent))

    def let_go(self, proc: int) -> None:
        route, calls = f"jobs/{self._job:d}/procs/{proc:d}/files", self._calls
        try:
            calls.retrying(lambda: list(calls.connection.call(route, "DELETE", calls.timeout)))
        except ApiError as error:
            # An earlier try may have arrived.
            if error.code != "not_found":
                raise

    def _download(self, proc: int, file: SpooledFile, place: Path) -> Path:
        """Beside its place, under a name by which a later call finds what a broken one has left."""
        place.parent.mkdir(parents=True, exist_ok=True)
        mark = hashlib.sha256(os.fsencode(f"{self._job}.{proc} {place.name} {file.sha256}")).hexdigest()
        partial, mode = place.with_name(f".gridherd-{mark[:16]}"), 0o777 if file.executable else 0o666
        route = f"/v1/jobs/{self._job:d}/procs/{proc:d}/file?name={quote(os.fsencode(file.name))}"
        with open(
            partial, "a+b", opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW, mode)
        ) as kept:
            # What was left earlier may be the damaged part.
            for _ in range(2):
                self._complete(kept, route, file.size)
                kept.seek(0)
                if hashlib.file_digest(kept, "sha256").hexdigest() == file.sha256:
                    os.fsync(kept.fileno())
                    return partial
                kept.truncate(0)
        partial.unlink()
        raise Error(f"{file.name} of job {self._job}.{proc} does not have the checksum that was listed")

    def _complete(self, kept: BinaryIO, route: str, size: int) -> None:
        breaks = 0
        while (offset := kept.seek(0, os.SEEK_END)) < size:
            try:
                kept.writelines(self._chunks(route, offset, size))
            except Unreachable:
                # This waits for a master that restarts.
                self._calls.get(f"jobs/{self._job:d}/why", dict)
            if (breaks := 0 if kept.tell() > offset else breaks + 1) >= MOST_BREAKS:
                raise Unreachable(f"the files of job {self._job} have stopped arriving")

    def _chunks(self, route: str, offset: int, size: int) -> Iterator[bytes]:
        headers, calls = {"Range": f"bytes={offset}-{size - 1}"}, self._calls
        with calls.connection.exchange("GET", route, None, headers, calls.timeout) as response:
            while chunk := response.read(min(CHUNK_BYTES, size - offset)):
                offset += len(chunk)
                yield chunk

    def _add_events(self, fetched: Path, place: Path) -> None:
        """Many procs may share a log, and each may be fetched many times."""
        with open(place, "a+b") as log:
            if place not in self._logged:
                log.seek(0)
                self._logged[place] = set(_AFTER_EVENT.split(log.read()))
            events = _AFTER_EVENT.split(fetched.read_bytes())
            log.write(b"".join(event for event in events if event not in self._logged[place]))
            log.flush()
            os.fsync(log.fileno())
        fetched.unlink()


def _is_there(file: SpooledFile, place: Path) -> bool:
    if place.is_symlink() or not place.is_file() or place.stat().st_size != file.size:
        return False
    with open(place, "rb") as found:
        return hashlib.file_digest(found, "sha256").hexdigest() == file.sha256
