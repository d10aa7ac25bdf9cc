"""Calling `/v1`. This module gives plain JSON, and `api` builds the public, typed client on it.

Only the standard library is imported here, as the commands and the starting of a cluster need it.

    for all callers    transport, errors, outputs
    the typed client   api, calls, transaction, uploading, fetching, waiting, grid
    a host's side      host_link, uplink, enrolment, credentials
    taking calls       accepting
"""

import json
import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

from gridherd.client.errors import ApiError, Error, Unreachable
from gridherd.client.transport import Transport, documents

__all__ = ["ApiError", "Connection", "Error", "Json", "Unreachable"]

# The shapes are those of `model.api.views`.
Json = dict[str, Any]


class Connection(Transport):
    def status(self) -> Json:
        (status,) = self.call("status", timeout=30)
        return status

    def jobs(self, finished: int) -> Iterator[Json]:
        return self.call("jobs", finished=finished)

    def job(self, id: int, task: int | None = None) -> Json:
        (job,) = self.call(f"jobs/{id}", task=task)
        return job

    def why(self, id: int) -> Json:
        (reasons,) = self.call(f"jobs/{id}/why")
        return reasons

    def attempts(self, id: int, task: int | None = None) -> Iterator[Json]:
        return self.call(f"jobs/{id}/attempts", task=task)

    def watch(self, id: int) -> Iterator[Json]:
        return self.call(f"jobs/{id}/watch")

    def checkpoint(self, id: int, task: int | None = None) -> list[Json]:
        return list(self.call(f"jobs/{id}/checkpoint", "POST", task=task))

    def drain(self, host: str) -> Json:
        (result,) = self.call(f"hosts/{quote(os.fsencode(host), safe='')}/drain", "POST")
        return result

    def config(self) -> str:
        (shown,) = self.call("config")
        return str(shown["text"])

    def apply_config(self, path: str, text: str, *, dry_run: bool = False) -> Json:
        (report,) = self.call(
            "config", "POST", body=json.dumps({"path": path, "text": text, "dry_run": dry_run})
        )
        return report

    def import_gridengine(self, files: dict[str, str], *, dry_run: bool = False) -> Json:
        (report,) = self.call(
            "config/gridengine", "POST", body=json.dumps({"files": files, "dry_run": dry_run})
        )
        return report

    def create_token(self, **wanted: object) -> Json:
        (created,) = self.call("tokens", "POST", body=json.dumps(wanted))
        return created

    def tokens(self) -> Any:
        (found,) = self.call("tokens")
        return found

    def revoke_token(self, id: str) -> Any:
        (revoked,) = self.call(f"tokens/{quote(os.fsencode(id), safe='')}", "DELETE")
        return revoked

    def call(
        self,
        route: str,
        method: str = "GET",
        timeout: float | None = None,
        body: str | None = None,
        **query: int | str | None,
    ) -> Iterator[Json]:
        """Each document of the answer. Nothing is sent until the first is asked for."""
        parameters = urlencode({name: value for name, value in query.items() if value is not None})
        data, headers = (
            (None, None) if body is None else (body.encode(), {"Content-Type": "application/json"})
        )
        with self.exchange(method, f"/v1/{route}?{parameters}", data, headers, timeout) as response:
            yield from documents(response)
