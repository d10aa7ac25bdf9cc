"""The manager's calls to the master, and its report to the user."""

import json
import os
import time

from gridherd.model.codec import decode, encode
from gridherd.model.condor.dags import ROUTE, DagReply, DagRequest
from gridherd.wire import frames
from gridherd.wire.exchange import Exchange
from gridherd.wire.home import find_home

LONGEST_PAUSE = 0.5


class Report:
    """FILE.dagman.out."""

    def __init__(self, path: str) -> None:
        self._file = open(path, "ab", buffering=0)  # noqa: SIM115

    def say(self, *lines: str) -> None:
        stamp = time.strftime("%m/%d/%y %H:%M:%S")
        self._file.write(frames.to_bytes("".join(f"{stamp} {line}\n" for line in lines)))


def call(request: DagRequest, report: Report) -> DagReply:
    """Wait for the master for as long as it takes. Raises `ProtocolError` and OSError."""
    body, pause, told = json.loads(encode(request)), 0.02, None
    while True:
        try:
            exchange = Exchange(find_home())
            try:
                exchange.post(ROUTE, body)
                kind, payload = exchange.next_frame()
            finally:
                exchange.close()
        except (ConnectionError, FileNotFoundError):
            # No master will ever come if the cluster's directory is gone.
            os.stat(find_home().path)
            trouble = "it does not answer"
        else:
            if kind == frames.STDOUT:
                return decode(payload, DagReply)
            trouble = frames.to_text(payload)
        if trouble != told:
            report.say(f"Waiting for the master: {(told := trouble)}")
        time.sleep(pause := min(pause * 2, LONGEST_PAUSE))
