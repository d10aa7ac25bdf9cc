"""Sending files into a transaction."""

import hashlib
import io
import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from posixpath import join, normpath

from gridherd.client.calls import Calls
from gridherd.client.errors import Error, Unreachable, local_errors
from gridherd.model.api.files import FileStatus, NewFile

Path = str | os.PathLike[str]
Inputs = Iterable[Path] | Mapping[str, Path | bytes]

CHUNK_BYTES = 2**20
# In a row, with nothing more having arrived.
MOST_BREAKS = 5


def upload(calls: Calls, transaction: str, inputs: Inputs) -> None:
    """`transaction` is its route. Nothing is sent unless there is room for all."""
    with local_errors("read"):
        sources = dict(file for name, source in _named(inputs).items() for file in _files_in(name, source))
        declared = [_declaration(name, source) for name, source in sources.items()]
    statuses = calls.send(f"{transaction}/files", list[FileStatus], declared, repeatable=True)
    for status, source in zip(statuses, sources.values(), strict=True):
        _send(calls, f"{transaction}/files/{status.id}", status, source)


def _named(inputs: Inputs) -> Mapping[str, Path | bytes]:
    if isinstance(inputs, Mapping):
        return inputs
    paths = [os.fspath(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    return {os.path.abspath(path) if ".." in path.split("/") else normpath(path): path for path in paths}


def _files_in(name: str, source: Path | bytes) -> Iterator[tuple[str, Path | bytes]]:
    """By the rules of a transfer from the master's own machine."""
    if isinstance(source, bytes) or stat.S_ISREG(os.stat(source).st_mode):
        yield name, source
        return
    with os.scandir(source) as found:
        # Sockets and named pipes hold no data.
        entries = [entry for entry in found if entry.is_symlink() or entry.is_file() or entry.is_dir()]
    if not entries and name != ".":
        yield join(name, ""), b""
    for entry in entries:
        if entry.is_symlink() and entry.is_dir():
            raise Error(f"{entry.path} is a link to a directory, which is sent only if it is listed itself")
        yield from _files_in(join(name, entry.name), entry.path)


def _declaration(name: str, source: Path | bytes) -> NewFile:
    if name.encode(errors="replace").decode() != name:
        raise Error(f"cannot upload {name!r}, as its name is not UTF-8")
    executable = not isinstance(source, bytes) and bool(os.stat(source).st_mode & stat.S_IXUSR)
    with _open(source) as file:
        digest = hashlib.file_digest(file, "sha256")
        return NewFile(
            name=name, size=file.seek(0, os.SEEK_END), sha256=digest.hexdigest(), executable=executable
        )


def _open(source: Path | bytes) -> io.BytesIO | io.BufferedReader:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")


def _send(calls: Calls, route: str, status: FileStatus, source: Path | bytes) -> None:
    breaks = 0
    while (offset := status.received) < status.size:
        headers = {"Content-Type": "application/octet-stream", "Content-Length": str(status.size - offset)}
        try:
            with calls.connection.exchange(
                "PUT", f"/v1/{route}?offset={offset}", _rest_of(source, status), headers, calls.timeout
            ) as response:
                response.read()
            return
        except Unreachable:
            status = calls.get(route, FileStatus)
            if (breaks := 1 if status.received > offset else breaks + 1) >= MOST_BREAKS:
                raise


def _rest_of(source: Path | bytes, status: FileStatus) -> Iterator[bytes]:
    with local_errors("read"), _open(source) as file:
        file.seek(status.received)
        while left := status.size - file.tell():
            if not (chunk := file.read(min(left, CHUNK_BYTES))):
                raise Error(f"{status.name} has shrunk while it was being sent")
            yield chunk
