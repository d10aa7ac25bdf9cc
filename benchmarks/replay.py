"""`replay.py TRACE [POLICY...]`: each policy on a whole trace, and on each third of it."""

import sys
import time

from gridherd.model.settings import Policy
from gridherd.simulator.replay import replay
from gridherd.simulator.traces import read_trace


def main(path: str, *policies: str) -> None:
    trace = read_trace(path)
    jobs, third = trace.jobs, len(trace.jobs) // 3
    print("policy      seconds  slowdown  mean wait  longest wait  slowdown by third")
    for policy in map(Policy, policies or Policy):
        began = time.perf_counter()
        whole = replay(jobs, trace.slots, policy).figures()
        seconds = time.perf_counter() - began
        thirds = [
            replay(part, trace.slots, policy).figures()
            for part in (jobs[:third], jobs[third:-third], jobs[-third:])
        ]
        print(
            f"{policy:11} {seconds:7.1f} {whole.mean_bounded_slowdown:9.2f} {whole.mean_wait_s:10.0f} "
            f"{whole.max_wait_s:13.0f}  {' '.join(f'{part.mean_bounded_slowdown:.1f}' for part in thirds)}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
