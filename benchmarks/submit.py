"""What `condor_submit` of many procs costs, each time in a fresh cluster whose host suits none of them."""

import subprocess
import time
from pathlib import Path

from harness import master_pid, peak_megabytes, sandbox, say, seconds, status

OWN = "arguments = -n $(Process)\noutput = out.$(Process)\nerror = err.$(Process)\n"
CASES = {
    "100,000 alike": "queue 100000",
    "100,000, own arguments and streams": OWN + "queue 100000",
    "100,000, the same with a log": OWN + "log = events\nqueue 100000",
    "10,000, own input files": "transfer_input_files = in.$(Process)\nqueue 10000",
    "10,000 queue statements": "".join(f"arguments = {n}\nqueue\n" for n in range(10_000)),
}


def measure(name: str, lines: str) -> None:
    Path("job.sub").write_text(f"executable = /bin/true\nrequirements = TARGET.Absent\n{lines}")
    longest, began = 0.0, time.monotonic()
    command = subprocess.Popen(["condor_submit", "job.sub"], stdout=subprocess.DEVNULL)
    while command.poll() is None:
        longest = max(longest, seconds(status))
        time.sleep(0.02)
    took, peak = time.monotonic() - began, peak_megabytes(master_pid())
    assert command.returncode == 0
    say(name, f"{took:5.2f} s, master's peak {peak:3.0f} MB, longest wait of others {longest:.2f} s")


if __name__ == "__main__":
    for name, lines in CASES.items():
        with sandbox():
            measure(name, lines)
