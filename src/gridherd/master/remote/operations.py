"""Submitting and controlling jobs, whichever protocol the call came by. Each raises `Problem`."""

import asyncio
import secrets
import time
from collections.abc import Sequence

import msgspec

from gridherd.classad import BadExpression, Expr, OverLimit, parse
from gridherd.core import admission
from gridherd.core.admission import Submit
from gridherd.core.condor import queue_control
from gridherd.core.condor.completion import typed
from gridherd.core.condor.orders import Order, Verb, choose, on_order
from gridherd.core.queue_quota import check_edits_fit
from gridherd.dialects.htcondor.arguments import Selection
from gridherd.dialects.htcondor.sent_ads import expression_of, to_sent
from gridherd.master.access.identity import Caller
from gridherd.master.clusters import reserve_id
from gridherd.master.engine import Engine
from gridherd.master.remote.drafts import Draft, draft_of, refused
from gridherd.master.remote.uploads import Uploads
from gridherd.master.submission import find_submitted, finished_predecessors, submit
from gridherd.model.api.operations import (
    AnyControl,
    AnyNewJob,
    AttributeValue,
    Changed,
    Command,
    DryRun,
    EditJobs,
    HoldJobs,
    NewCluster,
    ReleaseJobs,
    RemoveJobs,
    Submitted,
)
from gridherd.model.api.problems import Problem, pointer
from gridherd.model.condor.job_ad import JobAd
from gridherd.model.issuers import GridScope
from gridherd.model.refusals import Refused
from gridherd.model.spec import Identity, JobSpec
from gridherd.model.tasks import SINGLE
from gridherd.model.tokens import Scope

ADS_IN_A_DRY_RUN = 1000
FETCHED: dict[str, AttributeValue] = {"FilesRetrieved": True, "LeaveJobInQueue": False}
_VERBS = {HoldJobs: Verb.HOLD, ReleaseJobs: Verb.RELEASE, RemoveJobs: Verb.REMOVE, EditJobs: Verb.EDIT}


def check_may_submit(caller: Caller) -> None:
    if not caller.may_submit:
        user = caller.identity.user
        why = f"as {caller.barred}" if caller.in_system_cluster else "only as its own user"
        raise Problem(403, "cannot_run_as_owner", f"this cluster cannot run jobs as {user}, {why}")


async def draft(
    engine: Engine, caller: Caller, job: AnyNewJob, id: int, uploads: Uploads | None = None
) -> Draft:
    check_may_submit(caller)
    arguments = job, id, caller, engine.state.settings, engine.state.hosts, uploads
    # The others are text of any length, to be read off the loop.
    return draft_of(*arguments) if isinstance(job, Command) else await asyncio.to_thread(draft_of, *arguments)


async def drafts(
    engine: Engine, caller: Caller, jobs: Sequence[AnyNewJob], ids: range, uploads: Uploads
) -> list[Draft]:
    """In one trip to a thread. It stops short of a faulty job, and raises only if that is the first."""
    check_may_submit(caller)
    settings, hosts, done = engine.state.settings, engine.state.hosts, list[Draft]()

    def draft_all() -> None:
        for job, id in zip(jobs, ids, strict=True):
            done.append(draft_of(job, id, caller, settings, hosts, uploads))

    try:
        await asyncio.to_thread(draft_all)
    except Problem:
        if not done:
            raise
    return done


def submitted(id: int, spec: JobSpec, warnings: list[str]) -> Submitted:
    return Submitted(id=id, name=spec.name, tasks=len(spec.array or SINGLE), warnings=warnings)


async def submit_now(engine: Engine, caller: Caller, job: AnyNewJob) -> Submitted:
    owner, key = caller.identity, request_key_of(caller.identity, job.request_key)
    mark = engine.logs.mark()
    # Only a cluster needs its number first. For any other job, `submit` looks the key up in time.
    if (
        isinstance(job, NewCluster)
        and job.request_key
        and (known := await find_submitted(engine, owner, key))
    ):
        await engine.commit()
        await engine.logs.written_since(mark, caller.identity)
        return submitted(known.id, known.spec, [])
    check_may_submit(caller)
    id = reserve_id(engine, owner, key) if isinstance(job, NewCluster) else None
    spec, warnings, must_fit = await draft(engine, caller, job, id or 0)
    try:
        accepted = await submit(engine, Submit(spec, owner, key, must_fit=must_fit, id=id))
    except Refused as refusal:
        raise refused(job, refusal) from None
    if accepted.spec.ads:
        await engine.logs.written_since(mark, caller.identity)
    return submitted(accepted.id, accepted.spec, warnings)


