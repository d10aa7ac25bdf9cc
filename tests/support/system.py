"""A system cluster in a temporary directory, with throw-away users. It needs root.

Its commands run in a mount namespace with a private /etc, so the machine's own accounts stay as they
are. There all users can also reach the Python that runs the tests, wherever it is installed.
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import gridherd
from gridherd.wire.home import Home
from support.live import BIN

# By name: the uid, which is also the gid. Only alice is in the group `lab`.
USERS = {"alice": 61001, "bob": 61002}
LAB = 61100


class Machine:
    """One home of the cluster. `prefix` goes before each command, such as `ip netns exec NAME`."""

    def __init__(self, site, name, prefix=()):
        self.site, self.name, self.prefix = site, name, list(prefix)
        self.path = str(site.root / name)

    @property
    def home(self):
        return Home(self.path)

    def spawn(self, command, user="root", **env):
        """It starts in the user's home directory."""
        become = ["setpriv", "--reuid", user, "--regid", user, "--init-groups"]
        directory = self.site.directory_of(user)
        env = {
            "PATH": f"{BIN}:/usr/bin:/bin:/usr/sbin",
            "HOME": str(directory),
            "TZ": "UTC",
            # A test that wants cgroups makes their parent, and removes it.
            "GRIDHERD_CGROUP": "none",
            "GRIDHERD_HOME": self.path,
        } | env
        return subprocess.Popen(
            [*self.site.enter, *self.prefix, *become, "env", "-C", directory, "bash", "-c", command],
            env=env,
            encoding="utf-8",
            errors="surrogateescape",
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    def run(self, command, user="root", stdin="", **env):
        child = self.spawn(command, user, **env)
        stdout, stderr = child.communicate(stdin)
        assert "Traceback" not in stderr, stderr
        return subprocess.CompletedProcess(command, child.returncode, stdout, stderr)

    def sh(self, command, user="root", stdin="", **env):
        """The output of a command that must succeed."""
        done = self.run(command, user, stdin, **env)
        assert done.returncode == 0, done
        return done.stdout

    def json(self, command, user="root"):
        return json.loads(self.sh(f"gridherd {command} --json", user))

    def logs(self):
        return "".join(log.read_text(errors="replace") for log in Path(self.path).rglob("*.log"))


class Site:
    """Machines that share their accounts and home directories."""

    def __init__(self):
        if os.geteuid() != 0:
            pytest.skip("a system cluster needs root")
        self.root = Path(tempfile.mkdtemp(prefix="gridherd-site-"))
        self.root.chmod(0o755)
        self.machines = {}
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "--propagation", "slave", "sh", "-ec", self._mounts() + "echo; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd="/",
        )
        assert self._holder.stdout.readline(), "cannot make a mount namespace"
        self._namespace = os.readlink(f"/proc/{self._holder.pid}/ns/mnt")
        self.enter = ["nsenter", "--mount", "--target", str(self._holder.pid)]

    def directory_of(self, user):
        return self.root / "home" / user

    def machine(self, name, prefix=()):
        return self.machines.setdefault(name, Machine(self, name, prefix))

    def init(self, options="--slots 4", name="head", prefix=(), listen="127.0.0.1:0"):
        self.head = self.machine(name, prefix)
        self.head.sh(f"gridherd init --name {name} --bind {listen} {options}")
        return self.head

    def join(self, name, options="--slots 4", prefix=(), invitation=""):
        line = self.head.sh(f"gridherd invite {invitation}").strip()
        (machine := self.machine(name, prefix)).sh(f"{line} --name {name} {options}")
        return machine

    def close(self):
        logs = "".join(machine.logs() for machine in self.machines.values())
        while left := self._processes():
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._holder.communicate()
        shutil.rmtree(self.root)
        assert "Traceback" not in logs, logs

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _processes(self):
        """All that descend from this site's commands: they are in its namespace, or name its directory."""
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                is_inside = os.readlink(f"/proc/{process.pid}/ns/mnt") == self._namespace
                if is_inside or any(word.startswith(f"{self.root}/") for word in process.cmdline()):
                    found.append(process)
        return found

    def _mounts(self):
        etc = self.root / "etc"
        # A copy, as not every kernel has overlays.
        subprocess.run(["cp", "-a", "/etc", etc], check=True)
        accounts = "".join(
            f"{n}:x:{uid}:{uid}::{self.directory_of(n)}:/bin/bash\n" for n, uid in USERS.items()
        )
        groups = "".join(f"{name}:x:{uid}:\n" for name, uid in USERS.items()) + f"lab:x:{LAB}:alice\n"
        for name, added in ("passwd", accounts), ("group", groups):
            (etc / name).write_text((etc / name).read_text() + added)
        for user, uid in (USERS | {"root": 0}).items():
            self.directory_of(user).mkdir(parents=True)
            os.chown(self.directory_of(user), uid, uid)
        script = f"mount --bind {etc} /etc\n"
        needed = {
            Path(path).resolve()
            for path in (sys.base_prefix, sys.prefix, Path(gridherd.__file__).parent.parent)
        }
        closed = {path: [p for p in path.parents if not p.stat().st_mode & 0o001] for path in needed}
        # A directory that users cannot enter is covered by an open one, which holds only what they need.
        for number, top in enumerate({parents[-1] for parents in closed.values() if parents}):
            cover = self.root / f"cover{number}"
            script += f"mkdir {cover}; mount -t tmpfs -o mode=755 cover {cover}\n"
            for path in sorted(path for path in needed if top in path.parents):
                inside = shlex.quote(str(cover / path.relative_to(top)))
                script += f"mkdir -p {inside}; mount --bind {shlex.quote(str(path))} {inside}\n"
            script += f"mount --move {cover} {shlex.quote(str(top))}\n"
        return script


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
