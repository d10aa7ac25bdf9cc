"""Usage: with_parsl.py SCENARIO. Prints what it found as JSON."""

import json
import os
import sys
import time

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import CondorProvider, GridEngineProvider


@parsl.python_app
def square(number, variable):
    import os

    return number**2, os.environ[variable]


@parsl.python_app
def add(inputs=()):
    return sum(value for value, _ in inputs)


@parsl.bash_app
def fail():
    return "exit 3"


def compute():
    provider = GridEngineProvider(queue="all.q", walltime="00:10:00", scheduler_options="#$ -V")
    return run_apps(provider, "JOB_ID")


def compute_on_htcondor():
    environment = {"PATH": os.environ["PATH"], "BLOCK": "$(Cluster).$(Process)"}
    return run_apps(CondorProvider(cores_per_slot=1, mem_per_slot=0.7, environment=environment), "BLOCK")


def run_apps(provider, id_variable):
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
    with parsl.load(parsl.Config(executors=[executor], usage_tracking=0, strategy_period=0.5)):
        squares = [square(number, id_variable) for number in range(20)]
        return {
            "total": add(inputs=squares).result(),
            "jobs": sorted({future.result()[1] for future in squares}),
            "exit_code": fail().exception().exitcode,
        }


def follow_blocks():
    provider = GridEngineProvider()
    provider.script_dir = os.getcwd()

    def submit(command, directive=""):
        provider.scheduler_options = directive
        return provider.submit(command, tasks_per_node=1)

    def states():
        return [status.state.name for status in provider.status(jobs)]

    held = submit("true", "#$ -h")
    endless = submit("sleep 600")
    broken = submit("true", "#$ -o no/such/directory/log")
    jobs = [held, endless, broken, submit("echo $JOB_ID > short")]
    while (before := states()).count("PENDING") > 1 or before.count("RUNNING") > 1:
        time.sleep(0.05)
    return {"before": before, "cancelled": provider.cancel([held, endless, broken]), "after": states()}


def follow_htcondor_blocks():
    provider = CondorProvider()
    provider.script_dir = os.getcwd()

    def submit(command, line=""):
        provider.scheduler_options = line
        return provider.submit(command, tasks_per_node=1)

    def states():
        return [status.state.name for status in provider.status(jobs)]

    too_large, endless = submit("true", "request_cpus = 99"), submit("sleep 600")
    jobs = [too_large, endless, submit("true", "hold = true"), submit("echo short block")]
    while (before := states()).count("PENDING") > 1 or before.count("RUNNING") > 1:
        time.sleep(0.05)
    return {"before": before, "cancelled": [provider.cancel([job])[0] for job in jobs]}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
