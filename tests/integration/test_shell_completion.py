"""Tab, pressed in real shells on a terminal."""

import os
import pty
import select
import shutil
import signal
import subprocess
import termios
from contextlib import closing
from pathlib import Path

import pytest
from support.live import UNTIL_GO, LiveCluster, wait_until
from support.needs import lacking

from gridherd.cli.catalogue import ENTRIES

STARTS = {
    "bash": ["bash", "--norc", "-i"],
    "zsh": ["zsh", "-f", "-i"],
    "fish": ["fish", "--no-config", "-i"],
}
AWKWARD_NAME = "a,b$(touch${IFS}ran)"


class Terminal:
    def __init__(self, shell, cluster):
        if not shutil.which(shell):
            lacking(shell)
        self._cluster, self.screen = cluster, b""
        self._keys, line = pty.openpty()
        termios.tcsetwinsize(line, (40, 200))
        self._shell = subprocess.Popen(
            ["setsid", "--ctty", *STARTS[shell]],
            **dict.fromkeys(("stdin", "stdout", "stderr"), line),
            cwd=cluster.work,
            env=cluster.env | {"TERM": "xterm", "LANG": "C.UTF-8"},
        )
        os.close(line)
        (advised,) = (line for line in ENTRIES["completion"].examples if shell in line)
        self.enter("autoload compinit; compinit -u -D; " * (shell == "zsh") + advised + "; echo ready")

    def enter(self, keys):
        """Return what the line prints."""
        (printed := self._cluster.work / "printed").unlink(missing_ok=True)
        os.write(self._keys, f"{keys} > printed\r".encode())
        return wait_until(lambda: self._read() or self._cluster.read(printed.name)).strip()

    def completed(self, typed):
        # Ctrl-A and Ctrl-E go to the line's start and end.
        return self.enter(f"gridherd {typed}\t\x01echo \x05").removeprefix("gridherd ")

    def await_listing(self, typed, expected):
        os.write(self._keys, f"gridherd {typed}\t".encode())
        wait_until(lambda: self._read() or expected in self.screen, 20)

    def _read(self):
        while select.select([self._keys], [], [], 0)[0]:
            self.screen += os.read(self._keys, 2**16)

    def close(self):
        self._shell.kill()
        self._shell.wait()
        os.close(self._keys)


@pytest.fixture(scope="module")
def busy(tmp_path_factory, forker):
    """Job 1 has ended, job 2 runs, and job 3 is held."""
    with closing(LiveCluster(tmp_path_factory.mktemp("busy"), forker=forker).start()) as cluster:
        cluster.wait_for_end(cluster.submit("true"))
        cluster.wait_for_state(cluster.submit(UNTIL_GO), "running")
        cluster.sh('qsub -h -b y "$PROGRAM"', PROGRAM=AWKWARD_NAME)
        cluster.write("site, café.toml", "")
        (cluster.work / "cell").mkdir()
        yield cluster


def offers(cluster, typed, **env):
    """Each value with its description, as zsh is told them."""
    words = {"COMP_WORDS": f"gridherd {typed}", "COMP_CWORD": str(typed.count(" ") + 1)}
    code, printed, errors = cluster.outcome("gridherd", _GRIDHERD_COMPLETE="zsh_complete", **words, **env)
    assert (code, errors) == (0, "")
    lines = printed.strip().splitlines()
    return dict(zip(lines[1::3], lines[2::3], strict=True))


@pytest.mark.parametrize("shell", STARTS)
def test_tab_completes_the_line(shell, busy):
    lines = {
        "dra": "drain",
        "config ap": "config apply",
        "simulate --rep": "simulate --report",
        "simulate --policy res": "simulate --policy responsive",
        "simulate --policy=res": "simulate --policy=responsive",
        "checkpoint ": "checkpoint 2",
        "drain n": "drain node1",
        "config apply si": "config apply site, café.toml",
        "import gridengine ce": "import gridengine cell/",
    }
    with closing(Terminal(shell, busy)) as terminal:
        completed = {typed: terminal.completed(typed).rstrip("/") for typed in lines}
    assert completed == {typed: line.rstrip("/") for typed, line in lines.items()}


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_a_jobs_name_is_listed_as_text(shell, busy):
    with closing(Terminal(shell, busy)) as terminal:
        terminal.await_listing("show ", f"held: {AWKWARD_NAME}".encode())
    assert not (busy.work / "ran").exists()


def test_each_command_is_offered_the_jobs_that_it_can_work_on(busy):
    assert offers(busy, "show ") == {
        "3": f"held: {AWKWARD_NAME}",
        "2": "running: STDIN",
        "1": "succeeded: STDIN",
    }
    assert list(offers(busy, "wait ")) == ["3", "2"]
    assert list(offers(busy, "logs -f 1")) == ["1"]


def test_tokens_are_offered_with_their_labels_as_text(busy):
    token = busy.client.create_token(label="laptop\n\x1b[2J")
    assert offers(busy, "token revoke ") == {token["id"]: rf"{token['user']} laptop\n\x1b[2J"}


def test_nothing_is_offered_and_nothing_started_without_a_cluster(unstarted):
    for typed in "show ", "drain ", "host remove ", "token revoke ":
        assert offers(unstarted, typed) == {}
    assert offers(unstarted, "show ", GRIDHERD_URL="no address") == {}
    assert not Path(unstarted.home.path).exists()


def test_a_frozen_master_does_not_freeze_the_shell(busy):
    os.kill(master := busy.daemon_pids()["master"], signal.SIGSTOP)
    try:
        assert offers(busy, "show ") == {}
    finally:
        os.kill(master, signal.SIGCONT)
