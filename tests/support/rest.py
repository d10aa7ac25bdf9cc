"""Plain HTTP calls on a live cluster's socket."""

import http.client
import json
import socket
from contextlib import closing

from gridherd.wire.home import ShortPath


def call(live, method, path, body=None):
    """The status and the JSON of the answer."""
    with closing(http.client.HTTPConnection("master")) as connection:
        connection.sock = socket.socket(socket.AF_UNIX)
        with ShortPath(live.home.socket) as address:
            connection.sock.connect(address)
        connection.request(
            method, f"/v1/{path}", body if isinstance(body, bytes | None) else json.dumps(body)
        )
        response = connection.getresponse()
        assert (response.status >= 400) == ("problem+json" in response.getheader("Content-Type", ""))
        return response.status, json.loads(response.read() or "null")


def post(live, path, body=None):
    """The answer to a call that must succeed."""
    status, answer = call(live, "POST", path, body)
    assert status < 300, answer
    return answer
