"""Typed calls, tried again while that is safe and the master may be coming back."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from gridherd.client import Connection
from gridherd.client.errors import NotSent, Unreachable
from gridherd.model.codec import encode, read_answer

T = TypeVar("T")

FIRST_PAUSE, LONGEST_PAUSE = 0.02, 1.0


class Calls:
    def __init__(self, connection: Connection, timeout: float) -> None:
        self.connection = connection
        self.timeout = timeout

    def get(self, route: str, kind: type[T], **query: Any) -> T:
        return self.retrying(lambda: self.once("GET", route, kind, **query))

    def send(self, route: str, kind: type[T], body: object = None, *, repeatable: bool) -> T:
        text = None if body is None else encode(body)
        return self.retrying(lambda: self.once("POST", route, kind, text), repeatable=repeatable)

    def once(self, method: str, route: str, kind: type[T], body: str | None = None, **query: Any) -> T:
        (answer,) = self.connection.call(
            route, method, self.timeout + (query.get("wait") or 0), body, **query
        )
        return read_answer(answer, kind)

    def retrying(self, call: Callable[[], T], *, repeatable: bool = True) -> T:
        """A master that was never reached is not waited for: the address is more likely wrong."""
        deadline, pause = time.monotonic() + self.timeout, FIRST_PAUSE
        while True:
            try:
                return call()
            except Unreachable as error:
                is_safe = repeatable or isinstance(error, NotSent)
                if not is_safe or not self.connection.expects_master or time.monotonic() >= deadline:
                    raise
            time.sleep(pause)
            pause = min(pause * 1.5, LONGEST_PAUSE)
