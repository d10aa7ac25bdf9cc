"""A master without hosts, listening on loopback in a thread of the test, so that limits can be short."""

import asyncio
import json
import os
import threading
from contextlib import closing

import uvloop

from gridherd.core.roles import Role
from gridherd.master.access.accounts import identify
from gridherd.master.access.connections import CONNECTIONS, Limits
from gridherd.master.access.identity import Caller
from gridherd.master.access.keyring import KEYRING
from gridherd.master.access.listener import Listener
from gridherd.master.app import make_app, make_runner
from gridherd.master.engine import Engine
from gridherd.master.office import Office
from gridherd.model.tokens import NewToken, Scope
from gridherd.spool.store import Spool
from gridherd.wire.home import Home
from gridherd.wire.listening import Listening, public_address, read_listening
from gridherd.wire.remote import Remote


class Served:
    def __init__(self, path, *, plain=True, **limits):
        self.home, self._loop = Home(str(path)), uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._await(self._start(Listening("127.0.0.1", 0, plain), Limits(**limits)))
        self.url, self.ca_file = public_address(self.home)
        self.port = read_listening(self.home).port
        self.owner = self.token(*Scope)

    def token(self, *scopes, **wanted):
        owner = Caller(identify(os.geteuid(), os.getegid()), Role.OWNER)
        return self._await(self.app[KEYRING].create(owner, NewToken(scopes=list(scopes), **wanted)))[1]

    def remote(self, token=None):
        return Remote(self.url, token or self.owner, self.ca_file)

    def call(self, token, method, path, body=None):
        """The answer, with its `text` read. Of an endless one, only the first line."""
        with closing(self.remote().connection(20)) as connection:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            connection.request(
                method, path, body if isinstance(body, bytes | None) else json.dumps(body), headers
            )
            response = connection.getresponse()
            response.text = (response.readline if path.endswith("/watch") else response.read)().decode(
                "latin-1"
            )
            return response

    def json(self, method, path, body=None, token=None):
        response = self.call(token or self.owner, method, f"/v1/{path}", body)
        assert response.status < 300, response.text
        return json.loads(response.text)

    def close(self):
        self._await(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _await(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self, listening, limits):
        self._engine = Engine(Office(Spool(self.home.spool)), self.home)
        self.app = make_app(self._engine, limits)
        self._runner = make_runner(self.app)
        await self._runner.setup()
        listener = Listener(self.home, listening, self.app[CONNECTIONS])
        self._work = asyncio.gather(self._engine.run(), listener.serve(self._runner.server))

    async def _stop(self):
        for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(self._work, *tasks, return_exceptions=True)
        await self._runner.cleanup()
        await self._engine.close()


def read_to_end(link):
    """All that comes until the other end hangs up. A time-out is a failure."""
    received = bytearray()
    try:
        while more := link.recv(2**16):
            received += more
    except ConnectionError:
        pass
    return bytes(received)
