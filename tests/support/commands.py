"""The master's commands, run on a cluster without processes."""

import asyncio
import shlex
from typing import NamedTuple

from gridherd.core.roles import Role, Tenancy
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.master.access.identity import Caller, Recognised
from gridherd.master.commands.call import Call
from gridherd.master.commands.serve import COMMANDS
from gridherd.master.engine import Engine
from gridherd.model.invocation import FileContent, Invocation
from gridherd.wire import frames
from support.model import ALICE


class FakeEngine:
    job, require_current = Engine.job, Engine.require_current
    # Not the uid that runs the tests, which could be that of Alice or Bob.
    tenancy = Tenancy(0)

    def __init__(self, cluster, meanwhile):
        self._cluster, self._meanwhile = cluster, meanwhile
        self.spool, self.proc_census = cluster.spool, cluster.proc_census

    @property
    def state(self):
        return self._cluster.state

    async def commit(self):
        self._cluster.run()
        self._meanwhile()

    async def read(self, query, *arguments):
        return query(*arguments)


class RecordedCall(Call):
    printed = ""

    def put(self, kind, text):
        if kind == frames.STDOUT:
            self.printed += text


class Answer(NamedTuple):
    code: int
    out: str
    error: str = ""


def answer(cluster, line, caller=ALICE, meanwhile=lambda: None, key="", files=None, **variables):
    """`meanwhile` is called wherever the command lets others in."""
    name, *arguments = shlex.split(line)
    contents = {path: FileContent(text) for path, text in (files or {}).items()}
    invocation = Invocation(tuple(arguments), key=key, environment={"TZ": "UTC", **variables}, files=contents)
    access = Caller.of(Recognised(caller, None, "/"), None, cluster.state.settings, FakeEngine.tenancy)
    access = access._replace(role=max(access.role, Role.USER))
    call = RecordedCall(FakeEngine(cluster, meanwhile), None, access, invocation)
    try:
        code = asyncio.run(COMMANDS[name](call))
    except CommandError as error:
        return Answer(error.code, call.printed, str(error))
    cluster.run()
    return Answer(code, call.printed)


def output(cluster, line, **how):
    """What a command that must succeed prints."""
    code, out, error = answer(cluster, line, **how)
    assert code == 0, (out, error)
    return out
