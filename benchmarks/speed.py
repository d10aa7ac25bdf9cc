"""The figures of `docs/performance.md` that concern real jobs. Run it on an idle machine.

Each round starts a fresh 8-slot sandbox and measures the baselines in it too, as a machine's
speed drifts. The table has the median of the rounds, and their range.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

ROUNDS = 5
IDLE_SECONDS = 10
BIN = Path(sys.executable).parent


def seconds(*command: object, stdin: bytes = b"") -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), input=stdin, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def one_round() -> dict[str, float]:
    # The commands that pip installed, and not the sandbox's slightly faster ones.
    os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"
    measure = [sys.executable, Path(__file__).with_name("measure.py"), "gridengine"]
    figures = json.loads(subprocess.check_output([*measure, "submit_ms", "start_ms", "jobs_per_s"]))
    figures["xargs_per_s"] = 5000 / seconds("xargs", "-P8", "-n1", "./tick.sh", stdin=b"x\n" * 5000)
    figures["python_ms"] = statistics.median(seconds(sys.executable, "-c", "pass") for _ in range(60)) * 1e3
    figures["jobs_per_s / xargs_per_s"] = figures["jobs_per_s"] / figures["xargs_per_s"]
    figures["start_ms - submit_ms"] = figures["start_ms"] - figures["submit_ms"]
    figures["submit_ms / python_ms"] = figures["submit_ms"] / figures["python_ms"]

    status = json.loads(subprocess.check_output(["gridherd", "status", "--json"]))
    master, execd = (psutil.Process(daemon["pid"]) for daemon in (status["master"], *status["hosts"]))
    processes = [master, execd, *execd.children()]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_SECONDS)
    figures["idle_cpu_ms"] = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) * 1e3

    before = master.memory_info().rss
    figures["million_ms"] = (
        seconds("qsub", "-t", "1-1000000", "-b", "y", "-j", "y", "-o", "/dev/null", "sleep 99") * 1e3
    )
    figures["million_mb"] = (master.memory_info().rss - before) / 1e6
    return figures


def main() -> None:
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as directory:
            command = [
                BIN / "gridherd",
                "sandbox",
                "--slots",
                "8",
                sys.executable,
                Path(__file__).resolve(),
                "round",
            ]
            rounds.append(json.loads(subprocess.check_output(command, cwd=directory)))
    for name in rounds[0]:
        values = [figures[name] for figures in rounds]
        print(f"{name:26} {statistics.median(values):8.2f}   ({min(values):.2f} to {max(values):.2f})")


if sys.argv[1:] == ["round"]:
    print(json.dumps(one_round()))
else:
    main()
