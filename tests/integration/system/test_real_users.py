"""The master's rules by the kernel's word, with real users' commands and a job that runs."""

import sys

from gridherd.master.access.connections import Limits

# It stays until its input ends, and tells how many of its connections were turned away.
FLOOD = f"""
import resource, select, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
links = [socket.socket(socket.AF_UNIX) for _ in range({Limits.connections_of_a_user} + 1)]
for link in links:
    link.connect(sys.argv[1])
print(links[-1].recv(1000).split()[1].decode(), flush=True)
sys.stdin.read()
"""
PORTER = """
import sys
from gridherd.wire.exchange import Exchange, ProtocolError
from gridherd.wire.home import find_home
try:
    Exchange(find_home()).open_link(f"/internal/transfers/{sys.argv[1]}.1.1.0/inputs")
except ProtocolError as refusal:
    print(refusal)
"""


def test_one_user_s_connections_to_the_socket_do_not_keep_another_out(head):
    with head.spawn(f'{sys.executable} -c "$FLOOD" {head.home.socket}', "bob", FLOOD=FLOOD) as flood:
        assert flood.stdout.readline() == "429\n"
        assert "a user may have" in head.run("qstat", "bob").stderr
        assert head.sh("qsub -sync y -o out -b y id -un >/dev/null; cat out", "alice") == "alice\n"
    head.sh("until qstat; do sleep 0.1; done", "bob")


def test_only_its_owner_reaches_a_running_job_s_files(head):
    id = head.sh("condor_submit -terse executable=/bin/sleep arguments=600 output=out -queue 1", "alice")
    id = id.partition(".")[0]
    head.sh(f"until gridherd show {id} --json | grep -q 'home/alice/out'; do sleep 0.1; done", "alice")
    for user in "bob", "root":
        assert f"does not run as {user}" in head.sh(f"{sys.executable} - {id}", user, PORTER)
    assert "where it writes is private" in head.run(f"gridherd logs {id}", "bob").stderr
    assert "root opens no user's files" in head.run(f"gridherd logs {id}").stderr
    head.sh(f"gridherd logs {id} && condor_rm {id}", "alice")
