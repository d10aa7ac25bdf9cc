"""What a run tells: its rescue file, the lines of FILE.dagman.out, and its job's attributes."""

import time
from collections.abc import Iterator

from gridherd.dialects.htcondor.dag.graph import Node
from gridherd.dialects.htcondor.dag.jobs import Jobs
from gridherd.dialects.htcondor.dag.run import NOT_STARTED, REMOVED, Run, Step

RULE = "-" * 71
_WIDTHS = {
    "Done": 5,
    "Prerun": 7,
    "Queued": 8,
    "Postrun": 7,
    "Ready": 7,
    "Unready": 10,
    "Failed": 8,
    "Futile": 8,
}


def rescue_file(run: Run, path: str, now: float) -> str:
    failed = [node.name for node in failed_nodes(run)]
    nodes = [node for node in run.progress if node is not run.dag.final]
    lines = [
        "# Rescue DAG file, created after running",
        f"#   the {path} DAG file",
        time.strftime("# Created %m/%d/%Y %H:%M:%S UTC", time.gmtime(now)),
        "# Rescue DAG version: 2.0.1 (partial)",
        "#",
        f"# Total number of Nodes: {len(run.progress)}",
        f"# Nodes premarked DONE: {sum(run.progress[node].step is Step.DONE for node in nodes)}",
        f"# Nodes that failed: {len(failed)}",
        f"#   {','.join([*failed, '<ENDLIST>'])}",
        "",
    ]
    for node in nodes:
        if run.progress[node].step is Step.DONE:
            lines.append(f"DONE {node.name}")
        if node.retries:
            unless = "" if node.unless_exit is None else f" UNLESS-EXIT {node.unless_exit}"
            lines.append(f"RETRY {node.name} {node.retries}{unless}")
    return "\n".join(lines) + "\n"


def failed_nodes(run: Run) -> list[Node]:
    return [node for node, progress in run.progress.items() if progress.step is Step.FAILED]


def say_value(value: int) -> str:
    if value == 0:
        return "completed successfully"
    if value in (NOT_STARTED, REMOVED):
        return "could not be started" if value == NOT_STARTED else "was removed"
    return f"failed with status {value}" if value > 0 else f"failed with signal {-value}"


def node_counts(run: Run) -> dict[str, int]:
    counts, queued = run.counts, run.active_counts[Step.JOB]
    return {
        "Total": len(run.progress),
        "Done": counts[Step.DONE],
        "Prerun": counts[Step.PRE],
        "Queued": queued,
        "Postrun": counts[Step.POST],
        "Ready": counts[Step.JOB] - queued,
        "Unready": counts[Step.WAITING],
        "Failed": counts[Step.FAILED],
        "Futile": counts[Step.FUTILE],
    }


def attributes(run: Run, jobs: Jobs) -> dict[str, int]:
    return {f"DAG_Nodes{name}": count for name, count in node_counts(run).items()} | {
        "DAG_Status": int(run.status),
        "DAG_JobsSubmitted": jobs.submitted,
        "DAG_JobsIdle": jobs.not_running - len(jobs.held),
        "DAG_JobsHeld": len(jobs.held),
        "DAG_JobsRunning": len(jobs.running),
        "DAG_JobsCompleted": jobs.completed,
    }


def summary(run: Run, jobs: Jobs) -> Iterator[str]:
    counts = node_counts(run)
    yield f"DAG status: {int(run.status)} (DAG_STATUS_{run.status.name})"
    yield f"Of {counts['Total']} nodes total:"
    yield " Done     Pre   Queued    Post   Ready   Un-Ready   Failed   Futile"
    yield "  ===     ===      ===     ===     ===        ===      ===      ==="
    yield " ".join(f"{counts[name]:{width}}" for name, width in _WIDTHS.items())
    yield f"{len(jobs.held)} job proc(s) currently held"


def files_of(path: str) -> str:
    rows = (
        ("File for submitting this DAG to HTCondor", "condor.sub"),
        ("Log of DAGMan debugging messages", "dagman.out"),
        ("Log of HTCondor library output", "lib.out"),
        ("Log of HTCondor library error messages", "lib.err"),
        ("Log of the life of condor_dagman itself", "dagman.log"),
    )
    return "".join([f"{RULE}\n", *(f"{title:51}: {path}.{ending}\n" for title, ending in rows)])
