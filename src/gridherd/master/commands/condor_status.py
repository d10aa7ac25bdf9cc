"""`condor_status` and `condor_version`."""

import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator

from gridherd.classad import Value
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.arguments import ELSEWHERE, Option, Selection, Syntax
from gridherd.dialects.htcondor.reports import output
from gridherd.dialects.htcondor.reports.cells import Listed
from gridherd.dialects.htcondor.reports.pool import View, Views
from gridherd.dialects.htcondor.reports.printers import Table
from gridherd.dialects.htcondor.reports.slot_ads import ValueAd, hosts_up, slots_of
from gridherd.dialects.htcondor.reports.version import versions
from gridherd.master.commands.call import Call
from gridherd.master.commands.condor_listing import Listing, TurnClock, count_jobs
from gridherd.model.condor.host_ad import CONDOR_VERSION
from gridherd.model.condor.procs import Status
from gridherd.wire.locks import host_name

SYNTAX = Syntax(
    "condor_status [HOST | SLOT]... [options]",
    (
        Option("constraint", "only the ads for which it is true", "EXPRESSION", 3),
        Option("available", "only slots with a free processor", least=2),
        Option("claimed", "only slots with a job", least=2),
        Option("compact", "a row for each host", least=3),
        Option("slots", "the slots, as is the default", least=2),
        Option("startd", "the same", least=5),
        Option("schedds", "the queue", least=2),
        Option("submitters", "the users who have jobs", least=4),
        Option("totals", "only the totals"),
        *output.OPTIONS,
        Option("version", "as condor_version", least=2),
    ),
    (
        *ELSEWHERE,
        *"absent any ads collector data debug defrag diagnose direct expert generic gpus grid java".split(),
        *"license master merge natural negotiator print-format run server sort state statistics".split(),
        *"storage subsystem target vm".split(),
    ),
)
_TESTS = {
    "available": 'State == "Unclaimed" && Cpus > 0',
    "claimed": 'State == "Claimed"',
    "compact": "PartitionableSlot",
}


async def condor_version(call: Call) -> int:
    syntax = Syntax("condor_version", (), ("arch", "opsys", "syscall"))
    if words := list(syntax.words(call.invocation.arguments)):
        raise syntax.error(f"Unrecognized argument: {words[0].values[0]}")
    call.out(versions())
    return 0


async def condor_status(call: Call) -> int:
    now, flags, names, selection = time.time(), set[str](), set[str](), Selection()
    shown = output.Output[Listed](call.clock, now)
    for word in SYNTAX.words(call.invocation.arguments):
        if word.option == "constraint":
            selection.constraints += word.values
        elif not word.option:
            names.update(word.values)
        elif not shown.take(word):
            flags.add(word.option)
    if "version" in flags:
        call.out(versions())
        return 0
    selection.constraints += (_TESTS[flag] for flag in flags & _TESTS.keys())
    constraint, view = selection.constraint("Error: invalid constraint\n"), _view(flags, Views(now))
    ads = _daemons(call, flags, names, now) if flags & {"schedds", "submitters"} else _slots(call, names, now)
    await _print(
        call, (ad async for ad in ads if not constraint or constraint.holds(ad, now=now)), view, shown, flags
    )
    return 0


def _view(flags: set[str], views: Views) -> View:
    for kind, view in ("schedds", views.schedd), ("submitters", views.submitters):
        if kind in flags:
            if others := flags - {kind, "totals"}:
                raise CommandError(f"Error: -{kind} and -{min(others)} cannot be combined")
            return view()
    if {"compact", "claimed"} <= flags:
        raise CommandError("Error: -compact and -claimed cannot be combined")
    return views.compact() if "compact" in flags else views.claimed() if "claimed" in flags else views.slots()


async def _print(
    call: Call, ads: AsyncIterator[ValueAd], view: View, shown: output.Output[Listed], flags: set[str]
) -> None:
    chosen, count = shown.printer(empty_json=False), 0
    if chosen and "totals" in flags:
        raise CommandError("Error: -total cannot be combined with -af, -format or whole ads")
    printer = chosen or Table(view.columns, under_titles="\n", cut_at=shown.cut_at)
    listing, sums = Listing(call, printer), defaultdict[str, Counter[str]](Counter)
    async for ad in ads:
        key, counts = view.tally(ad)
        sums[key].update(counts)
        if "totals" not in flags:
            await listing.add([[cell(ad) for cell in printer.cells(ad)]])
        if (count := count + 1) == shown.limit:
            break
    if chosen or (sums and "totals" not in flags):
        await listing.end()
    if sums and not chosen:
        await call.out_all([view.totals(sums)])


async def _slots(call: Call, names: set[str], now: float) -> AsyncIterator[ValueAd]:
    state, turns = call.engine.state, TurnClock(call)
    hosts = {name.rpartition("@")[2] for name in names}
    if unknown := hosts - state.hosts.keys():
        raise CommandError(f"condor_status: unknown host {min(unknown)}")
    for host in hosts_up(state):
        for ad in slots_of(state, host, now) if host in state.hosts and (host in hosts or not names) else ():
            if not names or host in names or ad.get("name") in names:
                yield ad
            if turns.is_over:
                await turns.next()


async def _daemons(call: Call, flags: set[str], names: set[str], now: float) -> AsyncIterator[ValueAd]:
    by_owner, host = await count_jobs(call), host_name()
    common: dict[str, Value] = {"Machine": host, "CondorVersion": CONDOR_VERSION, "MyCurrentTime": int(now)}
    if "schedds" in flags:
        everyone = sum(by_owner.values(), Counter[Status]())
        own: dict[str, Value] = {
            "MyType": "Scheduler",
            "NumUsers": len(by_owner),
            "TotalJobAds": everyone.total(),
        }
        ads = {host: own | _job_counts("Total", everyone)}
    else:
        own = {"MyType": "Submitter", "ScheddName": host}
        ads = {f"{user}@{host}": own | _job_counts("", by_owner[user]) for user in sorted(by_owner)}
    for name, ad in ads.items():
        if not names or names & {name, host}:
            yield ValueAd({"Name": name, **common, **ad})


def _job_counts(prefix: str, counts: Counter[Status]) -> dict[str, Value]:
    return {
        f"{prefix}RunningJobs": counts[Status.RUNNING] + counts[Status.SUSPENDED],
        f"{prefix}IdleJobs": counts[Status.IDLE],
        f"{prefix}HeldJobs": counts[Status.HELD],
    }
