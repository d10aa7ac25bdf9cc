"""`site` is a gridherd with a route to each engine in turn. `slurm` and `htcondor` are for one engine."""

import compileall
import shutil
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest
from support.needs import lacking

import gridherd

from .pools import PATH, HTCondor, RoutedCluster, Slurm


@pytest.fixture(scope="package")
def pools():
    """Each is started by the first test that needs it."""
    # Slurm's user cannot store what she compiles, and would do it again for each command.
    compileall.compile_dir(gridherd.__path__[0], quiet=1)
    started = []

    @cache
    def pool(engine):
        if engine == "slurm" and not shutil.which("slurmctld", path=PATH):
            lacking("Slurm, which .ci/run installs")
        started.append({"slurm": Slurm, "htcondor": HTCondor}[engine]())
        return started[-1]

    yield pool
    for each in started:
        each.close()


def _site(pool):
    # Not pytest's directory, which other users cannot enter.
    with (
        tempfile.TemporaryDirectory(prefix="routed-", dir="/tmp") as root,
        closing(RoutedCluster(Path(root), pool)) as site,
    ):
        try:
            yield site.start()
        finally:
            # pytest shows this for a test that has failed.
            for log in [*Path(site.home.path).glob("*.log"), *Path(site.home.path).glob("routes/*/*.log")]:
                print(f"--- {log}\n{log.read_text(errors='replace')[-1500:]}")


@pytest.fixture(params=["slurm", "htcondor"])
def site(request, as_root, pools):
    yield from _site(pools(request.param))


@pytest.fixture
def slurm(as_root, pools):
    yield from _site(pools("slurm"))


@pytest.fixture
def htcondor(as_root, pools):
    yield from _site(pools("htcondor"))
