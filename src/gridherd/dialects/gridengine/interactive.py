"""`qrsh` and `qlogin` command lines as jobs, and `qrsh -inherit` as a part of one."""

import os
from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.options import OPTIONS, Draft, Option, switches
from gridherd.dialects.gridengine.script import Word
from gridherd.dialects.gridengine.submit import Given, OptionReader, apply_options, read_script, to_spec
from gridherd.model.attempts import Grant
from gridherd.model.invocation import Invocation
from gridherd.model.patterns import is_number
from gridherd.model.spec import JobSpec, Session

# Files of defaults may hold these, for the sake of batch jobs.
_FOR_BATCH_JOBS = "-c -C -ckpt -e -hold_jid_ad -i -j -o -r -S -shell -sync -t -tc -terse".split()
LOGIN_OPTIONS = {name: option for name, option in OPTIONS.items() if name not in (*_FOR_BATCH_JOBS, "-b")} | {
    "-pty": Option("y|n", "give it a terminal", switches("terminal")),
    "-verbose": Option("", "tell how far the job has got", switches("verbose")),
}
REMOTE_OPTIONS = LOGIN_OPTIONS | {
    "-b": OPTIONS["-b"],
    "-inherit": Option(
        "", "run COMMAND on HOST, as a part of the parallel job that calls this", switches("inherit")
    ),
    "-noshell": Option("", "let no shell parse the command", switches("noshell")),
    "-nostdin": Option("", "give it no input", switches("nostdin")),
}
_FOR_PARTS = "-cwd -inherit -noshell -nostdin -now -pty -v -V -verbose -wd".split()


@dataclass(frozen=True, slots=True)
class Interactive:
    spec: JobSpec
    draft: Draft
    # For `-inherit`.
    host: str | None = None


def parse_interactive(name: str, invocation: Invocation, hosts: Collection[str], now: float) -> Interactive:
    known = REMOTE_OPTIONS if name == "qrsh" else LOGIN_OPTIONS
    synopsis = f"{name} [options]" + " [[HOST] COMMAND [ARGUMENT...]]" * (name == "qrsh")
    words = [Word(argument) for argument in reversed(invocation.arguments)]
    typed = OptionReader(invocation, synopsis, known).options(words)
    command = [word.text for word in reversed(words)]
    if any(given.flag == "-inherit" for given in typed):
        return _part(typed, command, invocation, now)
    if command and name == "qlogin":
        raise CommandError("qlogin: it takes no command; qrsh does", 2)
    reader = OptionReader(invocation, synopsis, OPTIONS)
    defaults = [given for path in invocation.defaults for given in reader.file(path, optional=True)]
    defaults = [given for given in defaults if given.flag in LOGIN_OPTIONS]
    draft = apply_options(defaults + typed, invocation, hosts, now, known)
    draft.request.setdefault("immediate", True)
    if not command:
        draft.spec.setdefault("name", "QLOGIN" if name == "qlogin" else "QRLOGIN")
    return Interactive(_session_spec(draft, command), draft)


def calling_task(invocation: Invocation) -> tuple[int, int]:
    """The job and task that `qrsh -inherit` runs in."""
    job, task = (invocation.environment.get(name, "") for name in ("JOB_ID", "SGE_TASK_ID"))
    if not is_number(job):
        raise CommandError('error: "qrsh" called with option "-inherit", but "JOB_ID" not set in environment')
    if not task:
        raise CommandError(f'error: executing task of job {job} failed: missing "SGE_TASK_ID" in environment')
    return int(job), int(task) if is_number(task) else 1


def as_part_of(job: JobSpec, grant: Grant, part: JobSpec, host: str) -> JobSpec:
    """It starts from the variables that its job was given, and unless told otherwise in its directory."""
    # On the script's host it is told of all the job's slots, and elsewhere only of that host's.
    slots = next((share.slots for share in grant.shares[1:] if share.host == host), grant.slots)
    return replace(
        part,
        name=job.name,
        directory=part.directory or job.directory,
        environment=job.environment | part.environment | {"NSLOTS": str(slots)},
        array=job.array,
        account=job.account,
        origin=job.origin,
    )


def _part(typed: list[Given], words: list[str], invocation: Invocation, now: float) -> Interactive:
    for given in typed:
        if given.flag not in _FOR_PARTS:
            raise CommandError(f"qrsh: {given.flag} cannot be used with -inherit", 2)
    calling_task(invocation)
    if len(words) < 2:
        raise CommandError("qrsh: -inherit needs a host and a command", 2)
    draft = apply_options(typed, invocation, (), now, REMOTE_OPTIONS)
    draft.spec["name"] = "petask"
    return Interactive(_session_spec(draft, words[1:]), draft, words[0])


def _session_spec(draft: Draft, words: list[str]) -> JobSpec:
    invocation, asked = draft.invocation, draft.switches
    command, *arguments = words or [draft.spec["name"]]
    script = read_script(invocation, command) if words and not asked.get("binary", True) else None
    draft.spec["through_shell"] = not asked.get("noshell")
    session = Session(
        asked.get("terminal", not words and invocation.keyboard), not asked.get("nostdin"), not words
    )
    spec, nowhere = to_spec(draft, command, tuple(arguments), script), {"": os.devnull}
    return replace(
        spec,
        session=session,
        stdout=nowhere,
        stderr=nowhere,
        rerunnable=False,
        rerun_code=None,
        error_code=None,
    )
