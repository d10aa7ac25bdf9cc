"""`qquota`."""

from gridherd.dialects.gridengine.arguments import Arguments, Flag, Syntax
from gridherd.dialects.gridengine.quota_use import QuotaUse, quota_text, quota_xml, quotas_in_use
from gridherd.master.commands.call import Call
from gridherd.master.commands.selection import resource_names
from gridherd.model.patterns import fits_pattern
from gridherd.model.resources import pool_name
from gridherd.model.settings import Settings

SYNTAX = Syntax(
    "qquota [options]",
    {
        "-h": Flag("HOST,...", "only quotas that apply on these hosts"),
        "-l": Flag("RESOURCE,...", "only these resources"),
        "-P": Flag("PROJECT,...", "only quotas that apply to these projects"),
        "-pe": Flag("PE,...", "or to these parallel environments"),
        "-q": Flag("QUEUE,...", "or in these queues"),
        "-u": Flag("USER,...", "these users' quotas, or all with '*'"),
        "-xml": Flag("", "print XML"),
    },
)
_FILTERS = {"hosts": "-h", "projects": "-P", "pes": "-pe", "queues": "-q"}


async def qquota(call: Call) -> int:
    arguments, state = SYNTAX.parse(call.invocation.arguments), call.engine.state
    uses = quotas_in_use(state.scheduler.catalog)
    users = arguments.items("-u") or [call.caller.user]
    resources = set(map(pool_name, resource_names(state, arguments.items("-l"))))
    theirs = {
        pool
        for booking in state.bookings.values()
        if any(fits_pattern(booking.job.owner.user, user) for user in users)
        for pool in booking.charges
    }
    shown = [
        use
        for use in uses
        if (use.pool in theirs or "users" not in use.scope)
        and (not resources or use.resource in resources)
        and _applies(use, arguments, state.settings)
    ]
    await call.out_all(quota_xml(shown) if "-xml" in arguments else quota_text(shown))
    return 0


def _applies(use: QuotaUse, arguments: Arguments, settings: Settings) -> bool:
    return all(
        any(_covers(use.scope[kind], name, settings) for name in settings.hosts_in(arguments.items(flag)))
        for kind, flag in _FILTERS.items()
        if flag in arguments and kind in use.scope
    )


def _covers(patterns: list[str], asked: str, settings: Settings) -> bool:
    """What is asked about may be a pattern too."""
    included = settings.hosts_in(pattern for pattern in patterns if pattern[0] != "!") or ["*"]
    excluded = settings.hosts_in(pattern[1:] for pattern in patterns if pattern[0] == "!")
    if any(fits_pattern(asked, pattern) for pattern in excluded):
        return False
    return any(fits_pattern(asked, pattern) or fits_pattern(pattern, asked) for pattern in included)
