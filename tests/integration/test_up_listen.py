"""`--listen`, through the real commands. Each start of a master costs a second."""

import re
import socket
from pathlib import Path

import psutil

from gridherd.master.access.certificates import own_certificate
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening
from gridherd.wire.remote import Remote


def test_listening_begins_and_ends_only_when_asked(live, tmp_path):
    def ports():
        return [link.laddr.port for link in psutil.Process(live.daemon_pids()["master"]).net_connections()]

    assert ports() == []
    assert "does not listen. Run `gridherd down`" in live.run("gridherd up --listen 127.0.0.1:0").stderr
    live.sh("gridherd down")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{(port := taken.getsockname()[1])}"
        assert "Address already in use" in live.run(f"gridherd up --listen {address}").stderr
    assert not Path(live.home.listening).exists()

    site = Home(str(tmp_path / "site"))
    pem = own_certificate(site, Listening("127.0.0.1", 0))
    assert f"https://{address}" in live.sh(f"gridherd up --listen {address} --tls-cert {pem} --tls-key {pem}")
    assert (ports(), live.client.status()["ca_file"]) == ([port], None)
    Remote(f"https://{address}", "unused", site.authority).connect().close()
    assert "listens otherwise" in live.run("gridherd up --no-listen").stderr
    live.sh("gridherd down; gridherd up --no-listen")
    assert ports() == []


def test_a_sandbox_keeps_its_port_and_ignores_the_callers_cluster(unstarted):
    script = "gridherd status --json; gridherd down >&2; qstat; gridherd status --json"
    shown = unstarted.sh(f"gridherd sandbox --listen -- sh -c '{script}'", GRIDHERD_URL="no URL")
    before, after = re.findall(r'"url": "(http://127.0.0.1:\d+)"', shown)
    assert before == after
