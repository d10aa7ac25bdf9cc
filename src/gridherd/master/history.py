"""Reading a job's past attempts from the spool, and following them as they come."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable
from typing import NamedTuple, TypeVar

from gridherd.master.engine import Engine
from gridherd.model.attempts import PastAttempt
from gridherd.model.jobs import Progress
from gridherd.spool.store import PAGE

T = TypeVar("T")


class News(NamedTuple):
    attempts: list[PastAttempt]
    # Where in the history to go on from.
    position: int
    # Only on the last page of what is there so far.
    progress: Progress | None


async def pages(
    engine: Engine, query: Callable[..., tuple[T, int | None]], *arguments: object
) -> AsyncIterator[T]:
    """Repeat a query of the spool's accounting until it is through. Commits get in between the pages."""
    after: int | None = 0
    while after is not None:
        page, after = await engine.read(query, *arguments, after)
        yield page


async def past_attempts(engine: Engine, job: int, task: int | None = None) -> AsyncIterator[PastAttempt]:
    position = 0
    while page := await engine.read(engine.spool.history, job, position, task):
        position = page[-1][0]
        for _, attempt in page:
            yield attempt


async def follow(engine: Engine, job: int, position: int = 0) -> AsyncGenerator[News]:
    """Yield what has been committed, and more after each change, until the job has ended."""

    def read_news() -> News:
        # No commit comes between these two reads, as they share the spool's thread.
        page = engine.spool.history(job, position)
        progress = engine.spool.progress(job) if len(page) < PAGE else None
        return News([attempt for _, attempt in page], page[-1][0] if page else position, progress)

    with engine.watching(job) as changed:
        while True:
            changed.clear()
            news = await engine.read(read_news)
            position = news.position
            yield news
            if news.progress:
                if not news.progress.unfinished:
                    return
                await changed.wait()
