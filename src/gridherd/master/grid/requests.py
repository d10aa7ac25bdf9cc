"""From a caller's RSL to a job that is ready for its transaction. Each function raises `Problem`."""

import asyncio
import secrets
import time
from typing import NamedTuple

from msgspec.structs import replace

from gridherd.classad import parse, quote
from gridherd.core import admission
from gridherd.core.admission import Submit
from gridherd.dialects import gram
from gridherd.dialects.gram import Code, GramError
from gridherd.dialects.htcondor.sent_ads import to_sent
from gridherd.dialects.htcondor.site_view import as_started
from gridherd.master.access.identity import Caller
from gridherd.master.clusters import completed_spec
from gridherd.master.engine import Engine
from gridherd.master.grid import chores
from gridherd.master.remote.operations import check_may_submit
from gridherd.master.remote.transactions import LONGEST_TIMEOUT
from gridherd.model.api.grid import NewGridJob, Translation
from gridherd.model.api.problems import Problem
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.procs import HoldCode, Status
from gridherd.model.courses import Course
from gridherd.model.grid import STAGING, Gram
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import JobSpec, Origin

_OF_REFUSALS = {
    Refusal.UNKNOWN_QUEUE: Code.INVALID_QUEUE,
    Refusal.UNKNOWN_PROJECT: Code.INVALID_PROJECT,
    Refusal.PROJECT_NEEDED: Code.INVALID_PROJECT,
    Refusal.NO_ACCESS: Code.AUTHORIZATION_DENIED,
}
_STAGING_HOLD = {
    "JobStatus": str(Status.HELD.value),
    "HoldReason": quote(STAGING),
    "HoldReasonCode": str(HoldCode.SUBMITTED_ON_HOLD.value),
}


class Draft(NamedTuple):
    course: Course
    # To be admitted, and as it would then be.
    spec: JobSpec
    admitted: JobSpec
    gram: Gram
    checks: tuple[gram.FileCheck, ...]
    two_phase: int | None
    dry_run: bool

    @property
    def warnings(self) -> list[str]:
        too_long = (self.two_phase or 0) > LONGEST_TIMEOUT
        return [f"two_phase is cut to {LONGEST_TIMEOUT:.0f} seconds"] * too_long

    @property
    def held_for_staging(self) -> JobSpec:
        if not self.course.preparation or not (ads := self.spec.ads):
            return self.spec
        return replace(self.spec, ads=ProcAds(ads.count, ads.common | _STAGING_HOLD, ads.varying))


def gram_problem(code: int, detail: str, *, status: int = 422, field: str | None = "/rsl") -> Problem:
    return _problem(GramError(Code(code), detail), status, field)


async def drafted(engine: Engine, caller: Caller, wanted: NewGridJob, id: int) -> Draft:
    check_may_submit(caller)
    owner, settings = caller.identity, engine.state.settings
    origin, directory = Origin(caller.submit_host, caller.home), chores.directory_of(engine, owner, id)
    # Other clusters may have the same scratch directory and the same numbers.
    unique = f"{id}.{secrets.token_hex(6)}"
    context = gram.Context(
        owner.user, origin.directory, directory, unique, origin, origin.host, wanted.capture
    )

    def translated() -> tuple[gram.Translation, JobSpec]:
        found = gram.translate(wanted.rsl, context, settings.site)
        assert found.spec.ads
        return found, replace(found.spec, ads=completed_spec(found.spec.ads, origin, settings).ads)

    try:
        found, spec = await asyncio.to_thread(translated)
        job = admission.check(engine.state, Submit(spec, owner, ""), time.time()).job
    except GramError as error:
        raise _problem(error, 422, "/rsl") from None
    except Refused as refusal:
        code = _OF_REFUSALS.get(refusal.refusal, Code.JOB_EXECUTION_FAILED)
        raise gram_problem(code, str(refusal), status=Problem.of(refusal).status) from None
    files, checks = chores.gram_of(job), found.checks if settings.site.check_files else ()
    program = next(check.path for check in found.checks if check.attribute == "executable")
    preparation = tuple(chores.before(files, program, checks))
    course = Course(id, owner, found.expiration, wanted.capture, preparation)
    return Draft(course, spec, job.spec, files, checks, found.two_phase, found.dry_run)


async def checked(engine: Engine, caller: Caller, wanted: NewGridJob, id: int) -> Draft:
    draft = await drafted(engine, caller, wanted, id)
    if failure := await chores.carry_out(
        engine, caller.identity, chores.at_submission(draft.gram, draft.checks)
    ):
        raise gram_problem(failure.code, failure.text)
    if draft.dry_run:
        raise gram_problem(Code.DRY_RUN, "the request has passed its checks, and nothing is submitted")
    return draft


async def translation(engine: Engine, caller: Caller, rsl: str) -> Translation:
    """No file is looked at, so a policy can be tried away from its site."""
    draft = await drafted(engine, caller, NewGridJob(rsl=rsl), engine.state.last_job_id + 1)
    ads, files = as_started(draft.admitted), draft.gram
    attributes = {name: to_sent(parse(text)) for name, text in (ads.common | ads.own(0)).items()}
    job = {
        "executable": attributes.get("Cmd"),
        "arguments": gram.arguments_of(ads),
        "directory": attributes.get("Iwd"),
        "procs": ads.count,
        "queues": draft.admitted.request.queues,
        "scratch": files.scratch,
        "stage_in": files.stage_in,
        "stage_out": files.stage_out,
        "clean_up": files.clean_up,
        "two_phase": draft.two_phase,
        "rulings": draft.admitted.rulings,
        "attributes": attributes,
    }
    return Translation(description=await asyncio.to_thread(gram.describe, ads), job=job)


def _problem(error: GramError, status: int, field: str | None) -> Problem:
    return Problem(status, "gram_error", error, field)
