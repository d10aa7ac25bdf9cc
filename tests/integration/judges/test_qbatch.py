"""qbatch, which turns a list of commands into an array job."""

import pytest
from support.live import UNTIL_GO


@pytest.fixture(autouse=True)
def _choose_grid_engine(site, need):
    need("parallel")
    site.env["QBATCH_SYSTEM"] = "sge"


def test_commands_run_in_chunks(site):
    site.write("list", "".join(f"echo $(({n} * {n})) $SGE_TASK_ID $NSLOTS > out{n}\n" for n in range(5)))
    site.sh("qbatch --block --chunksize 2 --ppj 2 --mem 500M --walltime 0:10:00 --queue all.q list")
    assert site.sh("cat out?") == "0 1 2\n1 1 2\n4 2 2\n9 2 2\n16 3 2\n"
    assert site.sh("ls logs").split() == ["list.o1.1", "list.o1.2", "list.o1.3"]


def test_a_job_waits_for_those_that_match_its_patterns(site):
    for name in "left", "right":
        site.sh(f"qbatch --jobname {name}_half -", f"{UNTIL_GO}; echo {name} > {name}\n")
    site.sh("qbatch --depend 'left*' --depend 'right*' -", "cat left right > both\n")
    assert site.states()[-1] == (3, "hqw", "")
    site.write("go", "")
    site.wait_for_end(3)
    assert site.read("both") == "left\nright\n"


def test_blocking_reports_a_failed_command(site):
    done = site.run("qbatch --block -", "exit 3\n")
    assert done.returncode == 1 and "error code 3" in done.stderr, done
