"""The `/v1/config` routes. Text is read and written off the loop, as thousands of hosts take seconds."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Iterator
from functools import partial

from aiohttp import web

from gridherd.core.configuring import on_configure
from gridherd.dialects.gridengine.config.importing import read_dump
from gridherd.dialects.gridengine.config.proposal import Proposal
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.toml.reading import read_settings
from gridherd.dialects.toml.tables import differences, show_settings
from gridherd.master.access.accounts import cluster_owner
from gridherd.master.bodies import bad_request, json_response, record_in
from gridherd.master.engine import Engine
from gridherd.master.mail import find_mailer
from gridherd.model.api.config import ConfigReport, ConfigText, GridEngineDump, NotHonoured, TomlFile
from gridherd.model.settings import Edits, Queue, Settings

# It takes the settings, the hosts that have joined and the cluster's owner.
Reader = Callable[[Settings, Collection[str], str], Proposal]


async def show(engine: Engine, request: web.Request) -> web.Response:
    settings = engine.state.settings
    await engine.commit()
    return json_response(ConfigText(await asyncio.to_thread(show_settings, settings)))


async def apply(engine: Engine, request: web.Request) -> web.Response:
    file = await record_in(request, TomlFile)
    return await _carry_out(engine, partial(read_settings, file.text, file.path), dry_run=file.dry_run)


async def import_gridengine(engine: Engine, request: web.Request) -> web.Response:
    dump = await record_in(request, GridEngineDump)
    return await _carry_out(engine, partial(read_dump, dump.files), dry_run=dump.dry_run)


async def _carry_out(engine: Engine, read: Reader, *, dry_run: bool) -> web.Response:
    before = engine.state.settings
    edits, report = await asyncio.to_thread(_plan, read, before, set(engine.state.hosts), dry_run)
    if engine.state.settings is not before:
        # The edits would undo what came meanwhile. On the loop, nothing can come between again.
        edits, report = _plan(read, engine.state.settings, set(engine.state.hosts), dry_run)
    if edits and not dry_run:
        on_configure(engine.state, edits, time.time())
    await engine.commit()
    return json_response(report)


def _plan(read: Reader, before: Settings, hosts: set[str], dry_run: bool) -> tuple[Edits, ConfigReport]:
    try:
        proposal = read(before, hosts, cluster_owner())
    except BadFile as error:
        raise bad_request(error) from None
    after = before.edited(edits := proposal.edits())
    return edits, ConfigReport(
        list(differences(before, after)),
        [NotHonoured(*place, reason) for place, reason in sorted(proposal.not_honoured)],
        [*proposal.notes, *_missing_directories(after, edits, hosts), *_missing_mailer(before, after)],
        dry_run,
    )


def _missing_directories(settings: Settings, edits: Edits, joined: Collection[str]) -> Iterator[str]:
    """Settings that come from elsewhere often name a scratch directory that this machine lacks."""
    for queue in (setting for setting in edits.values() if isinstance(setting, Queue)):
        hosts = (host for host in settings.hosts_in(queue.hostlist) if host in joined)
        for path in sorted(filter(None, {settings.values_on(queue, host).tmpdir for host in hosts})):
            if not os.path.isdir(path):
                yield (
                    f"Jobs will wait on the hosts that lack {path}, the tmpdir of {queue.name}, as this "
                    f"machine does. Make it, or: qconf -mattr queue tmpdir /tmp {queue.name}"
                )


def _missing_mailer(before: Settings, after: Settings) -> Iterator[str]:
    if after.cluster.mailer != before.cluster.mailer and not find_mailer(after):
        yield f'No mail can be sent, as the mailer "{after.cluster.mailer}" is no program on this machine'
