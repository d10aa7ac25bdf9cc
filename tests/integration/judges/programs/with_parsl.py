"""Usage: with_parsl.py SCENARIO. Prints what it found as JSON."""

import json
import os
import sys
import time

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import GridEngineProvider


@parsl.python_app
def square(number):
    import os

    return number**2, os.environ["JOB_ID"]


@parsl.python_app
def add(inputs=()):
    return sum(value for value, _ in inputs)


@parsl.bash_app
def fail():
    return "exit 3"


def compute():
    provider = GridEngineProvider(queue="all.q", walltime="00:10:00", scheduler_options="#$ -V")
    executor = HighThroughputExecutor(address="127.0.0.1", max_workers_per_node=1, provider=provider)
    with parsl.load(parsl.Config(executors=[executor], usage_tracking=0, strategy_period=0.5)):
        squares = [square(number) for number in range(20)]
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


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
