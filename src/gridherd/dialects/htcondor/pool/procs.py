"""The attributes that a pool is given for a proc. It matches, transfers and runs; gridherd judges."""

import math
import os
import re
from posixpath import basename, join

from gridherd.classad import quote, unparse
from gridherd.dialects.htcondor.files import URL, ProcFiles
from gridherd.dialects.htcondor.launched import LaunchedAd
from gridherd.dialects.htcondor.pool.site import launch_texts
from gridherd.dialects.htcondor.quoting import arguments_in, join_arguments
from gridherd.model.attempts import Attempt
from gridherd.model.condor.job_ad import JobAd, is_kept_by_server
from gridherd.model.condor.procs import UNTOUCHED
from gridherd.model.jobs import Job, Progress, Submission
from gridherd.model.tasks import NO_TASKS

# Policy, logs and mail are gridherd's work. The rest would mean something else in the pool.
_NOT_PASSED = re.compile(
    r"periodic(hold|release|remove|vacate).*|onexit(hold|remove).*|allowed(job|execute)duration|timerremove"
    r"|jobmaxretries|leavejobinqueue|deferral(time|window|preptime)|(retry|next|max)requestmemory"
    r"|userlog(usexml)?|submitevent(user)?notes|jobnotification|notifyuser|dagman(jobid|nodeslog|nodesmask)"
    r"|jobmaterialize.*|jobsetname|jobbatchid|filesystemdomain|jobuniverse|(min|max)hosts|submit_.*|.*_raw",
    re.IGNORECASE,
)
# These may read what only gridherd knows, such as the usage of earlier attempts.
_AMOUNTS = "RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs"
_FORMS = ("Arguments", "Args"), ("Environment", "Env")


def passed_on(job: Submission, attempt: Attempt) -> dict[str, str]:
    """Each in canonical text. Raises ValueError."""
    assert job.spec.ads
    ads, now = job.spec.ads, attempt.started_at
    ad = JobAd(Job(job, Progress(NO_TASKS)), attempt.id.task, attempt.proc or UNTOUCHED, attempt)
    given = [*ads.common.items(), *ads.own(ad.proc_id).items(), *ad.proc.edits.values()]
    given += [(name, str(math.ceil(n))) for name in _AMOUNTS if (n := ad.number(name, now)) is not None]
    # `condor_submit` adds an empty one in the new form, which would hide the old.
    given += [(new, "undefined") for new, old in _FORMS if ad.string(old, now) and not ad.string(new, now)]
    given += _files(ad, now).items()
    by_key = {name.lower(): (name, text) for name, text in given}
    passed = {
        name: text
        for name, text in by_key.values()
        if not (is_kept_by_server(name) or _NOT_PASSED.fullmatch(name))
    }
    return passed | ({"PeriodicRemove": gram.overuse} if (gram := job.spec.gram) and gram.overuse else {})


def _files(ad: JobAd, now: float) -> dict[str, str]:
    def text(name: str) -> str:
        return ad.string(name, now) or ""

    files, program = ProcFiles(LaunchedAd(ad, now)), text("Cmd")
    inputs = [name for part in text("TransferInput").split(",") if (name := part.strip())]
    texts, switches = {"Iwd": files.iwd}, {}
    for name in "In", "Out", "Err":
        is_sent = (text(name) or os.devnull) != os.devnull and ad.number(f"Transfer{name}", now) != 0
        switches[f"Transfer{name}"] = is_sent
    # Without these, HTCondor may bring a stream back to the wrong directory.
    switches |= {name: bool(ad.number(name, now)) for name in ("StreamOut", "StreamErr")}
    switches["TransferExecutable"] = ad.number("TransferExecutable", now) != 0
    if switches["TransferExecutable"]:
        program = texts["Cmd"] = join(files.iwd, program)
    if files.is_spooled:
        # The spool is its directory, and holds each input under its name in the sandbox.
        inputs = ["./", *filter(URL.match, inputs)]
        texts |= {"TransferInput": ",".join(inputs), "ShouldTransferFiles": "YES"}
    texts |= (of_site := launch_texts(ad, texts, now, is_sent=switches["TransferExecutable"]))
    if "Cmd" in of_site:
        switches["TransferExecutable"] = False
    elif ad.attempt and (pe := ad.attempt.grant.parallel) and pe.mpi_script:
        if texts.get("ShouldTransferFiles", text("ShouldTransferFiles")) == "YES" and "Cmd" in texts:
            if "," in program:
                raise ValueError(f"HTCondor cannot transfer a file with a comma in its path: {program}")
            texts["TransferInput"], program = ",".join([*inputs, program]), f"./{basename(program)}"
        words = arguments_in(text)
        texts |= {"Cmd": pe.mpi_script, "Arguments": join_arguments([program, *words])}
        switches["TransferExecutable"] = True
    return {name: quote(value) for name, value in texts.items()} | {
        name: unparse(value) for name, value in switches.items()
    }
