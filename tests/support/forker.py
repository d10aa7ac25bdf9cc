"""`gridherd up` for tests, with daemons forked from a process that has loaded their modules.

Loading them is most of the cost of a short test. All else is the real `up` and the real daemons.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import traceback

from gridherd.cli.setup import daemons, processes
from gridherd.wire.home import Home

PRELOADED = "uvloop gridherd.master.app gridherd.master.claim gridherd.execd.daemon gridherd.execd.facts"


class Forker:
    def __init__(self):
        self._server = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd="/",
            env=processes.daemon_environment({}),
        )

    def up(self, home, environment):
        print(json.dumps([home.path, environment]), file=self._server.stdin, flush=True)
        # The reply names its home, as a test that timed out may have left its own unread.
        for line in self._server.stdout:
            path, error = json.loads(line)
            if path == home.path:
                assert not error, error
                return
        raise AssertionError("the forker has died")

    def close(self):
        self._server.communicate()


class _Forked:
    """Stands in for the `Popen` of a daemon."""

    def __init__(self, daemon):
        os.makedirs(os.path.dirname(daemon.log), exist_ok=True)
        self._answer, answering = os.pipe()
        if os.fork() == 0:
            _become(daemon, answering)
        os.close(answering)

    def communicate(self):
        with open(self._answer, "rb") as answer:
            return answer.read(), None


def _become(daemon, answering):
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(answering, 1)
        os.dup2(os.open(daemon.log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        sys.argv = list(daemon.arguments)
        runpy.run_module(sys.argv[0], run_name="__main__")
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _serve():
    for module in PRELOADED.split():
        importlib.import_module(module)
    gc.freeze()
    # Leaves no zombies, which would look like live daemons.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    processes._spawn = _Forked
    for line in sys.stdin:
        path, environment = json.loads(line)
        os.environ.clear()
        os.environ.update(processes.daemon_environment(environment))
        error = None
        try:
            daemons.up(Home(path))
        except processes.CannotStart as cause:
            error = str(cause)
        print(json.dumps([path, error]), flush=True)


if __name__ == "__main__":
    _serve()
