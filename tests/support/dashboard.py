"""A running `gridherd dashboard`, and calls on it such as its page makes."""

import http.client
import json
from contextlib import closing
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

# Or Chromium calls its maker.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Dashboard:
    def __init__(self, cluster, options="--no-open", **env):
        """It ends with the cluster, if it has not been stopped by then."""
        self.process = cluster.spawn(f"exec gridherd dashboard {options}", **env)
        self.first_link = self.process.stdout.readline().strip()
        assert self.first_link, self.process.stderr.read()
        self.port = urlsplit(self.first_link).port
        self.url = f"http://127.0.0.1:{self.port}"

    def new_link(self):
        print(file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def trade(self, link, **headers):
        return self.ask("POST", "/session", {"key": link.partition("#key=")[2]}, **headers)

    @cached_property
    def token(self):
        return self.trade(self.new_link()).json["token"]

    def call(self, path, body=None, **headers):
        """As the signed-in page."""
        method = "GET" if body is None else "POST"
        return self.ask(method, path, body, Authorization=f"Bearer {self.token}", **headers)

    def ask(self, method, path, body=None, **headers):
        """With no token."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, data, {"Content-Type": "application/json"} | headers)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0
        errors = self.process.stderr.read()
        assert "Traceback" not in errors, errors
