"""Coroutines that live and die together."""

import asyncio
from collections.abc import Coroutine


async def until_one_ends(*work: Coroutine[None, None, None]) -> None:
    """End as the first of them does, and cancel the others. A `TaskGroup` would wait for them all."""
    tasks = list(map(asyncio.create_task, work))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
