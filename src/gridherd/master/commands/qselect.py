"""`qselect`."""

from gridherd.dialects.gridengine.arguments import Flag, Syntax
from gridherd.master.commands.call import Call
from gridherd.master.commands.selection import matching_queues

SYNTAX = Syntax(
    "qselect [options]", {"-q": Flag("QUEUE[@HOST],...", "only these")}, unsupported="-l -pe -qs -U"
)


async def qselect(call: Call) -> int:
    arguments = SYNTAX.parse(call.invocation.arguments)
    names = matching_queues(call.engine.state, arguments.items("-q") or ["*"])
    await call.out_all(f"{name}\n" for name in names)
    return 0 if names else 1
