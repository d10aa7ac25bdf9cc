"""A job that a program has sent, as the `JobSpec` that the cluster's own commands would have made.

Only the request is read: never the master's files or environment, and no command is run.
"""

import os
import time
from collections.abc import Collection
from typing import NamedTuple

from gridherd.dialects.gridengine.arguments import HelpWanted
from gridherd.dialects.gridengine.errors import CannotRun, CommandError
from gridherd.dialects.gridengine.script import clean
from gridherd.dialects.gridengine.submit import name_for, parse_qsub
from gridherd.dialects.htcondor.sent_ads import ads_of
from gridherd.dialects.htcondor.submit import Description, SubmitError, Surroundings, expand
from gridherd.dialects.htcondor.uploaded import Tree, left_until_fetched, submitted_from
from gridherd.master.access.identity import Caller
from gridherd.master.clusters import completed_spec
from gridherd.master.remote.sent_files import SentFiles
from gridherd.master.remote.uploads import Upload, Uploads
from gridherd.model.api.operations import AnyNewJob, Command, JobAds, QsubScript, SubmitDescription
from gridherd.model.api.problems import Problem
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.invocation import FileContent, InputNeeded, Invocation
from gridherd.model.refusals import Refused
from gridherd.model.settings import Settings
from gridherd.model.spec import After, Dependency, Identity, JobSpec, Origin, Request
from gridherd.model.tasks import TaskRange

_NEED_A_TERMINAL = ("sync", "verify")


class Draft(NamedTuple):
    spec: JobSpec
    warnings: list[str]
    must_fit: bool = False


def draft_of(
    job: AnyNewJob,
    id: int,
    caller: Caller,
    settings: Settings,
    hosts: Collection[str],
    uploads: Uploads | None = None,
) -> Draft:
    """`id` is for `$(Cluster)`, and `uploads` are those of its transaction. Raises `Problem`."""
    draft = _draft_of(job, id, caller, settings, hosts, uploads)
    try:
        caller.check_priority(draft.spec)
    except Refused as refusal:
        raise refused(job, refusal) from None
    return draft


def _draft_of(
    job: AnyNewJob,
    id: int,
    caller: Caller,
    settings: Settings,
    hosts: Collection[str],
    uploads: Uploads | None,
) -> Draft:
    if job.directory is not None and not os.path.isabs(job.directory):
        raise Problem(422, "bad_directory", "the directory must be an absolute path", "/directory")
    owner, origin = caller.identity, Origin(caller.submit_host, job.directory or caller.home)
    if isinstance(job, Command):
        return Draft(_of_command(job, origin), [])
    if isinstance(job, QsubScript):
        return _of_script(job, origin, hosts)
    if job.spool and uploads is None:
        raise Problem(422, "needs_transaction", "a spooled job must be submitted in a transaction", "/spool")
    tree = uploads.trees[None] if uploads and job.spool else None
    ads, warnings = (
        (_of_ads(job, id, origin), []) if isinstance(job, JobAds) else _expanded(job, id, owner, origin, tree)
    )
    if uploads and job.spool:
        uploads.clusters.add(id)
        ads = left_until_fetched(ads)
    try:
        return Draft(completed_spec(ads, origin, settings), warnings)
    except Refused as refusal:
        raise refused(job, refusal) from None


def refused(job: AnyNewJob, refusal: Refused) -> Problem:
    fields = {QsubScript: "/options", SubmitDescription: "/text", JobAds: "/attributes"}
    return Problem.of(refusal, fields.get(type(job)))


