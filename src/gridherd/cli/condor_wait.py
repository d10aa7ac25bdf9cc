"""`condor_wait`: follow a job event log until its jobs have ended. It needs no master."""

import math
import re
import signal
import sys
import time

from gridherd.cli.following import Follower
from gridherd.dialects.htcondor.event_log.reading import Code, LoggedEvent

USAGE = """
Use: condor_wait [options] <log-file> [job-number]

Waits until the jobs in a log have completed or been removed. A job-number is 35, 35.2 or 35.2.0.

    -num <number>     Wait for only this many jobs
    -wait <seconds>   Give up after this long, and exit with 1
    -status           Print a line as each job is submitted, starts and ends
    -echo             Print each event as the log has it
    -allevents        Go on after the jobs have ended, until -wait is over
    -help             Print this
"""
# Each option, and the fewest of its letters that name it.
_OPTIONS = {"num": 1, "wait": 4, "status": 1, "echo": 1, "allevents": 3, "help": 1}
_STATUS_WORDS: dict[int, str] = {
    Code.SUBMIT: "submitted",
    Code.EXECUTE: "executing on host ",
    Code.TERMINATED: "completed",
    Code.ABORTED: "aborted",
}


class Failure(Exception):
    pass


class Wait:
    def __init__(self, arguments: list[str]) -> None:
        self.flags: set[str] = set()
        self.number, self.seconds = 0, math.inf
        words, remaining = [], iter(arguments)
        for word in remaining:
            if not word.startswith("-"):
                words.append(word)
            elif (option := _option(word)) in ("num", "wait"):
                self._set(option, next(remaining, None))
            else:
                self.flags.add(option)
        if "help" in self.flags:
            print(USAGE, file=sys.stderr)
            sys.exit(0)
        if len(words) not in (1, 2):
            raise Failure(f"Extra argument: {words[2]}\n\n{USAGE}" if words else USAGE)
        if self.number and "allevents" in self.flags:
            raise Failure(f"-num cannot be used with -allevents\n{USAGE}")
        if words[1:] and not re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,18}){0,2}\.?", words[1]):
            raise Failure(f"Couldn't understand job number: {words[1]}")
        self.path = words[0]
        self.job = tuple(int(number) for word in words[1:] for number in word.split(".") if number)
        self.unfinished: set[tuple[int, ...]] = set()
        self.ended: set[tuple[int, ...]] = set()

    def run(self) -> int:
        try:
            log = Follower(self.path)
        except OSError as error:
            raise Failure(f"Couldn't open {self.path}: {error.strerror}") from None
        deadline = time.monotonic() + self.seconds
        while True:
            for event in log.new_events():
                self._note(event)
                if self.number and len(self.ended) >= self.number:
                    # The spelling is HTCondor's.
                    print(f"Specifed number of jobs ({self.number}) done.")
                    return 0
            if self.number and self.job and not (self.unfinished or self.ended):
                raise Failure("This log does not mention that job!")
            left = deadline - time.monotonic()
            if "allevents" in self.flags and not self.unfinished and not 0 < left < math.inf:
                return 0
            if not (self.unfinished or self.number or "allevents" in self.flags):
                print("All jobs done.")
                return 0
            if left <= 0:
                print("Time expired.")
                return 1
            sys.stdout.flush()
            log.wait(left)

    def _set(self, option: str, text: str | None) -> None:
        if text is None:
            raise Failure(f"-{option} requires an argument\n{USAGE}")
        if option == "wait":
            if not re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):
                raise Failure(f"-wait must be a number of seconds\n{USAGE}")
            self.seconds = float(text)
        elif re.fullmatch("0*[1-9][0-9]{0,17}", text):
            self.number = int(text)
        else:
            raise Failure(f"-num must be greater than zero\n{USAGE}")

    def _note(self, event: LoggedEvent) -> None:
        if event.id[: len(self.job)] != self.job:
            return
        if "echo" in self.flags:
            sys.stdout.write(event.text)
        if "status" in self.flags and (words := _STATUS_WORDS.get(event.code)):
            print(".".join(map(str, event.id)), words + (event.host if event.code == Code.EXECUTE else ""))
        if event.code == Code.SUBMIT:
            self.unfinished.add(event.id)
            self.ended.discard(event.id)
        elif event.code in (Code.TERMINATED, Code.ABORTED):
            self.unfinished.discard(event.id)
            self.ended.add(event.id)


def _option(word: str) -> str:
    typed = word.lstrip("-")
    for option, least in _OPTIONS.items():
        if option.startswith(typed) and len(typed) >= least:
            return option
    raise Failure(f"condor_wait: {word} is not supported\n{USAGE}")


def main() -> None:
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    sys.stdout = open(1, "w", encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115
    try:
        code = Wait(sys.argv[1:]).run()
    except (Failure, OSError) as failure:
        print(failure, file=sys.stderr)
        code = 1
    sys.exit(code)
