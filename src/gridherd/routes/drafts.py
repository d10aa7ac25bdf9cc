"""What would be sent for a batch, in the form of what was."""

import os
from pathlib import Path

from gridherd.model.explanation import Draft
from gridherd.routes.adapters import make_engine
from gridherd.routes.books import root_of, site_of
from gridherd.routes.commands import EngineCommands
from gridherd.routes.engine import Batch
from gridherd.routes.sent import describe, tasks_of
from gridherd.wire.home import Home


def describe_draft(home: Home, draft: Draft, unsent: int) -> str:
    """Raises `Rejected`."""
    if home.is_system:
        home = Home(home.path)
        home.routes = Home(f"{home.users}/{draft.job.owner.uid}", is_system=False).routes
    route, site = draft.route, site_of(home, draft.route.name)
    # The random parts of the names are drawn only at sending.
    tag = f"gridherd-{draft.job.id}-XXXX"
    batch = Batch(tag, draft.job, draft.attempts, site, root_of(site, route, "XXXX") / tag)
    engine = make_engine(route, EngineCommands(route, os.environ, Path(os.devnull)))
    left = unsent - len(draft.attempts)
    more = f" ({left} more wait)" * bool(left)
    heading = f"# Not sent yet. Route {route.name} would now send this for tasks {tasks_of(batch)}{more}\n"
    return heading + describe(engine.compose(batch), batch.directory)
