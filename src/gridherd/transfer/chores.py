"""The courier's work around a grid job's run. Each chore can be done again after a crash."""

from __future__ import annotations

import errno
import fcntl
import os
import signal
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from gridherd.transfer import channel
from gridherd.transfer.channel import CHUNK_BYTES, Channel, Failure, pack_failure
from gridherd.transfer.receiving import UNFINISHED, sync
from gridherd.transfer.sending import open_within
from gridherd.wire.files import remove_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gridherd.transfer.errands import Chore, Verb

_ACCESS = {
    "find": os.F_OK,
    "enter": os.X_OK,
    "create_in": os.W_OK | os.X_OK,
    "read": os.R_OK,
    "execute": os.X_OK,
}


def do_all(link: Channel, chores: list[Chore], go_on: bool) -> None:
    # A download that nobody waits for must not go on into a directory that is being removed.
    signal.signal(signal.SIGIO, _give_up)
    fcntl.fcntl(link, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(link, fcntl.F_SETFL, os.O_ASYNC)
    failure = None
    for verb, path, sources, code in chores:
        try:
            _do(verb, path, sources)
        except (OSError, ValueError) as error:
            subject = f"{sources[0]} to {path}" if len(sources) == 1 else path
            failure = failure or Failure(f"{subject}: {getattr(error, 'strerror', None) or error}", code)
            if not go_on:
                break
    link.put(channel.DONE, pack_failure(failure))


def read_out(link: Channel, path: str, offset: int) -> None:
    """A file that was never written is empty."""
    with suppress(FileNotFoundError):
        for chunk in _chunks(path, offset):
            link.put(channel.DATA, chunk)
    link.put(channel.DONE)


def _give_up(*_: object) -> None:
    raise SystemExit


def _do(verb: Verb, path: str, sources: list[str]) -> None:
    match verb:
        case "make":
            _make(path)
        case "fetch" | "fetch_program":
            runs = verb == "fetch_program" or os.access(sources[0], os.X_OK)
            _write(path, _chunks_at(sources[0]), 0o755 if runs else 0o644)
        case "join":
            # A process that never started has left no file.
            _write(path, _joined(filter(os.path.isfile, sources)), 0o644)
        case "deliver":
            from gridherd.transfer.urls import local_path, put

            if target := path if path.startswith("/") else local_path(path):
                _write(target, _joined(sources), 0o755 if os.access(sources[0], os.X_OK) else 0o644)
            else:
                put(path, _joined(sources), sum(map(os.path.getsize, sources)))
        case "unlink":
            with suppress(OSError):
                os.unlink(path)
        case "remove":
            remove_tree(path)
        case _:
            _check(verb, path)


def _check(verb: Verb, path: str) -> None:
    is_directory = stat.S_ISDIR(os.stat(path).st_mode)
    if verb != "find" and is_directory != (verb in ("enter", "create_in")):
        raise _error(errno.EISDIR if is_directory else errno.ENOTDIR)
    if not os.access(path, _ACCESS[verb]):
        raise _error(errno.EACCES)


def _make(directory: str) -> None:
    os.makedirs(os.path.dirname(directory), 0o700, exist_ok=True)
    with suppress(FileExistsError):
        os.mkdir(directory, 0o700)
    # Others may write in a site's scratch space, and could have put a link in its place.
    if (found := os.lstat(directory)).st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode):
        raise _error(errno.EEXIST)


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _chunks(path: str, offset: int = 0) -> Iterator[bytes]:
    with open(path, "rb", opener=lambda name, _: open_within(name, None)) as file:
        file.seek(offset)
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _chunks_at(source: str) -> Iterator[bytes]:
    # Slow to import, and most errands have no use for it.
    from gridherd.transfer.urls import chunks_of

    return _chunks(source) if source.startswith("/") else chunks_of(source)


def _joined(paths: Iterable[str]) -> Iterator[bytes]:
    for path in paths:
        yield from _chunks(path)


def _write(path: str, chunks: Iterable[bytes], mode: int) -> None:
    """The file appears whole, and is on the disk before anyone is told so."""
    path = os.path.realpath(path)
    if path == os.devnull:
        return
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(errno.EINVAL, "The destination is not a plain file")
    directory = os.path.dirname(path)
    draft = f"{directory}/{UNFINISHED}{os.getpid()}"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file)
        os.replace(draft, path)
    finally:
        with suppress(OSError):
            os.unlink(draft)
    sync(directory)
