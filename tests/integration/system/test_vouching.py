"""The socket on which a login host's execd carries its users' connections to the master."""

import json
import re

import pytest
from support.live import wait_until

# Prints all that comes back for the bytes of its input.
SEND = """python -c '
import contextlib, os, socket, sys
link = socket.socket(socket.AF_UNIX)
link.connect(os.environ["GRIDHERD_HOME"] + "/execd.sock")
link.sendall(sys.stdin.buffer.read())
with contextlib.suppress(ConnectionResetError):
    while received := link.recv(2**16):
        sys.stdout.buffer.write(received)'"""
# Opens connections until one is turned away, prints why, and keeps the others until its input ends.
CROWD = """python -c '
import gridherd, sys
from gridherd.client import Connection
from gridherd.wire.home import find_home
kept = [Connection(find_home()) for _ in range(11)]
try:
    [each.status() for each in kept]
except gridherd.Unreachable as error:
    print(error, flush=True)
sys.stdin.read()'"""
ROOTS_WORD = json.dumps({"uid": 0, "user": "root", "gid": 0}) + "\n"
STATUS = "GET /v1/status HTTP/1.1\r\nHost: master\r\n\r\n"


@pytest.fixture(scope="module")
def login(site, head):
    """An admin host, whose execd has descriptors for ten connections of each user."""
    return site.join("login", "--slots 0", ["prlimit", "--nofile=320"], "--admin")


def statuses(machine, sent, user="alice"):
    return re.findall(r"HTTP/1\.. (\d{3}) ", machine.sh(SEND, user, sent))


@pytest.mark.parametrize("user", ["alice", "root"])
def test_no_caller_reaches_the_hosts_own_link(login, user):
    assert statuses(login, STATUS + "GET /internal/host HTTP/1.0\r\n\r\n", user) == ["200", "403"]


def test_a_word_counts_only_from_the_execd(login):
    invite = "POST /internal/invitations HTTP/1.0\r\nContent-Length: 2\r\n\r\n{}"
    assert statuses(login, invite) == ["403"] != statuses(login, invite, "root")
    assert statuses(login, ROOTS_WORD + invite) == ["400"]


def test_a_user_with_too_many_connections_keeps_out_nobody_else(login):
    crowd = login.spawn(CROWD, "alice")
    assert "carries 10 connections for a user" in crowd.stdout.readline()
    login.sh("qsub -sync y -b y true", "bob")
    waiting = login.spawn("qstat", "alice")
    crowd.communicate()
    assert waiting.communicate() == ("", "")


def test_the_job_of_a_qrsh_that_is_killed_ends(login):
    qrsh = login.spawn("exec qrsh -now n 'echo $JOB_ID; sleep 600'", "alice")
    job = qrsh.stdout.readline().strip()
    qrsh.kill()
    qrsh.communicate()
    assert "deleted" in login.run(f"timeout 30 gridherd wait {job}", "alice").stdout


def test_a_removed_host_carries_nothing_more(head, login):
    job = login.sh("qsub -terse -h -b y true", "alice").strip()
    waiting = login.spawn(f"gridherd wait {job}", "alice")
    assert "waits" in waiting.stderr.readline()
    head.sh(f"gridherd host remove login; qdel {job}")
    wait_until(lambda: "has been removed" in login.sh(SEND, "alice", "GET /v1/status HTTP/1.0\r\n\r\n"))
    assert waiting.poll() is None
    waiting.kill()
    waiting.communicate()
