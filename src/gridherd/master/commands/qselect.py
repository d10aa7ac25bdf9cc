"""`qselect`."""

import time

from gridherd.dialects.gridengine.arguments import Syntax
from gridherd.master.commands.call import Call
from gridherd.master.commands.queue_choice import QUEUE_FLAGS, chosen_queues, identities

SYNTAX = Syntax("qselect [options]", QUEUE_FLAGS)


async def qselect(call: Call) -> int:
    arguments = SYNTAX.parse(call.invocation.arguments)
    users = await identities(arguments.items("-U"))
    queues = chosen_queues(call.engine.state, arguments, users, time.time())
    await call.out_all(f"{queue.instance.name}\n" for queue in queues)
    return 0 if queues else 1
