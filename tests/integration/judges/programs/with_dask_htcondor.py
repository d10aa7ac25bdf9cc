"""Usage: with_dask_htcondor.py. Prints what it found as JSON."""

import json
import subprocess
import time

from dask_jobqueue import HTCondorCluster
from distributed import Client


def queue():
    asked = ["condor_q", "-af:j", "DaskWorkerName", "RequestCpus", "RequestMemory", "RequestDisk"]
    return subprocess.check_output(asked, text=True).splitlines()


def scale_up_and_down():
    cluster = HTCondorCluster(
        cores=1,
        memory="1GiB",
        disk="1MiB",
        log_directory="logs",
        scheduler_options={"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with cluster, Client(cluster) as client:
        cluster.scale(2)
        client.wait_for_workers(2)
        found = {"queue": queue()}
        squares = client.map(pow, range(100), [2] * 100)
        found["total"] = client.submit(sum, squares).result()
        cluster.scale(1)
        while len(queue()) > 1:
            time.sleep(0.1)
        return found | {"largest": client.submit(max, squares).result()}


if __name__ == "__main__":
    print(json.dumps(scale_up_and_down()))
