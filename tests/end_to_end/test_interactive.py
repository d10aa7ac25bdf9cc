"""qrsh and qlogin, with real terminals."""

import fcntl
import os
import select
import signal
import struct
import subprocess
import termios

from support.live import UNTIL_GO, is_alive, kill, wait_until


def test_qrsh_carries_the_three_streams_and_the_way_that_the_job_ended(live):
    assert live.outcome("qrsh 'tr a-z A-Z; echo $JOB_ID >&2; exit 99'", "hi\n") == (99, "HI\n", "1\n")
    assert live.outcome("qrsh -nostdin -noshell printf '%s|' 'a b' '$c'") == (0, "a b|$c|", "")
    live.sh("head -c 5000000 /dev/urandom > data; qrsh cat < data | cmp - data")
    assert live.outcome("qrsh 'kill -TERM $$'") == (143, "", "")
    assert live.accounting(4)[0]["exit_status"].startswith("143")
    code, _, errors = live.outcome("qrsh -wd /no/such true")
    assert code == 1 and "can't chdir to /no/such" in errors
    assert live.outcome("qrsh -pe smp 5 true")[::2] == (
        1,
        'Your "qrsh" request could not be scheduled, try again later.\n',
    )
    assert not live.states()


def test_streams_that_are_closed_full_or_end_in_half_a_line(live):
    assert live.outcome("qrsh 'cat; echo lost; echo lost >&2; exit 5' <&- >&- 2>&-")[0] == 5
    assert live.outcome("qrsh echo hi > /dev/full")[::2] == (
        1,
        "qrsh: cannot write the job's output: No space left on device\n",
    )
    assert live.outcome("qrsh -pty y wc -c", "abc")[:2] == (0, "abc3\n")


def test_a_warning_is_passed_on_and_a_kill_ends_a_qrsh_whose_reader_is_stuck(live):
    client = live.spawn("""exec qrsh 'trap "exec yes" USR2; echo up; while :; do sleep 0.02; done'""")
    assert client.stdout.readline() == "up\n"
    client.send_signal(signal.SIGUSR2)
    assert client.stdout.readline() == "y\n"
    wait_until(lambda: struct.unpack("i", fcntl.ioctl(client.stdout, termios.FIONREAD, bytes(4)))[0] > 2**15)
    client.terminate()
    assert client.wait(60) == 143


def test_a_job_ends_with_its_qrsh_and_a_qrsh_with_its_job(live):
    for end_it in lambda client: kill(client.pid), lambda client: live.sh("qdel -u '*'"):
        client = live.spawn("exec qrsh 'echo $$; exec sleep 600'")
        pid = int(client.stdout.readline())
        end_it(client)
        wait_until(lambda pid=pid: not is_alive(pid))
    assert client.wait() == 137 and "deleted" in client.stderr.read()
    waiting = live.spawn("exec qrsh -now n -h -verbose true")
    waiting.stdout.readline()
    wait_until(lambda: len(os.listdir(f"/proc/{waiting.pid}/fd")) > 6)
    waiting.send_signal(signal.SIGTERM)
    wait_until(lambda: not live.states())


def test_a_session_loses_nothing_when_the_daemons_are_killed(live):
    client = live.spawn("seq 300000 | qrsh 'cat; exit 7'")
    first = client.stdout.readline()
    kill(*live.daemon_pids().values())
    live.up()
    assert first + client.stdout.read() == "".join(f"{number}\n" for number in range(1, 300001))
    assert client.wait() == 7


def test_qlogin_gives_a_terminal_that_follows_resizing_and_interrupts(live):
    ours, theirs = os.openpty()
    modes, seen = termios.tcgetattr(theirs), bytearray()

    def resize(rows, columns):
        fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type_until(keys, text):
        os.write(ours, keys)
        while text not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen.extend(os.read(ours, 4096))

    resize(30, 100)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(["setsid", "-c", "qlogin"], env=live.env, cwd=live.work, **streams) as client:
        try:
            wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO)
            type_until(b"stty size\n", b"30 100")
            resize(40, 120)
            type_until(b"until stty size | grep ^40; do sleep 0.02; done\n", b"40 120")
            kill(live.daemon_pids()["master"])
            type_until(b"", b"Ctrl-C gives it up")
            assert termios.tcgetattr(theirs) == modes
            live.sh("gridherd up")
            wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO)
            type_until(b"sh -c 'echo $((6 * 7))up; exec sleep 600'\n", b"42up")
            type_until(b"\x03", b"^C")
            type_until(b"echo code $?; exit 4\n", b"code 130")
            assert client.wait() == 4
        finally:
            client.kill()
    assert termios.tcgetattr(theirs) == modes


def test_parts_run_on_the_jobs_hosts_and_die_with_it(unstarted):
    live = unstarted.start(hosts=2, slots=1)
    script = f"""
        echo in |
            $SGE_ROOT/bin/$ARC/qrsh -inherit -v B=2 node2 'cat; echo $HOSTNAME $JOB_ID $A$B; pwd; exit 5'
        echo $?
        qrsh -inherit node2 'setsid sleep 600 & echo $! > pid; wait' &
        {UNTIL_GO}
    """
    job = live.submit(script, "-pe mpi 2 -masterq all.q@node1 -v A=1 -j y -o out")
    pid = int(live.wait_for_line("pid"))
    assert live.read("out") == f"in\nnode2 1 12\n{live.work}\n5\n"
    live.write("go", "")
    assert live.wait_for_end(job)["exit_code"] == 0
    assert not is_alive(pid) and len(live.accounting(job)) == 1
