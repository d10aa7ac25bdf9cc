"""What a call on a cluster raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """The base of gridherd's exceptions. By itself, it tells of the client's settings or files."""


class Unreachable(Error):
    """The master does not run, or it went away before it had answered."""


class NotSent(Unreachable):
    """There was no connection, so the request has had no effect."""


class ApiError(Error):
    """The master has turned a request down.

    `reason` is for people. `code` is stable, and docs/api.md lists its values. `field` is a JSON pointer
    into what was sent, a parameter's name, or None. `status` is HTTP's.
    """

    def __init__(self, reason: str, code: str, field: str | None, status: int) -> None:
        super().__init__(reason, code, field, status)
        self.reason = reason
        self.code = code
        self.field = field
        self.status = status

    def __str__(self) -> str:
        return self.reason


@contextmanager
def local_errors(verb: str, path: object = None) -> Iterator[None]:
    """An OSError would be taken for the connection's."""
    try:
        yield
    except OSError as error:
        raise Error(f"cannot {verb} {path or error.filename}: {error.strerror}") from error
