"""Reading an input that is named by a URL. This happens on the proc's host."""

import errno
import os
from collections.abc import Iterator
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit
from urllib.request import urlopen

from gridherd.transfer.channel import CHUNK_BYTES
from gridherd.transfer.sending import open_within

SILENCE_SECONDS = 300


def chunks_of(url: str) -> Iterator[bytes]:
    """Raises OSError or ValueError."""
    parts = urlsplit(url)
    if parts.scheme == "file":
        descriptor = open_within(unquote(parts.path, errors="surrogateescape"), None)
        try:
            yield from iter(lambda: os.read(descriptor, CHUNK_BYTES), b"")
        finally:
            os.close(descriptor)
        return
    if parts.scheme not in ("http", "https"):
        raise OSError(errno.EPROTONOSUPPORT, "Only file, http and https URLs are supported")
    try:
        with urlopen(url, timeout=SILENCE_SECONDS) as reply:
            yield from iter(lambda: reply.read(CHUNK_BYTES), b"")
            if getattr(reply, "length", None):
                raise OSError(errno.EIO, "The server sent less than it had announced")
    except HTTPError as error:
        raise OSError(errno.ENOENT if error.code == 404 else errno.EIO, str(error)) from None
    except (URLError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise (cause if isinstance(cause, OSError) else OSError(errno.EIO, str(cause))) from None
