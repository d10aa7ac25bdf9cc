"""A personal cluster has no keeper to continue a stopped shepherd, so its execd must step in."""

import os
import signal

from support.live import is_alive, wait_until


def test_the_execd_keeps_the_lease_of_a_stopped_shepherd(live):
    live.sh("qconf -sconf | grep -v '^reschedule_unknown\\|^max_unheard' > global")
    live.sh("printf 'max_unheard 1\\nreschedule_unknown 3\\n' >> global; qconf -Mconf global")
    job = live.submit("[ $RESTARTED = 0 ] || exit 0; echo $PPID $$ > pids; exec sleep 600", "-r y")
    shepherd, pid = map(int, live.wait_for_line("pids").split())
    master = live.daemon_pids()["master"]
    os.kill(shepherd, signal.SIGSTOP)
    os.kill(master, signal.SIGSTOP)
    try:
        wait_until(lambda: not is_alive(pid))
    finally:
        os.kill(master, signal.SIGCONT)
    live.wait_for_end(job)
    assert [attempt["cause"] for attempt in live.client.attempts(job)] == ["lease_expired", "finished"]
