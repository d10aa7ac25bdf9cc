"""Other people's clients, unmodified, on real daemons.

Each test has a network of its own with only a loopback device. The clients are set to use loopback,
but not all can be: Open MPI and Toil listen on every address, and Dask looks for a route outwards.
"""

import ctypes
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.needs import lacking

CLIENTS = Path(sys.prefix) / "judges/bin"
PROGRAMS = Path(__file__).parent / "programs"
CLONE_NEWNET = 0x40000000


@pytest.fixture
def loopback_only():
    libc = ctypes.CDLL(None)
    if not (ip := shutil.which("ip")):
        lacking("`ip`, from iproute2")
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(CLONE_NEWNET):
            lacking("root, with the right to make a network namespace")
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(outside.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def forker():
    """Forked daemons would be outside the test's network."""
    return


@pytest.fixture
def short_tmp():
    """Parsl and Open MPI make sockets under $TMPDIR, and pytest's directories are too deep for that."""
    with tempfile.TemporaryDirectory() as path:
        yield Path(path)


@pytest.fixture
def site(loopback_only, short_tmp, unstarted):
    """Two hosts of two slots, with the clients on the PATH and their programs in the working directory."""
    if not CLIENTS.is_dir():
        lacking("the clients that `make test-judges` installs")
    shutil.copytree(PROGRAMS, unstarted.work, dirs_exist_ok=True)
    unstarted.tmp = short_tmp
    unstarted.start(hosts=2, slots=2)
    unstarted.env["PATH"] = f"{CLIENTS}:{unstarted.env['PATH']}"
    unstarted.env["TMPDIR"] = str(unstarted.tmp)
    return unstarted


@pytest.fixture
def need(site):
    def check(*programs):
        for program in programs:
            if not shutil.which(program, path=site.env["PATH"]):
                lacking(f"`{program}`, which .ci/run installs")

    return check
