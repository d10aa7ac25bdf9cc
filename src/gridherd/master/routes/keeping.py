"""A task for each route in the settings."""

import asyncio
from collections.abc import Callable, Coroutine

from gridherd.master.engine import Engine
from gridherd.model.settings import Route


async def keep_each_route(
    engine: Engine,
    keep: Callable[[str], Coroutine[None, None, None]],
    on_change: Callable[[str], None] | None = None,
) -> None:
    """With `on_change`, a route that is changed or removed is told of, and a changed one is kept afresh."""
    kept: dict[str, tuple[Route, asyncio.Task[None]]] = {}
    try:
        while True:
            routes = engine.state.settings.all(Route)
            for name, (route, task) in list(kept.items()):
                if name not in routes or (on_change and routes[name] != route):
                    task.cancel()
                    del kept[name]
                    if on_change:
                        on_change(name)
            for name in routes.keys() - kept.keys():
                kept[name] = routes[name], asyncio.create_task(keep(name))
            await engine.reconfigured.wait()
    finally:
        for _, task in kept.values():
            task.cancel()
