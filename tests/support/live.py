"""A cluster of real daemons in a test's directory, used through the installed commands."""

import json
import os
import pwd
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

from gridherd.cli.setup import daemons
from gridherd.client import Connection, Unreachable
from gridherd.spool.location import Server, write_location
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening, write_listening
from gridherd.wire.plan import Plan, write_plan

BIN = Path(sys.executable).parent
USER = pwd.getpwuid(os.getuid()).pw_name
# A script that runs until the test creates the file `go`.
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def is_alive(pid):
    """A killed process is a zombie once its first thread has gone, but keeps its locks until the last has."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def kill(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, pids)))


class LiveCluster:
    # With `--postgres`, it gives each cluster a database.
    postgres = None

    def __init__(self, root, home=None, forker=None):
        self.work, self.user_home, self.tmp = root / "work", root / "user", root / "tmp"
        for directory in self.work, self.user_home, self.tmp:
            directory.mkdir()
        self.env = {"PATH": f"{BIN}:/usr/bin:/bin", "HOME": str(self.user_home), "TZ": "UTC"}
        self.move_to(home or root / "cluster")
        self._children, self._forker = [], forker

    def move_to(self, path):
        self.home = Home(str(path))
        self.client = Connection(self.home)
        self.env["GRIDHERD_HOME"] = str(path)

    def start(self, hosts=1, slots=4):
        names = [f"node{number + 1}" for number in range(hosts)]
        if self.postgres and not os.path.exists(self.home.spool_location):
            write_location(self.home, Server(self.postgres.new_database()))
        write_plan(self.home, Plan(names, slots, slots * 2**31, str(self.tmp)))
        self.up()
        return self

    def start_for_other_machines(self):
        """Start it with TLS, and return the variables of a client that has no cluster of its own."""
        write_listening(self.home, Listening("127.0.0.1", 0))
        status = self.start().client.status()
        return {
            "GRIDHERD_HOME": str(self.work.parent / "none"),
            "GRIDHERD_URL": status["url"],
            "GRIDHERD_CA_FILE": status["ca_file"],
            "GRIDHERD_TOKEN": self.client.create_token()["token"],
        }

    def up(self):
        """Start the daemons that are missing."""
        # It is too late to give loaded modules another path.
        if self._forker and "PYTHONPATH" not in self.env:
            self._forker.up(self.home, self.env)
        else:
            self.sh("gridherd up")

    def close(self):
        for child in self._children:
            child.kill()
            child.communicate()
        if (
            any(map(os.path.exists, (self.home.spool, self.home.spool_location)))
            and self._may_have_jobs()
            and self.run("gridherd up").returncode == 0
        ):
            self.run("qdel -u '*'")
            wait_until(lambda: not self.client.status()["unfinished_jobs"])
        daemons.down(self.home)
        for log in Path(self.home.path).rglob("*.log"):
            assert "Traceback" not in log.read_text(), log.read_text()

    def _may_have_jobs(self):
        try:
            return self.client.status()["unfinished_jobs"]
        except Unreachable:
            return True

    def spawn(self, command, **env):
        options = {"cwd": self.work, "env": self.env | env, "errors": "surrogateescape", "encoding": "utf-8"}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._children.append(child := subprocess.Popen(["bash", "-c", command], **options, **pipes))
        return child

    def run(self, command, stdin="", **env):
        child = self.spawn(command, **env)
        stdout, stderr = child.communicate(stdin)
        self._children.remove(child)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)

    def outcome(self, command, stdin="", **env):
        done = self.run(command, stdin, **env)
        return done.returncode, done.stdout, done.stderr

    def sh(self, command, stdin="", **env):
        """The output of a command that must succeed."""
        done = self.run(command, stdin, **env)
        assert done.returncode == 0, done
        return done.stdout

    def json(self, command):
        return json.loads(self.sh(f"gridherd {command} --json"))

    def submit(self, script, options=""):
        return int(self.sh(f"qsub -terse -cwd {options}", script).partition(".")[0])

    def output_of(self, script, options="", **env):
        """Run a job to its successful end, and return what it printed."""
        (self.work / "out").unlink(missing_ok=True)
        self.sh(f"qsub -sync y -cwd -j y -o out {options}", script, **env)
        return self.read("out")

    def write(self, name, content):
        (self.work / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        path = self.work / name
        return path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""

    def wait_for_line(self, name):
        return wait_until(lambda: (text := self.read(name)).endswith("\n") and text.strip())

    def wait_for_state(self, job, state):
        return wait_until(lambda: (found := self.client.job(job))["state"] == state and found)

    def wait_for_end(self, job):
        return list(self.client.watch(job))[-1]

    def states(self, options=""):
        """The id, state and task column of each row of `qstat`."""
        rows = self.sh(f"qstat {options}").splitlines()[2:]
        return [(int(row.split()[0]), row.split()[4], row[103:].strip()) for row in rows]

    def accounting(self, job):
        records = self.sh(f"qacct -j {job}").split("=" * 62 + "\n")[1:]
        return [{line[:13].strip(): line[13:].strip() for line in record.splitlines()} for record in records]

    def daemon_pids(self):
        status = self.client.status()
        return {"master": status["master"]["pid"]} | {host["name"]: host["pid"] for host in status["hosts"]}
