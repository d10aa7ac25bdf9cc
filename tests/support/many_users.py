"""A system cluster's master in a thread of the test, and callers whom made-up hosts vouch for."""

import asyncio
import http.client
import json
import os
import pwd
import shlex
import socket
from contextlib import closing
from typing import NamedTuple

from gridherd.core import configuring
from gridherd.core.hosts import on_host_joined
from gridherd.master.access.connections import CONNECTIONS
from gridherd.master.access.identity import Word
from gridherd.model.hosts import Hello, HostFacts
from gridherd.model.settings import AdminHost, Member, SubmitHost, putting
from gridherd.wire import frames, questions
from gridherd.wire.home import Home
from gridherd.wire.system import System, write_system
from support.served import Served

# Accounts that every Linux has. Nothing runs as them.
ANN, BEN = "daemon", "bin"


class Reply(NamedTuple):
    code: int
    text: str


class Shared(Served):
    """Its hosts are `login`, the admin host `office`, and `node`, which may not submit. None has slots."""

    def __init__(self, path, **limits):
        write_system(Home(str(path)), System("head", [], pwd.getpwuid(os.geteuid()).pw_name, "127.0.0.1:0"))
        os.mkdir(Home(str(path)).private)
        super().__init__(path, **limits)
        self._await(self._add_hosts())

    @property
    def state(self):
        return self._engine.state

    def user(self, name, host="login", **claims):
        account = pwd.getpwnam(name)
        return Vouched(self, Word(host, account.pw_uid, name, account.pw_gid)._replace(**claims))

    def carry(self, word):
        ours, theirs = socket.socketpair()
        self._await(self._take(theirs, word))
        return ours

    async def _take(self, link, word):
        _, handler = await asyncio.get_running_loop().connect_accepted_socket(self._runner.server, link)
        self.app[CONNECTIONS].vouch(handler, word)

    async def _add_hosts(self):
        for name in "login", "office", "node":
            configuring.apply(self.state, putting(Member(name, key="")))
            on_host_joined(self.state, Hello(HostFacts(name, 0, 2**30, "lx-amd64"), 1, "boot"), 0)
        configuring.apply(self.state, putting(SubmitHost("login"), SubmitHost("office"), AdminHost("office")))
        await self._engine.commit()


class Vouched:
    def __init__(self, cluster, word):
        self._cluster, self._word = cluster, word

    def connect(self):
        connection = http.client.HTTPConnection("master")
        connection.sock = self._cluster.carry(self._word)
        connection.sock.settimeout(30)
        return connection

    def call(self, method, path, body=None):
        """Of an endless answer, only the first line."""
        with closing(self.connect()) as connection:
            connection.request(method, path, body if isinstance(body, bytes | None) else json.dumps(body))
            response = connection.getresponse()
            read = response.readline if path.endswith("/watch") else response.read
            read = response.read1 if path.startswith("/internal/transfers") else read
            return Reply(response.status, read().decode("latin-1"))

    def json(self, method, path, body=None):
        code, text = self.call(method, f"/v1/{path}", body)
        assert code < 300, text
        return json.loads(text)

    def run(self, line, **request):
        """The exit code, and both streams in one."""
        name, *arguments = shlex.split(line)
        request = {
            "arguments": arguments,
            "key": os.urandom(8).hex(),
            "directory": "/",
            "answers": {},
        } | request
        while True:
            status, text = self.call("POST", f"/internal/commands/{name}", request)
            if status != 200:
                return Reply(status, text)
            printed = ""
            while text:
                end = frames.HEADER_BYTES + int.from_bytes(text[1 : frames.HEADER_BYTES].encode("latin-1"))
                kind, payload, text = text[0].encode(), text[frames.HEADER_BYTES : end], text[end:]
                if kind == frames.EXIT:
                    return Reply(int(payload), printed)
                printed += payload
            assert kind == frames.NEED_ANSWERS, (kind, printed)
            answers, *asked = payload.split("\0")
            request["answers"][answers] = list(map(questions.answer, asked))

    def sh(self, line, **request):
        code, text = self.run(line, **request)
        assert code == 0, text
        return text

    def qsub(self, options=""):
        return int(self.sh(f"qsub -terse -w n {options} -b y true"))

    def condor_submit(self, *lines, count=1):
        words = shlex.join(["executable=/bin/true", *lines])
        return int(self.sh(f"condor_submit -terse {words} -queue {count}").partition(".")[0])
