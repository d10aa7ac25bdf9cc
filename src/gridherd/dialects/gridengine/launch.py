"""How a job starts: its commands, and where their output goes."""

from __future__ import annotations

import dataclasses
import os.path
import re
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gridherd.dialects.gridengine.environment import Site, job_environment
from gridherd.dialects.gridengine.procedures import in_place_of_shell, procedure, signal_number
from gridherd.dialects.gridengine.script import interpreter
from gridherd.dialects.launching import STOP_PROCEDURE_SECONDS, confined, to_order
from gridherd.dialects.site_launch import under_terms
from gridherd.model.attempts import Attempt
from gridherd.model.checkpoints import AT_SHUTDOWN
from gridherd.model.jobs import Submission
from gridherd.model.spec import HostPaths
from gridherd.shepherd.protocol import JOB_PID, scratch_root

if TYPE_CHECKING:
    from gridherd.shepherd.protocol import Checkpointing, Command, Order, Recipe, Step, Stream

_PLACEHOLDER = re.compile(r"^~(?=/|\Z)|\$(HOME|USER|JOB_ID|JOB_NAME|HOSTNAME|TASK_ID)")


def make_order(job: Submission, attempt: Attempt, site: Site, brand: int, lease_ends: float | None) -> Order:
    if attempt.part:
        job = replace(job, spec=attempt.part.spec)
    spec, grant = job.spec, attempt.grant
    tmp = grant.tmp or site.tmp
    scratch = f"{scratch_root(tmp, brand)}/{job.id}.{attempt.id.task}.{grant.shares[0].queue}"
    commands = _Commands(job, attempt, site, scratch)
    recipe: Recipe = {
        "commands": commands.steps(),
        "checkpointing": commands.checkpointing(),
        "environment": spec.terms.variables(commands.environment | spec.context_variables),
        "directory": commands.directory,
        "tmp": tmp,
        "scratch": scratch,
        "epilogue_limit": grant.checkpointing.timeout
        if attempt.cleanup and grant.checkpointing
        else STOP_PROCEDURE_SECONDS,
        "grace": grant.limits.grace,
        "warn_before_kill": spec.warn_before_kill,
    }
    return to_order(recipe, attempt, lease_ends)


def order_with_script(
    job: Submission, attempt: Attempt, site: Site, brand: int, lease_ends: float | None
) -> Order:
    """The shepherd writes the script beside the scratch directory, so root makes no file for a user."""
    path = f"{scratch_root(attempt.grant.tmp or site.tmp, brand)}/{job.id}"
    order = make_order(job, attempt, dataclasses.replace(site, script=path), brand, lease_ends)
    if (script := (attempt.part or job).spec.script) is not None:
        order["files"][str(job.id)] = script
    return order


