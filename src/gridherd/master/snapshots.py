"""Only the master can read an SQLite spool that is in use, so `gridherd backup` asks it for a copy."""

import asyncio
import os
import sqlite3

from aiohttp import web

from gridherd.master.access.identity import caller_in
from gridherd.master.engine import Engine
from gridherd.spool.database import UnusableSpool


async def serve_snapshot(engine: Engine, request: web.Request) -> web.Response:
    """The body is the copy's path."""
    if caller_in(engine, request).identity.uid != os.geteuid():
        raise web.HTTPForbidden(text="denied: only the master's own account may copy the spool")
    path = os.fsdecode(await request.read())
    await engine.commit()
    try:
        await asyncio.to_thread(engine.spool.database.snapshot, path)
    except (sqlite3.Error, UnusableSpool) as error:
        raise web.HTTPInsufficientStorage(text=str(error)) from None
    return web.Response()
