"""Usage: with_pycondor.py SCENARIO. Submits, and leaves the waiting to the caller."""

import sys

from pycondor import Dagman, Job

FOLDERS = {"submit": "submit", "log": "log", "output": "output", "error": "error"}


def job():
    sweep = Job("sweep", "/bin/echo", request_memory="100MB", request_cpus=1, getenv=True, **FOLDERS)
    sweep.add_arg("--size 1", name="small")
    sweep.add_arg("--size 9", name="large")
    sweep.build_submit(fancyname=False)


def dag():
    outer = Dagman("outer", submit="submit")
    inner = Dagman("inner", submit="submit", dag=outer)

    def step(name, dag):
        return Job(name, "step.sh", extra_lines=["should_transfer_files = no"], dag=dag, **FOLDERS)

    first, flaky, last = step("first", outer), step("flaky", outer), step("last", inner)
    first.add_arg("first")
    flaky.add_arg("flaky", retry=2)
    last.add_arg("last")
    first.add_child(flaky)
    flaky.add_child(inner)
    outer.build_submit(fancyname=False)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
