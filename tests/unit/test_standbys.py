"""A client that is given the URLs of a master and its standbys."""

import socket
import threading
from contextlib import closing, suppress

import pytest

from gridherd.wire import remote, standbys
from gridherd.wire.remote import BadRemote, Remote


class Port:
    """It refuses, as a standby does, until it listens. It is frozen from then until it serves."""

    def __init__(self):
        self.socket = socket.socket()
        self.socket.bind(("127.0.0.1", 0))
        self.address = self.socket.getsockname()
        self.url = f"http://127.0.0.1:{self.address[1]}"

    def serve(self):
        self.socket.listen()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                with self.socket.accept()[0] as link:
                    link.sendall(b"HTTP/1.0 401 Unauthorized\r\n\r\n")

    def close(self):
        with self.socket, suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def ports(monkeypatch):
    monkeypatch.setattr(standbys, "WATCH_SECONDS", 0.01)
    monkeypatch.setattr(remote, "TURN_SECONDS", 0.1)
    with closing(Port()) as first, closing(Port()) as second:
        yield first, second


@pytest.mark.parametrize("between", [",", " ", "/, ", "\r\n"])
def test_a_standby_is_passed_over(ports, between):
    standby, master = ports
    master.serve()
    cluster = Remote(f" {standby.url}{between}{master.url}\n", "token")
    with cluster.connect() as link:
        assert link.getpeername() == master.address
    assert f"http://{cluster.headers['Host']}" == master.url


def test_a_wait_on_a_frozen_master_ends_when_another_serves(ports):
    frozen, standby = ports
    frozen.socket.listen()
    cluster = Remote(f"{frozen.url},{standby.url}", "token")
    with cluster.connect(timeout=0.1) as link:
        with pytest.raises(TimeoutError):
            link.recv(1)
        standby.serve()
        link.settimeout(30)
        assert link.recv(1) == b""
    with cluster.connect() as link:
        assert link.getpeername() == standby.address


@pytest.mark.parametrize(
    ("urls", "complaint"),
    [
        ("https://a:1,b:1", "'b:1' is not a cluster's URL"),
        ("https://a:1,http://b:1", "http://b:1 would show the token"),
        (",", "',' is not a cluster's URL"),
    ],
)
def test_each_url_is_checked(urls, complaint):
    with pytest.raises(BadRemote, match=complaint):
        Remote(urls, "token")