def _of_command(job: Command, origin: Origin) -> JobSpec:
    if not (job.script or (job.command and job.command[0])):
        raise Problem(422, "no_command", "a job needs a command or a script", "/command")
    if job.array and job.array.last < job.array.first:
        raise Problem(422, "bad_array", "the last task comes before the first", "/array/last")
    try:
        script = clean(job.script) if job.script else None
    except ValueError as error:
        raise Problem(422, "bad_script", f"the script cannot be read, as {error}", "/script") from None
    command, *arguments = ["script", *job.command] if script else job.command
    resources = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in job.resources.items()
    }
    pe = job.parallel_environment or ("smp" if job.slots > 1 else None)
    tasks = range(job.array.first, job.array.last + 1, job.array.step) if job.array else None
    return JobSpec(
        job.name or name_for(command),
        command,
        tuple(arguments),
        script,
        through_shell=False,
        directory=job.directory,
        environment=job.environment,
        stdin={"": job.stdin} if job.stdin else {},
        stdout={"": job.stdout} if job.stdout else {},
        stderr={"": job.stderr} if job.stderr else {},
        merge_stderr=job.merge_stderr,
        array=TaskRange(tasks[0], tasks[-1], tasks.step) if tasks else None,
        max_running=job.max_running,
        request=Request(tuple(resources.items()), tuple(job.queues), pe=pe, slots=((job.slots, job.slots),)),
        dependencies=(
            *(Dependency(After.END, str(other)) for other in job.after),
            *(Dependency(After.SUCCESS, str(other)) for other in job.after_success),
        ),
        held=job.hold,
        priority=job.priority,
        rerunnable=job.rerunnable,
        project=job.project,
        account=job.account,
        origin=origin,
    )


def _of_script(job: QsubScript, origin: Origin, hosts: Collection[str]) -> Draft:
    invocation = Invocation(
        ("-wd", origin.directory, *job.options, "--", job.name, *job.arguments),
        directory=origin.directory,
        host=origin.host,
        environment={name: value for name, value in job.environment.items() if name != "JOB_ID"},
        files={job.name: FileContent(job.script)},
    )
    try:
        parsed = parse_qsub(invocation, hosts, time.time())
    except (InputNeeded, HelpWanted) as error:
        what = (
            f'"{error.path}" would be a file, and only the script was sent'
            if isinstance(error, InputNeeded)
            else "-help"
        )
        raise Problem(422, "bad_option", f"the options cannot be served: {what}", "/options") from None
    except CommandError as error:
        reason = error.reason if isinstance(error, CannotRun) else str(error).removeprefix("qsub: ")
        in_script = reason.startswith("Unable to read script") or not job.script
        raise Problem(
            422, "bad_script" if in_script else "bad_option", reason, "/script" if in_script else "/options"
        ) from None
    if len(parsed.spec.arguments) != len(job.arguments):
        raise Problem(422, "bad_option", "a word among the options is no option: use `arguments`", "/options")
    unserved = [f"-{name}" for name in _NEED_A_TERMINAL if parsed.switches.get(name)]
    unserved += [f"-w {parsed.validation}"] * (parsed.validation in "vp") + ["-b y"] * (
        parsed.spec.script is None
    )
    if unserved:
        raise Problem(422, "bad_option", f"{unserved[0]} is only for the qsub command", "/options")
    return Draft(parsed.spec, parsed.warnings, parsed.validation == "e")


def _of_ads(job: JobAds, id: int, origin: Origin) -> ProcAds:
    return submitted_from(ads_of(job, id), origin.directory)


def _expanded(
    job: SubmitDescription, id: int, owner: Identity, origin: Origin, uploads: Tree[Upload] | None
) -> tuple[ProcAds, list[str]]:
    files = SentFiles(job.files, origin.directory, uploads)
    surroundings = Surroundings(
        files.ask,
        origin.directory,
        job.environment,
        owner.user,
        id,
        int(time.time()),
        0,
        os.urandom(8).hex(),
        ARCHITECTURE,
    )
    try:
        ads, warnings = expand(
            Description("the description", job.text, job.macros, spool=job.spool), surroundings
        )
    except SubmitError as error:
        lacks_program = job.spool and "Can't access executable" in str(error)
        hint = " (declare it first, or set transfer_executable = false)" if lacks_program else files.hint
        raise Problem(422, "bad_description", f"{error}{hint}", "/text") from None
    if not ads.count:
        raise Problem(422, "no_procs", "the description queues no job", "/text")
    return ads, warnings
