"""`condor_submit`. It starts again each time that the user's side has answered some questions."""

import asyncio

from gridherd.core.condor.completion import preview
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.submit import (
    Expansion,
    SubmitError,
    Surroundings,
    expand,
    reports,
)
from gridherd.dialects.htcondor.submit.command_line import Options, parse_options
from gridherd.dialects.htcondor.submit.errors import NoDescription
from gridherd.master.clusters import platform_of, reserve_id, submit_cluster
from gridherd.master.commands.call import Call
from gridherd.master.commands.spooling_from_afar import Spooling
from gridherd.master.commands.submitting import lacks_execd
from gridherd.master.deputies.spooling import spool_inputs
from gridherd.master.submission import find_submitted
from gridherd.model.condor.ads import ProcAds
from gridherd.model.condor.implied_clauses import ARCHITECTURE
from gridherd.model.refusals import Refused
from gridherd.model.spec import Origin
from gridherd.wire import frames

DRY_RUN_CLUSTER = 1


async def condor_submit(call: Call) -> int:
    invocation = call.invocation
    options = parse_options(invocation.arguments)
    if invocation.directory is None:
        raise CommandError("ERROR: the current directory has been removed")
    if options.style != "terse" and options.paths != [frames.STDIN]:
        call.put(frames.STDOUT, "Submitting job(s)" if options.dry_run is None else "Dry-Run job(s)")
    try:
        if options.dry_run is None:
            await _submit(call, options, invocation.directory)
        else:
            await _dry_run(call, options, invocation.directory)
    except NoDescription as error:
        call.discard()
        raise CommandError(reports.failure(error)) from None
    except SubmitError as error:
        _put_dots(call, options, error.proc)
        raise CommandError(reports.failure(error), error.exit_code) from None
    except Refused as refusal:
        raise CommandError(
            f"\nERROR: Failed to commit job submission into the queue.\nERROR: {refusal}"
        ) from None
    return 0


async def _submit(call: Call, options: Options, directory: str) -> None:
    engine, key = call.engine, call.invocation.key
    afar = Spooling(call) if "spool" in options.switches and call.access.token else None
    job = await (afar.committed() if afar else find_submitted(engine, call.caller, key))
    cluster = job.id if job else afar.reserve_id() if afar else reserve_id(engine, call.caller, key)
    ads, warnings = await _expand(call, options, directory, cluster)
    if ads.count:
        # The event log tells the time in the submitter's zone.
        zone = {name: value for name, value in call.invocation.environment.items() if name == "TZ"}
        origin = Origin(call.invocation.host, directory, zone)
        if afar and not job:
            call.put(frames.NEED_UPLOADS, "\0".join(await afar.begin(cluster, ads, origin)))
            return
        job = job or await submit_cluster(engine, cluster, ads, call.caller, origin, key)
        assert job.spec.ads
        await _announce(call, options, job.spec.ads, job.id)
        if "spool" in options.switches and not afar and (trouble := await spool_inputs(engine, job.id)):
            raise CommandError(f"ERROR: Failed to spool job files, so the cluster is removed: {trouble}")
        if lacks_execd(engine.state):
            warnings.append("no execd is running, so the jobs wait until `gridherd up`")
    _warn(call, options, ads, warnings)


async def _dry_run(call: Call, options: Options, directory: str) -> None:
    ads, warnings = await _expand(call, options, directory, DRY_RUN_CLUSTER)
    if ads.count:
        ads = await asyncio.to_thread(
            preview, ads, platform_of(call.invocation.host, call.engine.state.settings)
        )
        if options.dry_run == frames.STDIN:
            await call.out_all(reports.dry_run(ads, DRY_RUN_CLUSTER, dots=True))
        else:
            text = await asyncio.to_thread("".join, reports.dry_run(ads, DRY_RUN_CLUSTER, dots=False))
            call.put(frames.SAVE, f"{options.dry_run}\0{text}")
            _put_dots(call, options, ads.count)
        call.out(f"\n{ads.count} job(s) dry-run to cluster {DRY_RUN_CLUSTER}.")
    _warn(call, options, ads, warnings)


async def _expand(call: Call, options: Options, directory: str, cluster: int) -> Expansion:
    invocation = call.invocation
    surroundings = Surroundings(
        invocation.ask,
        directory,
        invocation.environment,
        call.caller.user,
        cluster,
        invocation.started,
        invocation.utc_offset,
        invocation.key,
        ARCHITECTURE,
    )
    expansion = await asyncio.to_thread(
        expand, options.description(keyboard=invocation.keyboard), surroundings
    )
    if options.most_jobs and expansion.ads.count > options.most_jobs:
        raise SubmitError(f"Number of submitted jobs would exceed -maxjobs {options.most_jobs}")
    return expansion


async def _announce(call: Call, options: Options, ads: ProcAds, cluster: int) -> None:
    if options.style == "terse":
        call.out(f"{cluster}.0 - {cluster}.{ads.count - 1}")
    elif options.style == "verbose":
        await call.out_all(reports.verbose(ads, cluster))
        call.out("" if options.paths == [frames.STDIN] else "\n")
    else:
        call.out(f"{'.' * ads.count}\n{ads.count} job(s) submitted to cluster {cluster}.")


def _put_dots(call: Call, options: Options, count: int) -> None:
    if not options.style:
        call.put(frames.STDOUT, "." * count)


def _warn(call: Call, options: Options, ads: ProcAds, warnings: list[str]) -> None:
    if not ads.count:
        if options.style != "terse":
            call.out("")
        name = options.description(keyboard=False).name
        call.err(f'\nWARNING: "{name}" has only empty "queue" commands -- no jobs queued')
    for warning in warnings:
        call.err(f"WARNING: {warning}")
