"""What the master sends, turned into bytes. `model/condor/events.py` describes the fields."""

import json
import os
import time


class Posting:
    __slots__ = ("_entries", "_proc_format", "job", "position", "unsynced", "unwritten")

    def __init__(
        self, position: int, job: int, zone: str | None, xml: bool, entries: list[list[str]]
    ) -> None:
        self.position, self.job = position, job
        # How many of its logs are still to be written, and to be synced.
        self.unwritten = self.unsynced = 0
        self._proc_format = "d" if xml else "03d"
        _enter_zone(zone)
        self._entries = [
            (before, between + _stamp(float(at), xml) + after) for at, before, between, after in entries
        ]

    def text(self, procs: list[int]) -> bytes:
        return "".join(
            f"{before}{proc:{self._proc_format}}{after}" for proc in procs for before, after in self._entries
        ).encode()


def read_posting(line: bytes) -> tuple[Posting, dict[str, list[int]]]:
    """With the procs that each of its logs is to be told of."""
    sent = json.loads(line)
    posting = Posting(sent["position"], sent["job"], sent["zone"], sent["xml"], sent["entries"])
    posting.unwritten = posting.unsynced = len(sent["logs"])
    return posting, sent["logs"]


def _enter_zone(zone: str | None) -> None:
    """`TZ` may be a rule or a path, so only the C library in a process of the user can follow it."""
    if zone != os.environ.get("TZ"):
        os.environ.pop("TZ", None)
        if zone is not None and "\0" not in zone:
            os.environ["TZ"] = zone
        time.tzset()


def _stamp(at: float, xml: bool) -> str:
    if xml:
        return time.strftime(f"%Y-%m-%dT%H:%M:%S.{int(at % 1 * 1000):03d}", time.localtime(at))
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))
