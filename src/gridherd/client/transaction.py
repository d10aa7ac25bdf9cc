"""The client's side of a transaction."""

from contextlib import suppress
from typing import TypeVar

from gridherd.client.calls import Calls
from gridherd.client.errors import Error, Unreachable
from gridherd.client.uploading import Inputs, upload
from gridherd.model.api.operations import Committed, TransactionStatus, TransactionTimeout

T = TypeVar("T")


class Transaction:
    """What `Client.transaction` yields."""

    def __init__(self, calls: Calls, timeout: float) -> None:
        self._calls = calls
        # One whose answer is lost holds nothing, and times out.
        begun = calls.send("transactions", TransactionStatus, TransactionTimeout(timeout), repeatable=True)
        self._route = f"transactions/{begun.id}"
        self._doubt: Unreachable | None = None
        self._result: Committed | None = None

    @property
    def result(self) -> Committed:
        """What came of its submissions, and of its other operations. It is there once it is committed."""
        if self._result is None:
            raise RuntimeError("the transaction has not been committed")
        return self._result

    def _add(self, route: str, kind: type[T], body: object) -> T:
        try:
            return self._calls.send(f"{self._route}/{route}", kind, body, repeatable=False)
        except Unreachable as error:
            self._doubt = error
            raise

    def _upload(self, inputs: Inputs) -> None:
        upload(self._calls, self._route, inputs)

    def _commit(self) -> None:
        if self._doubt:
            detail = "the transaction is aborted, as it is not known whether one of its calls arrived"
            raise Unreachable(detail) from self._doubt
        self._result = self._calls.send(f"{self._route}/commit", Committed, repeatable=True)

    def _abort(self) -> None:
        # What cannot be aborted times out.
        with suppress(Error):
            list(self._calls.connection.call(self._route, "DELETE", self._calls.timeout))
