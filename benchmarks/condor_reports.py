"""The figures of `docs/performance.md` for HTCondor's reports. Run it on an idle machine.

condor_reports.py [short] [long] [history]
"""

import sys

from harness import BIN, run
from reports import ME, NOW, ORIGIN, master_with, report

from gridherd.dialects.htcondor.cluster import spec_of
from gridherd.model.changes import Changes
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.procs import Proc, Runs, Status
from gridherd.model.jobs import Job, Progress, Submission
from gridherd.model.tasks import NO_TASKS

DESCRIPTION = """
executable = /bin/true
arguments = input.$(Process)
output = out.$(Process)
requirements = Machine == "absent"
queue {}
"""
FORMATS = ("", "-nobatch", "-af:j JobStatus Args", "-constraint ProcId%2==0 -af ProcId", "-better-analyze")
PROCS_A_CLUSTER = 100


def queue(count: int) -> None:
    run(BIN / "condor_submit", stdin=DESCRIPTION.format(count))


def add_ended(changes: Changes, id: int) -> None:
    arguments = tuple(f'"input.{proc}"' for proc in range(PROCS_A_CLUSTER))
    spec = spec_of(ProcAds(PROCS_A_CLUSTER, {"Cmd": '"/bin/true"'}, {"Args": arguments}), ORIGIN)
    changes.submissions.append(submission := Submission(id, ME, NOW - 86400, spec, f"{id:032}"))
    changes.progress[id] = Job(submission, Progress(NO_TASKS, succeeded=PROCS_A_CLUSTER, ended_at=NOW))
    changes.procs[id] = {
        task: Proc(
            NOW - 1 / id, Status.RUNNING, ended=Status.COMPLETED, runs=Runs(1, 1, 1, wall_s=task, exit_code=0)
        )
        for task in range(1, PROCS_A_CLUSTER + 1)
    }


def short() -> None:
    print("2,000 waiting procs")
    with master_with(0, add_ended) as master:
        queue(2000)
        for options in *FORMATS, "-json":
            report(master, f"condor_q {options}", rounds=21)


def long() -> None:
    print("100,000 waiting procs")
    with master_with(0, add_ended) as master:
        queue(100_000)
        for options in *FORMATS, "-long":
            report(master, f"condor_q {options}", rounds=3, probe=True)
        print("and an array of a million tasks")
        run(BIN / "qsub", "-h", "-t", "1-1000000", "-b", "y", "true")
        report(master, "condor_q")


def history() -> None:
    print("1,000,000 procs in the history")
    with master_with(1_000_000 // PROCS_A_CLUSTER, add_ended) as master:
        for options in "7777", "7777.5 -long", "-constraint ClusterId==7777", "-limit 10":
            report(master, f"condor_history {options}")
        report(master, "condor_history -limit 100000", rounds=3, probe=True)


PARTS = {part.__name__: part for part in (short, long, history)}
if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
