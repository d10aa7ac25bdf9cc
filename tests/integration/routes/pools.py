"""A real Slurm or HTCondor in namespaces of its own, and a gridherd beside it that an ordinary user runs."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from support.live import LiveCluster, wait_until

from gridherd.client import Connection

PEERS = Path(__file__).parents[2] / "peers"
PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
UNTIL_GO = "until [ -e go ]; do sleep 0.2; done"


class Pool:
    """It lasts until `close`. Process ids in there mean nothing outside, so signals are sent in there too."""

    engine: str
    options: tuple[str, ...]
    # The user's, as seen from outside.
    uid: int

    def __init__(self):
        self._peer = subprocess.Popen(
            [PEERS / self.engine, *self.options, "--", "sh", "-c", "env; echo; exec cat"],
            env={"PATH": PATH} | {name: os.environ[name] for name in {"GRIDHERD_PEERS"} & set(os.environ)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        lines = iter(lambda: self._peer.stdout.readline().rstrip("\n"), "")
        self.env = dict(line.split("=", 1) for line in lines)
        assert self.env, f"{self.engine} did not start"
        peer = psutil.Process(self._peer.pid)
        (holder,) = wait_until(lambda: [child for child in peer.children(True) if child.name() == "cat"])
        self._enter = ["nsenter", f"--target={holder.pid}", "--net", "--uts", "--mount", "--pid"]

    def close(self):
        self._peer.communicate()

    def as_admin(self, script):
        argv = [*self.admin_prefix, "bash", "-ec", script]
        return subprocess.run(argv, env=self.env, check=True, stdout=subprocess.PIPE, text=True).stdout


class Slurm(Pool):
    """Two nodes of two CPUs."""

    engine, uid = "slurm", 2001
    settings = "MessageTimeout=3", "KillWait=3", "MinJobAge=30", "MaxArraySize=16", "Licenses=matlab:2"
    options = "--hosts", "2", "--slots", "2", "--tuned", *(f"--set {' --set '.join(settings)}").split()

    def __init__(self):
        super().__init__()
        self.admin_prefix = self._enter
        self.user_prefix = [*self._enter, f"--setuid={self.uid}", f"--setgid={self.uid}"]
        self.directory = Path(self.env["SLURM_CONF"]).parent
        entries = {"passwd": f"alice:x:{self.uid}:{self.uid}::/tmp:/bin/sh", "group": f"alice:x:{self.uid}:"}
        for table, entry in entries.items():
            (self.directory / table).write_text(f"{entry}\n{Path('/etc', table).read_text()}")
            self.as_admin(f"mount --bind {self.directory / table} /etc/{table}")
        self._show_to_alice([Path(sys.base_prefix).resolve(), Path(sys.prefix), PEERS.parents[1]])

    def _show_to_alice(self, paths):
        """If Python or the checkout is in root's home, her view of that holds just those."""
        hidden = {}
        for path in paths:
            if closed := [parent for parent in path.parents if not parent.stat().st_mode & 1]:
                hidden.setdefault(closed[-1], []).append(path.relative_to(closed[-1]))
        for number, (closed, wanted) in enumerate(hidden.items()):
            view = self.directory / f"view{number}"
            for path in wanted:
                (view / path).mkdir(parents=True, exist_ok=True)
                self.as_admin(shlex.join(["mount", "--bind", str(closed / path), str(view / path)]))
            self.as_admin(shlex.join(["mount", "--rbind", str(view), str(closed)]))

    def live_jobs(self):
        return self.as_admin("squeue --noheader --array --format=%i").split()

    def cancel_all(self):
        self.as_admin("scancel --user=alice")

    def kill_controller(self):
        """Once it has saved its jobs, as it would otherwise kill those that it had just started."""
        self.as_admin(f"touch {self.directory}/now")
        self.as_admin("scancel $(sbatch --parsable --hold --wrap true)")
        self.as_admin(f"cd {self.directory}; until [ state/job_state -nt now ]; do sleep 0.1; done")
        self.as_admin(f"kill -KILL $(cat {self.directory}/slurmctld.pid)")

    def start_controller(self, options=""):
        self.as_admin(
            f"{self.directory}/start-controller {options}; until sinfo >/dev/null; do sleep 0.1; done"
        )
        # The job that `kill_controller` submits is back if it was saved before its cancellation.
        self.as_admin("scancel --user=root")


