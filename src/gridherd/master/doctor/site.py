"""Checks of what `[site]` names."""

import os
import shutil
import tempfile
from collections.abc import Iterator

from gridherd.master.doctor.snapshot import Snapshot, failed, ok, warning
from gridherd.model.api.findings import Finding
from gridherd.model.quantities import say_duration, say_size
from gridherd.model.settings import Queue, Route

# Records are written within a second, so older ones are stuck.
OVERDUE_SECONDS = 60


def queue(snapshot: Snapshot) -> Iterator[Finding]:
    settings = snapshot.settings
    if not (name := settings.site.queue):
        return
    if name not in settings.all(Route) and name not in settings.all(Queue):
        yield failed("queue", f"there is no queue or route {name}", "add it, or change `queue` in [site]")
    elif name in snapshot.closed_queues or any(r.name == name and r.why_closed for r in snapshot.routes):
        advice = f"`qstat -f -q {name}` shows its hosts and their states"
        yield failed("queue", f"{name} takes no jobs, so grid jobs wait", advice)
    else:
        yield ok("queue", f"grid jobs go to {name}")


def scratch(snapshot: Snapshot) -> Iterator[Finding]:
    if path := snapshot.settings.site.scratch:
        yield _writable("scratch", path)


def wrapper(snapshot: Snapshot) -> Iterator[Finding]:
    if command := snapshot.settings.site.wrapper:
        yield _runnable("wrapper", command[0])


def mpi_script(snapshot: Snapshot) -> Iterator[Finding]:
    for path in dict.fromkeys((snapshot.settings.site.mpi_script, snapshot.settings.cluster.mpi_script)):
        if path:
            yield _runnable("mpi_script", path)


def worker_software(snapshot: Snapshot) -> Iterator[Finding]:
    check, path = "worker_software", snapshot.settings.site.worker_software
    if path and os.path.isdir(path):
        yield ok(check, f"{path} is there")
    elif path and snapshot.routes:
        advice = "make sure that the routes' workers have it; each is checked before a job starts"
        yield warning(check, f"{path} is not a directory on the master's host", advice)
    elif path:
        yield failed(check, f"{path} is not a directory", f"install it, or change `{check}` in [site]")


def usage_records(snapshot: Snapshot) -> Iterator[Finding]:
    if not (path := snapshot.settings.site.usage_records):
        return
    yield _writable("usage_records", path)
    behind = f"{snapshot.backlog} wait, the oldest for {say_duration(snapshot.backlog_age)}"
    if snapshot.backlog and snapshot.recording_trouble:
        advice = "mend that; none is lost, and they are then written without a restart"
        yield failed("usage backlog", f"{behind}: {snapshot.recording_trouble}", advice)
    elif snapshot.backlog_age > OVERDUE_SECONDS:
        yield warning("usage backlog", behind, f"if that does not shrink, see whether {path} hangs")
    else:
        yield ok("usage backlog", behind if snapshot.backlog else "none")


def _writable(setting: str, path: str) -> Finding:
    try:
        # It has no name, or a hidden one, so no collector takes it.
        with tempfile.TemporaryFile(dir=path, prefix=".", buffering=0) as probe:
            probe.write(b"\n")
        return ok(setting, f"{path} is writable, with {say_size(shutil.disk_usage(path).free)} free")
    except OSError as error:
        advice = f"make it a directory with room that the cluster's owner can write, or change `{setting}`"
        return failed(setting, f"cannot write in {path}: {error.strerror}", advice)


def _runnable(setting: str, program: str) -> Finding:
    if not (path := shutil.which(program)):
        if os.path.isfile(program):
            return failed(setting, f"{program} is not executable", "give it `chmod +x`")
        return failed(setting, f"there is no program {program}", f"install it, or change `{setting}`")
    if not os.access(path, os.R_OK):
        return ok(setting, f"{path} is executable")
    with open(path, "rb") as file:
        first = file.readline(256)
    if first.startswith(b"#!") and first.endswith(b"\r\n"):
        return failed(setting, f"{path} has Windows line ends", "convert it, as with dos2unix")
    if first.startswith(b"#!") and (words := first[2:].split()) and not os.access(words[0], os.X_OK):
        detail = f"{path} needs {os.fsdecode(words[0])}, which is missing"
        return failed(setting, detail, "install that, or change the first line")
    return ok(setting, f"{path} is executable")
