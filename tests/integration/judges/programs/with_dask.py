"""Usage: with_dask.py SCENARIO. Prints what it found as JSON."""

import json
import os
import subprocess
import sys

from dask_jobqueue import SGECluster
from distributed import Client, wait


def new_cluster(**options):
    return SGECluster(
        cores=1,
        memory="1GiB",
        resource_spec="h_vmem=1G",
        walltime="00:10:00",
        queue="all.q",
        log_directory="logs",
        scheduler_options={"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        **options,
    )


def job_of_each_worker(client):
    return client.run(lambda: int(os.environ["JOB_ID"]))


def compute():
    with new_cluster(n_workers=2) as cluster, Client(cluster) as client:
        client.wait_for_workers(2)
        total = client.submit(sum, client.map(pow, range(100), [2] * 100))
        return {
            "jobs": sorted(job_of_each_worker(client).values()),
            "total": total.result(),
            "error": type(client.submit(divmod, 1, 0).exception()).__name__,
        }


def lose_a_worker():
    with new_cluster(n_workers=2) as cluster, Client(cluster) as client:
        client.wait_for_workers(2)
        worker, job = job_of_each_worker(client).popitem()
        where = client.submit(lambda: int(os.environ["JOB_ID"]), workers=[worker], allow_other_workers=True)
        wait(where)
        subprocess.run(["qdel", str(job)], check=True, stdout=sys.stderr)
        subprocess.run(["gridherd", "wait", str(job)], check=False, stdout=sys.stderr)
        return {"deleted": job, "computed_again_by": where.result()}


def withdraw():
    # Held, so that nothing but `qdel` can take the jobs out of the queue.
    with new_cluster(n_workers=2, job_extra_directives=["-h"]):
        return {"queue": subprocess.check_output(["qstat"], text=True)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