class _Commands:
    def __init__(self, job: Submission, attempt: Attempt, site: Site, scratch: str) -> None:
        self._job, self._attempt, self._site, self._scratch = job, attempt, site, scratch
        self.directory = self._expand(job.spec.directory or "~")
        self.environment = job_environment(job, attempt, site, self.directory, scratch)

    def steps(self) -> dict[Step, Command]:
        attempt, pe, how = self._attempt, self._attempt.grant.parallel, self._attempt.grant.checkpointing
        if attempt.cleanup and how and how.clean:
            pid = str(attempt.cleanup.job_pid or 0)
            return {
                "clean": self._command(
                    [pid if word == JOB_PID else word for word in self._procedure(how.clean)]
                )
            }
        steps: dict[Step, Command] = {}
        if attempt.grant.prolog:
            steps["prolog"] = self._command(self._procedure(attempt.grant.prolog))
        if pe and pe.start:
            steps["before"] = self._command(self._procedure(pe.start), "p")
        resumes = how and attempt.legacy.checkpoints and how.restart
        argv = self._procedure(resumes, is_job=True) if resumes else self._own_argv()
        argv = argv if attempt.part else under_terms(self._job.spec, argv, self.environment)
        command = self._command(self._attended(argv), stdin=self._job.spec.stdin)
        steps["job"] = confined(command, attempt.grant.limits)
        if pe and pe.stop:
            steps["after"] = self._command(self._procedure(pe.stop), "p")
        if attempt.grant.epilog:
            steps["epilog"] = self._command(self._procedure(attempt.grant.epilog))
        return steps

    def checkpointing(self) -> Checkpointing | None:
        if (how := self._attempt.grant.checkpointing) is None or self._attempt.cleanup:
            return None
        plan: Checkpointing = {
            "commands": {},
            "signal": signal_number(how.signal) if how.signal and how.sends_signal else None,
            "interval": how.interval,
            "timeout": how.timeout,
            "at_shutdown": AT_SHUTDOWN in how.occasions,
        }
        if how.save:
            plan["commands"]["save"] = self._hook(how.save)
        if how.migrate:
            plan["commands"]["migrate"] = self._hook(how.migrate)
        return plan

    def _own_argv(self) -> list[str]:
        spec, shell = self._job.spec, self._site.choose(self._job.spec.shell)
        if spec.session and spec.session.login:
            return [self._site.user_shell, "-l"]
        if spec.session and spec.script is None and spec.through_shell:
            shell = shell or self._site.user_shell
        if spec.script is not None:
            # Naming the interpreter lets scripts run from a file system mounted `noexec`.
            program = [shell] if shell else interpreter(spec.script) or ["/bin/sh"]
            return [*program, self._site.script_path(self._job.id), *spec.arguments]
        if spec.through_shell:
            line = " ".join((spec.command, *spec.arguments))
            gets_signals = spec.warn_before_kill or self._attempt.grant.checkpointing
            return [shell or "/bin/sh", "-c", in_place_of_shell(line) if gets_signals else line]
        return [spec.command, *spec.arguments]

    def _attended(self, argv: list[str]) -> list[str]:
        """An interactive job runs under a starter, which carries its streams to the user."""
        if (session := self._job.spec.session) is None:
            return argv
        id = self._attempt.id
        mode = "terminal" if session.terminal else "pipes"
        return [*self._site.starter, self._site.cluster.path, str(id if id.part else id.job), mode, *argv]

    def _procedure(self, text: str, *, is_job: bool = False) -> list[str]:
        how = self._attempt.grant.checkpointing
        more = {"ckpt_dir": how.directory, "ckpt_signal": how.signal or ""} if how else {}
        return procedure(text, self.environment, more, is_job=is_job)

    def _hook(self, text: str) -> Command:
        """Its error output is kept apart, for the job's story."""
        command = self._command(self._procedure(text))
        command["streams"][2]["path"] = f"{os.path.dirname(self._scratch)}/checkpoint.err"
        command["merge"] = False
        return command

    def _command(self, argv: list[str], prefix: str = "", stdin: HostPaths | None = None) -> Command:
        job, spec = self._job, self._job.spec
        number = f"{job.id}.{self._attempt.id.task}" if spec.array else job.id
        streams = [
            self._stream(stdin or {}, "", "SGE_STDIN_PATH"),
            self._stream(spec.stdout, f"{spec.name}.{prefix}o{number}", "SGE_STDOUT_PATH"),
            self._stream(spec.stderr, f"{spec.name}.{prefix}e{number}", "SGE_STDERR_PATH"),
        ]
        return {"argv": argv, "streams": streams, "merge": spec.merge_stderr}

    def _stream(self, paths: HostPaths, name: str, variable: str) -> Stream:
        path = self._expand(self._site.choose(paths)) or name or os.devnull
        return {"path": os.path.join(self.directory, path), "name": name, "variable": variable}

    def _expand(self, path: str) -> str:
        return _PLACEHOLDER.sub(lambda match: self._value_of(match[1] or "HOME"), path)

    def _value_of(self, placeholder: str) -> str:
        job = self._job
        return {
            "HOME": self._site.user_home,
            "USER": job.owner.user,
            "JOB_ID": str(job.id),
            "JOB_NAME": job.spec.name,
            "HOSTNAME": self._site.host,
            "TASK_ID": str(self._attempt.id.task if job.spec.array else 0),
        }[placeholder]
