"""Reading and writing what is named by a URL."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from gridherd.transfer.channel import CHUNK_BYTES
from gridherd.transfer.sending import open_within

SILENCE_SECONDS = 300


def local_path(url: str) -> str | None:
    parts = urlsplit(url)
    return unquote(parts.path, errors="surrogateescape") if parts.scheme == "file" else None


def chunks_of(url: str) -> Iterator[bytes]:
    """Raises OSError or ValueError."""
    if (path := local_path(url)) is not None:
        descriptor = open_within(path, None)
        try:
            yield from iter(lambda: os.read(descriptor, CHUNK_BYTES), b"")
        finally:
            os.close(descriptor)
        return
    with _over_http(url), urlopen(url, timeout=SILENCE_SECONDS) as reply:
        yield from iter(lambda: reply.read(CHUNK_BYTES), b"")
        if getattr(reply, "length", None):
            raise OSError(errno.EIO, "The server sent less than it had announced")


def put(url: str, chunks: Iterable[bytes], size: int) -> None:
    """Raises OSError or ValueError."""
    headers = {"Content-Length": str(size), "Content-Type": "application/octet-stream"}
    with _over_http(url):
        urlopen(Request(url, chunks, headers, method="PUT"), timeout=SILENCE_SECONDS).close()


@contextmanager
def _over_http(url: str) -> Iterator[None]:
    if urlsplit(url).scheme not in ("http", "https"):
        raise OSError(errno.EPROTONOSUPPORT, "Only file, http and https URLs are supported")
    try:
        yield
    except HTTPError as error:
        raise OSError(errno.ENOENT if error.code == 404 else errno.EIO, str(error)) from None
    except (URLError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise (cause if isinstance(cause, OSError) else OSError(errno.EIO, str(cause))) from None
