"""Usage: with_toil.py JOB_STORE --scenario NAME [OPTIONS]. Prints the result as JSON."""

import json
import os
import time
from pathlib import Path

from toil.common import Toil
from toil.job import Job


def compute(job):
    # Toil would run a lone successor that fits in the same job; two make it submit each.
    squares = [job.addChildJobFn(square, number).rv() for number in (3, 4)]
    return job.addFollowOnJobFn(add, squares, cores=2).rv()


def square(job, number):
    return number**2, os.environ["JOB_ID"]


def add(job, squares):
    return {
        "total": sum(value for value, _ in squares),
        "jobs": sorted(job_id for _, job_id in squares),
        "slots": os.environ["NSLOTS"],
        "greeting": os.environ["GREETING"],
    }


def crash(job):
    # No exception, so the leader can learn of it only from the accounting.
    os._exit(7)


def endless(job):
    Path(os.environ["SGE_O_WORKDIR"], "pid").write_text(f"{os.getpid()}\n")
    time.sleep(600)


if __name__ == "__main__":
    parser = Job.Runner.getDefaultArgumentParser()
    parser.add_argument("--scenario")
    options = parser.parse_args()
    with Toil(options) as toil:
        print(json.dumps(toil.start(Job.wrapJobFn(globals()[options.scenario]))))
