"""A throw-away PostgreSQL server from Debian's package, on a socket of its own."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from support.live import wait_until
from support.needs import lacking


def connect_to(server):
    # Slow to import, and most runs need none of it.
    from gridherd.spool import postgres

    return postgres.Postgres(server)


class Postgres:
    """Any local user can reach it, from any network namespace, as the role `gridherd`."""

    def __init__(self, *settings):
        if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
            lacking("PostgreSQL's server")
        self._programs, self._settings, self._numbers = found[-1].parent, settings, count(1)
        # Short, for the socket's sake.
        self.directory = Path(tempfile.mkdtemp(prefix="pg"))
        self.directory.chmod(0o755)
        self.data, self._options = self.directory / "data", {"cwd": "/"}
        if os.geteuid() == 0:
            account = pwd.getpwnam("nobody")
            os.chown(self.directory, account.pw_uid, account.pw_gid)
            self._options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        self._run("initdb", "-D", self.data, *"-U postgres -A trust -E UTF8 --locale C --no-sync".split())
        self.start()
        self.sql("CREATE ROLE gridherd LOGIN")

    def new_database(self, options=""):
        """The URL of an empty one."""
        name = f"spool{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} OWNER gridherd {options}")
        return f"postgresql://gridherd@/{name}?host={self.directory}"

    def sql(self, statement, url=None):
        url = url or f"postgresql://postgres@/postgres?host={self.directory}"
        return self._run("psql", "-XAtqc", statement, url).stdout.strip()

    def start(self):
        settings = (f"--{setting}" for setting in ("listen_addresses=", *self._settings))
        with open(self.directory / "log", "ab") as log:
            command = [self._programs / "postgres", "-D", self.data, "-k", self.directory, *settings]
            self._server = subprocess.Popen(command, stdout=log, stderr=log, **self._options)
        wait_until(self._is_ready)

    def stop(self, *, crash=False):
        self._server.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._server.wait()

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    def close(self):
        self.stop(crash=True)
        shutil.rmtree(self.directory)

    def _is_ready(self):
        assert self._server.poll() is None, (self.directory / "log").read_text()
        return self._run("pg_isready", "-h", self.directory, "-U", "postgres", check=False).returncode == 0

    def _run(self, program, *arguments, check=True):
        command = [self._programs / program, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **self._options)
        assert not (check and done.returncode), done.stderr
        return done
