"""What RSL's job types and limits do on real daemons."""

from contextlib import closing

import pytest
from support.live import LiveCluster


@pytest.fixture(scope="module")
def site(tmp_path_factory, forker):
    with closing(LiveCluster(root := tmp_path_factory.mktemp("rsl"), forker=forker)) as site:
        site.start()
        (script := root / "mpi-start").write_text('#!/bin/sh\nexec "$@" "node $_CONDOR_PROCNO"\n')
        script.chmod(0o755)
        site.write("site.toml", f'[site]\nmpi_script = "{script}"\n')
        site.sh("gridherd config apply site.toml")
        yield site


@pytest.mark.parametrize(
    ("rsl", "output"),
    [
        ("(executable=/bin/echo)(arguments=a)(count=2)", ["a", "a"]),
        ("(executable=/bin/echo)(arguments=a)(count=2)(job_type=single)", ["a"]),
        ("(executable=/bin/echo)(arguments=a)(count=2)(job_type=mpi)", ["a node 0"]),
        ('(executable=/bin/sh)(arguments=-c "ulimit -t")(max_cpu_time=2)', ["120"]),
    ],
)
def test_a_job_runs_as_its_request_says(site, rsl, output):
    # An MPI job ends with its first node, so the others' output may be cut short.
    assert [
        line for line in site.sh(f"gridherd grid run '&{rsl}'").splitlines() if line != "a node 1"
    ] == output