async def dry_run(engine: Engine, caller: Caller, job: AnyNewJob) -> DryRun:
    spec, warnings, must_fit = await draft(engine, caller, job, 0)
    finished = await finished_predecessors(engine, spec.dependencies, caller.identity)
    try:
        found = admission.check(
            engine.state, Submit(spec, caller.identity, "", finished, must_fit), time.time()
        ).job
    except Refused as refusal:
        raise refused(job, refusal) from None

    def ads() -> list[dict[str, object]]:
        tasks = range(found.tasks.first, found.tasks.last + 1, found.tasks.step)[:ADS_IN_A_DRY_RUN]
        return [
            {
                name: to_sent(value)
                for name, value in sorted(JobAd(found, task).items(), key=lambda item: item[0])
            }
            for task in tasks
        ]

    settings = msgspec.to_builtins(msgspec.structs.replace(found.spec, ads=None))
    return DryRun(job=settings, ads=await asyncio.to_thread(ads), tasks=len(found.tasks), warnings=warnings)


def constraint_of(text: str | None, field: str) -> Expr | None:
    try:
        return None if text is None else parse(text, old=True)
    except BadExpression as error:
        raise Problem(422, "bad_expression", f"the constraint is not an expression: {error}", field) from None


def check_may_control(caller: Caller, control: AnyControl) -> None:
    # SOAP's closeSpool is the last step of a submission.
    if not (isinstance(control, EditJobs) and control.attributes == FETCHED and caller.has(Scope.SUBMIT)):
        caller.require_on_grid(GridScope.CANCEL if isinstance(control, RemoveJobs) else GridScope.MODIFY)


def request_key_of(who: Identity, given: str | None) -> str:
    """Keys are kept by login name, and grid users who share one may well choose the same."""
    if not given:
        return secrets.token_hex(16)
    return f"grid:{(who.grid.issuer, who.grid.subject)!a}:{given}" if who.grid else f"api:{given}"


def order_of(caller: Caller, control: AnyControl) -> Order:
    if not control.ids and control.constraint is None:
        raise Problem(
            422, "no_selection", 'give ids or a constraint; the constraint "true" is all jobs', "/ids"
        )
    constraint = constraint_of(control.constraint, "/constraint")
    check_may_control(caller, control)
    caller = caller.editing(control.attributes if isinstance(control, EditJobs) else ())
    reason = "" if isinstance(control, EditJobs) else control.reason
    return Order(
        _VERBS[type(control)],
        caller.identity,
        caller.controls_all,
        [_id_of(id, at) for at, id in enumerate(control.ids or ())],
        constraint,
        f"{reason or 'via the API'} (by user {caller.identity.user})",
        control.subcode if isinstance(control, HoldJobs) else 0,
        isinstance(control, RemoveJobs) and control.force,
        _edits_of(control) if isinstance(control, EditJobs) else None,
    )


async def control_now(engine: Engine, caller: Caller, control: AnyControl) -> Changed:
    order, now, mark = order_of(caller, control), time.time(), engine.logs.mark()
    try:
        check_edits_fit(engine.state, engine.tenancy, caller.identity.user, order.edits or {})
        choice = choose(engine.state, order, now)
    except OverLimit as error:
        raise Problem(422, "too_costly", error, "/constraint") from None
    except Refused as refusal:
        raise Problem.of(refusal) from None
    changed = on_order(engine.state, order, choice, now)
    await engine.commit()
    await engine.logs.written_since(mark, caller.identity)
    return changed


def _id_of(id: int | str, at: int) -> tuple[int, int | None]:
    (selection := Selection()).add(str(id))
    if selection.owners:
        raise Problem(
            422,
            "bad_id",
            f'"{id}" is neither a job, such as 7, nor a proc, such as "7.0"',
            pointer("ids", at),
        )
    return selection.procs[0] if selection.procs else (selection.clusters[0], None)


def _edits_of(control: EditJobs) -> dict[str, str]:
    edits = {}
    for name, value in control.attributes.items():
        field = pointer("attributes", name)
        try:
            queue_control.check_names({name: ""})
            edits[name] = typed(name, expression_of(name, value, field))
        except Refused as refusal:
            raise Problem(422, "bad_attribute", refusal, field) from None
    return edits