class HTCondor(Pool):
    """One machine of four CPUs."""

    engine, uid = "htcondor", os.getuid()
    options = "--slots", "4", "--tuned"

    def __init__(self):
        super().__init__()
        self.admin_prefix = self.user_prefix = [*self._enter, "--user", "--preserve-credentials"]
        self.directory = Path(self.env["HTCONDOR_POOL"])

    def live_jobs(self):
        return self.as_admin("condor_q -format %d. ClusterId -format '%d\\n' ProcId").split()

    def cancel_all(self):
        # It fails if there is none.
        self.as_admin("condor_rm -all >/dev/null 2>&1 || true")

    def kill_controller(self):
        # Its master is stopped, or it would start another at once.
        master, schedd = self.as_admin(
            "condor_who -quick | awk '/^(MASTER|SCHEDD)_PID/ { print $1, $3 }' | sort"
        ).split()[1::2]
        self._master = master
        self.as_admin(f"kill -STOP {master}; kill -KILL {schedd}")

    def start_controller(self):
        self.as_admin(f"kill -CONT {self._master}; until condor_q >/dev/null 2>&1; do sleep 0.2; done")


class UsersConnection(Connection):
    """A personal cluster answers its owner only, whom it knows by the uid that connects."""

    def __init__(self, home, uid):
        super().__init__(home)
        self._uid = uid

    @contextmanager
    def exchange(self, *arguments):
        with ExitStack() as stack:
            os.seteuid(self._uid)
            try:
                response = stack.enter_context(super().exchange(*arguments))
            finally:
                os.seteuid(os.getuid())
            yield response


class RoutedCluster(LiveCluster):
    """Its commands run in the pool's namespaces, as its user. gridherd's are first on the PATH."""

    def __init__(self, root, pool):
        super().__init__(root)
        self.pool, self.root, self.client = pool, root, UsersConnection(self.home, pool.uid)
        self.env = pool.env | self.env | {"PATH": f"{self.env['PATH']}:{pool.env['PATH']}"}
        for path in root, *root.iterdir():
            os.chown(path, pool.uid, pool.uid)

    def start(self, **route):
        """With these keys for the route, whose name is then `self.route`."""
        self.sh(f"gridherd up --on {self.pool.engine}")
        self.route = self.pool.engine
        if route:
            self.configure(**route)
        return self

    def configure(self, **keys):
        keys = {"engine": self.pool.engine, "default": True} | keys
        lines = [f"{key} = {json.dumps(value, separators=(', ', ' = '))}" for key, value in keys.items()]
        self.write("route.toml", "\n".join([f"[route.{self.route}]", *lines, ""]))
        self.sh("gridherd config apply route.toml")

    def spawn(self, command, **env):
        inside = [*self.pool.user_prefix, "env", f"--chdir={self.work}", "bash", "-c", command]
        return super().spawn(f"exec {shlex.join(inside)}", **env)

    def block(self, slots=4):
        """Fill the pool until the file `go` exists."""
        job = self.submit(f"touch blocking.$SGE_TASK_ID; {UNTIL_GO}", f"-t 1-{slots}")
        wait_until(lambda: len(list(self.work.glob("blocking.*"))) == slots)
        return job

    def daemon_pids(self):
        status = self.client.status()
        return {"master": status["master"]["pid"]} | {each["name"]: each["pid"] for each in status["routes"]}

    def kill_daemons(self, *names):
        """By default all."""
        pids = self.daemon_pids()
        self.sh(f"kill -KILL {' '.join(str(pids[name]) for name in names or pids)}")

    def close(self):
        for child in self._children:
            child.kill()
        self.run("gridherd down")
        self.pool.cancel_all()
        for log in Path(self.home.path).rglob("*.log"):
            assert "Traceback" not in log.read_text(), log.read_text()
