"""A `qalter` command line as changes to jobs. A list that it gives replaces the job's, except `-v`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from gridherd.core.state import LiveJob
from gridherd.dialects.gridengine.details import linked
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.options import OPTIONS, Draft, Option
from gridherd.dialects.gridengine.ranges import split_list
from gridherd.dialects.gridengine.script import Word
from gridherd.dialects.gridengine.submit import OptionReader, apply_options, check_name, errors_of
from gridherd.model.invocation import Invocation
from gridherd.model.patterns import is_number
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import After, JobSpec

_ONLY_AT_SUBMISSION = "-b -C -clear -now -shell -sync -t -terse -verify".split()
QALTER_OPTIONS = {name: option for name, option in OPTIONS.items() if name not in _ONLY_AT_SUBMISSION} | {
    "-h": Option("u|o|s|U|O|S|n", "add holds, or with capitals remove them; n removes all", None),
    "-u": Option("USER,...", "these users' jobs", None),
}
_DEPENDENCY_FLAGS = {"-hold_jid": After.END, "-hold_jid_ad": After.SAME_TASK, "-hold_jid_ok": After.SUCCESS}
# Grid Engine's words for each field, in its order.
_CHANGES = {
    "not_before": "start time",
    "account": "account",
    "directory": "working directory",
    "stderr": "stderr path list",
    "stdin": "stdin path list",
    "reserve": "reservation behaviour",
    "merge_stderr": "output merge behaviour",
    "resources": "hard resource list",
    "soft_resources": "soft resource list",
    "mail_events": "mail options",
    "mail_to": "mail list",
    "dependencies": "job id hold{} list",
    "name": "job name",
    "warn_before_kill": "notify behaviour",
    "stdout": "stdout path list",
    "project": "project",
    "pe": "parallel environment",
    "slots": "slot range",
    "rule": "allocation rule",
    "queues": "hard queue list",
    "soft_queues": "soft queue list",
    "master_queues": "master hard queue list",
    "rerunnable": "restart behaviour",
    "shell": "shell list",
    "environment": "environment",
    "arguments": "script arguments",
    "checkpointing": "checkpoint object",
    "checkpoint_occasions": "checkpoint attribute",
    "checkpoint_interval": "checkpoint interval",
    "context": "context",
    "reservation": "advance reservation",
    "max_running": "task concurrency",
}


@dataclass(frozen=True, slots=True)
class Qalter:
    draft: Draft
    jobs: list[str]
    holds: str
    users: list[str]
    # The kinds of dependency that are replaced.
    replaced: set[After]

    @property
    def fields(self) -> set[str]:
        lists = {
            "environment": self.draft.environment,
            "dependencies": self.replaced,
            "context": self.draft.context_edits,
        }
        return {*self.draft.spec, *self.draft.request, *(name for name, given in lists.items() if given)}

    def applied_to(self, spec: JobSpec) -> JobSpec:
        kept = [dependency for dependency in spec.dependencies if dependency.after not in self.replaced]
        return replace(
            spec,
            request=replace(spec.request, **self.draft.request_fields()),
            environment=spec.environment | self.draft.environment,
            dependencies=(*kept, *self.draft.dependencies),
            context=self.draft.edited_context(spec.context),
            **self.draft.spec,
        )

    def confirmations(self, job: LiveJob, by: str) -> Iterator[str]:
        if "priority" in self.fields:
            yield f"{by} sets scheduling priority of job {job.id} to {self.draft.spec['priority']}"
        for field, words in _CHANGES.items():
            if field == "dependencies":
                for by_task in sorted({after is After.SAME_TASK for after in self.replaced}):
                    yield f"modified {words.format(' array' * by_task)} of job {job.id}"
                    yield from _predecessors(job, by_task=by_task)
            elif field in self.fields:
                yield f"modified {words} of job {job.id}"


def _predecessors(job: LiveJob, *, by_task: bool) -> Iterator[str]:
    blocking = dict.fromkeys(map(str, linked(job.awaited, by_task=by_task)))
    asked = [each.reference for each in job.spec.dependencies if (each.after is After.SAME_TASK) == by_task]
    exited = [reference for reference in asked if is_number(reference) and reference not in blocking]
    yield f"   blocking jobs: {','.join(blocking) or 'NONE'}"
    yield f"   exited jobs:   {','.join(exited) or 'NONE'}"


def say_refusal(refusal: Refused, job: int) -> str:
    if refusal.refusal in (Refusal.UNKNOWN_PE, Refusal.UNKNOWN_CHECKPOINTING):
        return str(refusal).replace("job rejected: the requested", "denied:", 1)
    return f"job {job} {refusal}" if refusal.refusal is Refusal.CYCLE else str(refusal)


@errors_of("qalter")
def parse_qalter(invocation: Invocation, hosts: Collection[str], now: float) -> Qalter:
    reader = OptionReader(invocation, "qalter [options] JOB... [-- ARGUMENT...]", QALTER_OPTIONS)
    words = list(invocation.arguments)
    split = words.index("--") if "--" in words else len(words)
    remaining = [Word(word) for word in reversed(words[:split])]
    options, jobs = reader.options(remaining), []
    while remaining:
        jobs.append(remaining.pop().text)
        options += reader.options(remaining)
    draft = apply_options(options, invocation, hosts, now, QALTER_OPTIONS)
    if split < len(words):
        draft.spec["arguments"] = tuple(words[split + 1 :])
    if "name" in draft.spec:
        check_name(draft.spec["name"])
    holds = "".join(option.values[0] for option in options if option.flag == "-h")
    if set(holds) - set("uosUOSn"):
        raise CommandError(f'qalter: Unknown hold list "{holds}" specified to -h option', 7)
    users = [user for option in options if option.flag == "-u" for user in split_list(option.values[0])]
    if not (jobs or users) or not (draft.spec or any(option.flag != "-u" for option in options)):
        raise CommandError("qalter: give both an option and a job; see qalter -help")
    return Qalter(
        draft,
        jobs or ["*"],
        holds,
        users,
        {_DEPENDENCY_FLAGS[o.flag] for o in options if o.flag in _DEPENDENCY_FLAGS},
    )
