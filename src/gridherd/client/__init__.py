"""A client of the `/v1` API. Standard library only, as starting a cluster needs it too."""

import http.client
import json
import os
import socket
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import quote, urlencode

from gridherd.wire.home import Home, ShortPath

# The shapes are those of `model.views`.
Json = dict[str, Any]


class Unreachable(Exception):
    """The master does not run, or it went away before it had answered."""


class ApiError(Exception):
    """The master's answer is the message."""


class Client:
    def __init__(self, home: Home) -> None:
        self.home = home

    def status(self) -> Json:
        (status,) = self._call("status", timeout=30)
        return status

    def jobs(self, finished: int) -> Iterator[Json]:
        return self._call("jobs", finished=finished)

    def job(self, id: int, task: int | None = None) -> Json:
        (job,) = self._call(f"jobs/{id}", task=task)
        return job

    def why(self, id: int) -> Json:
        (reasons,) = self._call(f"jobs/{id}/why")
        return reasons

    def attempts(self, id: int, task: int | None = None) -> Iterator[Json]:
        return self._call(f"jobs/{id}/attempts", task=task)

    def watch(self, id: int) -> Iterator[Json]:
        return self._call(f"jobs/{id}/watch")

    def checkpoint(self, id: int, task: int | None = None) -> list[Json]:
        return list(self._call(f"jobs/{id}/checkpoint", "POST", task=task))

    def drain(self, host: str) -> Json:
        (result,) = self._call(f"hosts/{quote(os.fsencode(host), safe='')}/drain", "POST")
        return result

    def config(self) -> str:
        (shown,) = self._call("config")
        return str(shown["text"])

    def apply_config(self, path: str, text: str, *, dry_run: bool = False) -> Json:
        (report,) = self._call("config", "POST", body={"path": path, "text": text, "dry_run": dry_run})
        return report

    def import_gridengine(self, files: dict[str, str], *, dry_run: bool = False) -> Json:
        (report,) = self._call("config/gridengine", "POST", body={"files": files, "dry_run": dry_run})
        return report

    def create_token(self, **wanted: object) -> Json:
        (created,) = self._call("tokens", "POST", body=wanted)
        return created

    def tokens(self) -> Any:
        (found,) = self._call("tokens")
        return found

    def revoke_token(self, id: str) -> Any:
        (revoked,) = self._call(f"tokens/{quote(os.fsencode(id), safe='')}", "DELETE")
        return revoked

    def _call(
        self,
        route: str,
        method: str = "GET",
        timeout: float | None = None,
        body: Json | None = None,
        **query: int | None,
    ) -> Iterator[Json]:
        parameters = urlencode({name: value for name, value in query.items() if value is not None})
        try:
            with closing(http.client.HTTPConnection("master")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                with ShortPath(self.home.socket) as address:
                    connection.sock.connect(address)
                connection.sock.settimeout(timeout)
                connection.request(method, f"/v1/{route}?{parameters}", json.dumps(body) if body else None)
                response = connection.getresponse()
                if response.status >= 300:
                    raise ApiError(json.load(response)["detail"])
                yield from _documents(response)
        except (ConnectionError, FileNotFoundError, TimeoutError, http.client.HTTPException) as error:
            raise Unreachable(f"the master of {self.home.path} does not answer") from error


def _documents(response: http.client.HTTPResponse) -> Iterator[Json]:
    """Iterating over the response itself would take a stream that was cut off for a whole one."""
    if not response.chunked:
        yield from map(json.loads, response.read().splitlines())
        return
    rest = b""
    while received := response.read1():
        *lines, rest = (rest + received).split(b"\n")
        yield from map(json.loads, lines)
