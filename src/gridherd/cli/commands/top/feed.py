"""Asking the master, in a thread, so that the keys work however slow or absent it is."""

import threading
import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gridherd.cli.commands.top.choices import Choices, Screen
from gridherd.client import Connection, Error, Json
from gridherd.model.api.views import UNFINISHED

# Jobs are fetched from a margin above the screen to one below, so that scrolling does not wait.
MARGIN, MOST_ROWS = 50, 100
# However busy the cluster, this keeps the master at work for no more than a fifth of the time.
REST_PER_WORK = 4
TIMEOUT = 10


class Question(NamedTuple):
    """All but the last are parameters of `/v1/search`."""

    text: str
    owner: str
    states: str
    sort: str
    order: str
    offset: int
    job: int | None


def question_of(choices: Choices) -> Question:
    of_jobs = choices.screen is Screen.JOBS
    descending = (choices.sort == "id") != choices.is_reversed
    return Question(
        text=choices.search * of_jobs,
        owner=choices.owner,
        states="" if choices.with_finished else ",".join(UNFINISHED),
        sort=choices.sort,
        order="descending" if descending else "ascending",
        offset=max(choices.place.top // MARGIN - 1, 0) * MARGIN * of_jobs,
        job=choices.job,
    )


@dataclass(frozen=True)
class Sight:
    """The answers of `/v1/hosts`, `/v1/search` and `/v1/jobs/ID`."""

    hosts: Json
    found: Json
    offset: int = 0
    job: Json | None = None
    at: float = field(default_factory=time.time)
    # Why there is nothing newer.
    trouble: str | None = None


def look(client: Connection, question: Question, hosts: Json | None = None) -> Sight:
    search = question._asdict()
    id = search.pop("job")
    (found,) = client.call("search", timeout=TIMEOUT, limit=MOST_ROWS + 2 * MARGIN, **search)
    (job,) = [None] if id is None else client.call(f"jobs/{id}", timeout=TIMEOUT)
    if hosts is None:
        (hosts,) = client.call("hosts", timeout=TIMEOUT)
    return Sight(hosts, found, question.offset, job)


class Feed(threading.Thread):
    """Keeps `sight` fresh. Of the questions that come while it waits for an answer, it asks the last."""

    def __init__(self, client: Connection, question: Question, interval: float) -> None:
        super().__init__(daemon=True)
        self._client, self._question, self._interval = client, question, interval
        self._changed = threading.Event()
        self.sight = look(client, question)

    def ask(self, question: Question) -> None:
        if question != self._question:
            self._question = question
            self._changed.set()

    def run(self) -> None:
        due = time.monotonic() + self._interval
        while True:
            self._changed.wait(max(due - time.monotonic(), 0))
            self._changed.clear()
            is_due = (began := time.monotonic()) >= due
            try:
                self.sight = look(self._client, self._question, None if is_due else self.sight.hosts)
                rest = REST_PER_WORK * (time.monotonic() - began)
            except Error as error:
                self.sight, rest = replace(self.sight, trouble=str(error)), 0
            if is_due:
                due = time.monotonic() + max(self._interval, rest)
