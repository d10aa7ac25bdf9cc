"""`qstat -j`: jobs in full, or why each one waits."""

import time

from gridherd.core.privacy import seen_with
from gridherd.core.why import why_waiting
from gridherd.dialects.gridengine.arguments import Arguments
from gridherd.dialects.gridengine.details import job_details
from gridherd.dialects.gridengine.details_xml import NO_REASONS, unknown_jobs, xml_details, xml_reasons
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.text import one_line
from gridherd.master.commands.call import Call
from gridherd.model.attempts import PastAttempt
from gridherd.model.reasons import Reason
from gridherd.model.settings import CheckpointEnvironment

ATTEMPTS_SHOWN = 20
JOBS_A_TURN = 500


async def show_in_full(call: Call, arguments: Arguments) -> None:
    references = arguments.items("-j")
    pasts = await _past_attempts(call, references)
    state = call.engine.state
    jobs = {job.id: job for reference in references for job in state.find(reference)}
    seen = (call.access.view_of(job) for job in jobs.values() if job.id in state.jobs)
    explained = ((job, why_waiting(state, job, time.time())) for job in seen)
    if "-xml" in arguments:
        await call.out_all(xml_details(explained) if jobs else [unknown_jobs(references)])
    elif jobs:
        await call.out_all(
            job_details(
                job,
                reasons,
                [seen_with(job, past) for past in pasts.get(job.id, [])],
                call.clock,
                binding="-ncb" not in arguments,
                checkpointing=state.settings.all(CheckpointEnvironment).get(
                    job.spec.request.checkpointing or ""
                ),
            )
            for job, reasons in explained
        )
    else:
        raise CommandError(f"Following jobs do not exist: \n{', '.join(references)}")


async def _past_attempts(call: Call, references: list[str]) -> dict[int, list[PastAttempt]]:
    """The latest of those jobs that have a task that came back to the queue."""
    engine = call.engine
    ids = [job.id for name in references for job in engine.state.find(name) if job.progress.attempts.groups]
    if ids:
        await engine.commit()
    return {id: (await engine.read(engine.spool.latest_history, id, None, ATTEMPTS_SHOWN))[0] for id in ids}


async def show_reasons(call: Call, arguments: Arguments) -> None:
    state = call.engine.state
    words: dict[Reason, str] = {}
    jobs_by_reason: dict[str, list[int]] = {}
    async for jobs in call.in_turns(list(state.jobs.values()), JOBS_A_TURN):
        now = time.time()
        for job in jobs:
            for reason in why_waiting(state, call.access.view_of(job), now):
                if (text := words.get(reason)) is None:
                    text = words[reason] = f"Waiting because {one_line(str(reason))}"
                jobs_by_reason.setdefault(text, []).append(job.submission.id)
    if "-xml" in arguments:
        await call.out_all(xml_reasons(jobs_by_reason))
    elif jobs_by_reason:
        await call.out_all(f"{text}\n\t{','.join(map(str, ids))}\n\n" for text, ids in jobs_by_reason.items())
    else:
        call.out(f"{'scheduling info:':28}{NO_REASONS}\n")
