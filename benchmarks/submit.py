"""What `condor_submit` of many procs costs, each time in a fresh cluster whose host suits none of them."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from gridherd.client import Connection
from gridherd.wire.home import Home

BIN = Path(sys.executable).parent
OWN = "arguments = -n $(Process)\noutput = out.$(Process)\nerror = err.$(Process)\n"
CASES = {
    "100,000 alike": "queue 100000",
    "100,000, own arguments and streams": OWN + "queue 100000",
    "100,000, the same with a log": OWN + "log = events\nqueue 100000",
    "10,000, own input files": "transfer_input_files = in.$(Process)\nqueue 10000",
    "10,000 queue statements": "".join(f"arguments = {n}\nqueue\n" for n in range(10_000)),
}


def measure(name: str, lines: str, directory: str) -> None:
    home = Home(f"{directory}/home")
    how = {"env": os.environ | {"GRIDHERD_HOME": home.path}, "cwd": directory, "stdout": subprocess.DEVNULL}
    Path(directory, "job.sub").write_text(f"executable = /bin/true\nrequirements = TARGET.Absent\n{lines}")
    subprocess.run([BIN / "gridherd", "up"], check=True, **how)
    try:
        client, longest, began = Connection(home), 0.0, time.monotonic()
        command = subprocess.Popen([BIN / "condor_submit", "job.sub"], **how)
        while command.poll() is None:
            asked = time.monotonic()
            master = client.status()["master"]["pid"]
            longest = max(longest, time.monotonic() - asked)
            time.sleep(0.02)
        took = time.monotonic() - began
        assert command.returncode == 0
        peak = int(Path(f"/proc/{master}/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10
        print(f"{name:38} {took:5.2f} s, master's peak {peak:3} MB, longest wait of others {longest:.2f} s")
    finally:
        subprocess.run([BIN / "gridherd", "down"], check=True, **how)


if __name__ == "__main__":
    for name, lines in CASES.items():
        with tempfile.TemporaryDirectory() as directory:
            measure(name, lines, directory)
