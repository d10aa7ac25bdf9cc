import json
import signal

import pytest
from support.live import BIN, is_alive, wait_until

SANDBOX = f"exec {BIN}/gridherd sandbox"
# Prints the pids of all kinds of process that a sandbox can have, some of them restarted.
BUSY = """
    pids() { gridherd status --json | sed -n 's/.*"pid": \\([0-9]*\\).*/\\1/p'; }
    qsub -cwd -b y 'setsid sleep 600 & echo $! $$ $PPID > job; wait' > /dev/null
    until [ -s job ]; do sleep 0.02; done
    kill -9 $(pids); gridherd up > /dev/null
    setsid sleep 600 > /dev/null 2>&1 &
    echo $! $$ $(cat job) $(pids)
"""


def test_a_sandbox_has_its_hosts_and_puts_its_commands_first(unstarted):
    unstarted.write(
        "try.sh", "qsub -sync y -cwd -t 1-6 -j y -o hosts -b y 'echo $HOSTNAME' >&2; gridherd status --json"
    )
    status = json.loads(unstarted.sh(f"{SANDBOX} --hosts 2 --slots 3 -- sh try.sh", PATH="/usr/bin:/bin"))
    assert sorted((h["name"], h["slots"], h["memory"]) for h in status["hosts"]) == [
        ("node1", 3, 6 * 2**30),
        ("node2", 3, 6 * 2**30),
    ]
    assert set(unstarted.read("hosts").split()) == {"node1", "node2"}


@pytest.mark.parametrize(("ending", "code"), [(None, 5), (signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_sandbox_leaves_nothing_behind(unstarted, ending, code):
    unstarted.write("busy.sh", BUSY + ("exec sleep 600" if ending else "exit 5"))
    sandbox = unstarted.spawn(f"{SANDBOX} sh busy.sh", TMPDIR=str(unstarted.tmp))
    pids = list(map(int, sandbox.stdout.readline().split()))
    assert len(pids) == 7
    if ending:
        sandbox.send_signal(ending)
    assert sandbox.wait() == code
    if ending is signal.SIGKILL:
        wait_until(lambda: not any(unstarted.tmp.iterdir()))
    assert not any(map(is_alive, pids)) and not any(unstarted.tmp.iterdir())


def test_a_missing_command_is_reported_as_a_shell_would(unstarted):
    code, _, stderr = unstarted.outcome(f"{SANDBOX} -- nosuchcommand")
    assert (code, stderr) == (127, "gridherd sandbox: cannot run nosuchcommand: No such file or directory\n")
