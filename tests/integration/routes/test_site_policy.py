"""The site's policy holds on gridherd's own hosts and through both engines."""

import pytest
from support.live import wait_until

WRAP = '#!/bin/sh\necho "wrapped $1 $OSG_GRID $SITE"; shift; exec "$@"\n'
JOB = '#!/bin/sh\necho "$1"; cat "$2" > result; mkdir -p sub; echo deep > sub/result\n'


def set_policy(site, queue, more=""):
    site.write("wrap", WRAP)
    site.write("job", JOB)
    site.write("input", "staged\n")
    site.write(
        "site.toml",
        f"""[site]
        queue = "{queue}"
        max_run_time = "1h"
        arch = "X86_64"
        wrapper = ["{site.work}/wrap", "west"]
        worker_software = "{site.work}/osg"
        scratch = "{site.work}/scratch"
        groups = {{ "al*" = "cms" }}
        environment = {{ SITE = "w" }}
        {more}""",
    )
    for name in "wrap", "job":
        (site.work / name).chmod(0o755)
    site.sh("mkdir -p scratch osg; gridherd config apply site.toml")


def rsl(site, more, source):
    return f"&(executable={site.work}/job)(arguments='a \"b' {source})(stdout={site.work}/out){more}"


def test_a_worker_without_the_software_is_recorded_and_the_job_runs_once_it_is_there(slurm):
    set_policy(slurm, slurm.route)
    slurm.write("job.rsl", rsl(slurm, f"(directory={slurm.work})", "input"))
    slurm.sh("rmdir osg; gridherd grid submit job.rsl")
    wait_until(lambda: "lacks the site's worker_software" in slurm.sh("gridherd show 1"))
    assert slurm.read("out") == ""
    slurm.sh("mkdir osg")
    slurm.wait_for_end(1)
    assert slurm.read("out") == f'wrapped west {slurm.work}/osg w\na "b\n'
    assert slurm.accounting(1)[-1]["account"] == "cms.alice"


@pytest.mark.parametrize("queue", ["htcondor", "all.q"])
def test_the_scratch_directory_travels_and_results_come_back(htcondor, queue):
    site = htcondor
    site.sh("gridherd up --on local")
    set_policy(site, queue, "shared_filesystem = false")
    staged = f"(file_stage_in=(file://{site.work}/input $(SCRATCH_DIRECTORY)/in))"
    out = f"(file_stage_out=($(SCRATCH_DIRECTORY)/sub/result file://{site.work}/deep))"
    site.write("1.rsl", rsl(site, f"(directory={site.work}){staged}", "$(SCRATCH_DIRECTORY)/in"))
    site.write("2.rsl", rsl(site, f"(directory=$(SCRATCH_DIRECTORY)){staged}{out}", "in"))
    site.sh("gridherd grid submit 1.rsl; gridherd grid submit 2.rsl")
    wait_until(lambda: (site.work / "deep").exists() and (site.work / "result").exists())
    assert (site.read("result"), site.read("deep")) == ("staged\n", "deep\n")
    assert site.read("out") == f'wrapped west {site.work}/osg w\na "b\n'


def test_a_pools_worker_without_the_software_is_shunned(htcondor):
    set_policy(htcondor, htcondor.route, "shared_filesystem = false")
    htcondor.write("job.rsl", rsl(htcondor, "(directory=$(SCRATCH_DIRECTORY))", "/dev/null"))
    htcondor.sh("rmdir osg; gridherd grid submit job.rsl")
    wait_until(lambda: "lacks the site's worker_software" in htcondor.sh("gridherd show 1"))
    wait_until(
        lambda: "stringListIMember(split" in htcondor.sh("cat $(find $GRIDHERD_HOME -name job.submit)")
    )


def test_an_mpi_program_travels_and_runs_under_the_wrapper_and_the_script(htcondor):
    htcondor.write("mpi", '#!/bin/sh\necho "mpi ${1#"$_CONDOR_SCRATCH_DIR"}"; exec "$@"\n')
    set_policy(htcondor, htcondor.route, f'shared_filesystem = false\nmpi_script = "{htcondor.work}/mpi"')
    htcondor.write("job.rsl", rsl(htcondor, f"(directory={htcondor.work})(job_type=mpi)", "/dev/null"))
    (htcondor.work / "mpi").chmod(0o755)
    htcondor.sh("gridherd grid submit job.rsl")
    htcondor.wait_for_end(1)
    assert htcondor.read("out") == f'wrapped west {htcondor.work}/osg w\nmpi /job\na "b\n'
