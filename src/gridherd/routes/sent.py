"""The copies of what was sent to the engine, for `gridherd route explain`. They are only for people."""

import logging
import os
import re
import shlex
import time
from contextlib import suppress
from pathlib import Path

from gridherd.dialects.gridengine.ranges import format_tasks, parse_range
from gridherd.model.tasks import SINGLE, TaskSet
from gridherd.routes.engine import Batch, Letter
from gridherd.wire.files import privately
from gridherd.wire.frames import to_bytes
from gridherd.wire.home import Home

LARGEST_FILE = 4 << 20
LARGEST_TOTAL = 256 << 20
KEPT_DAYS = 30
_FULL = b"\n# The rest is left out, as this record has reached its greatest size.\n"
_HEADING = re.compile(r"^# [0-9: -]+: batch \S+, for route \S+, tasks ([0-9:,-]+)$", re.MULTILINE)

log = logging.getLogger(__name__)


def describe(letter: Letter, directory: Path) -> str:
    files = (f"\n==> {name} <==\n{text.removesuffix(chr(10))}\n" for name, text in letter.files.items())
    return f"$ cd {shlex.quote(str(directory))}\n$ {shlex.join(letter.argv)}\n{''.join(files)}"


def tasks_of(batch: Batch) -> str:
    tasks = batch.job.spec.array or SINGLE
    return format_tasks(tasks, TaskSet.of_each((attempt.id.task for attempt in batch.attempts), tasks.step))


def batches_in(record: str, task: int | None) -> list[str]:
    """The part of a job's record for each batch, or for those that held this task."""
    headings = list(_HEADING.finditer(record))
    ends = [*(heading.start() for heading in headings[1:]), None]
    return [
        record[heading.start() : end]
        for heading, end in zip(headings, ends, strict=False)
        if task is None or any(task in parse_range(run) for run in heading[1].split(","))
    ]


def note_letter(batch: Batch, letter: Letter) -> None:
    heading = f"# {time.strftime('%F %T')}: batch {batch.tag}, for route {batch.site.host}"
    _append(batch, f"{heading}, tasks {tasks_of(batch)}\n" + describe(letter, batch.directory))


def note_answer(batch: Batch, answer: str) -> None:
    _append(batch, f"\n# {time.strftime('%F %T')}: batch {batch.tag}: {answer}\n\n")


def _append(batch: Batch, text: str) -> None:
    path, content = batch.site.cluster.sent(batch.job.id), to_bytes(text)
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        with open(path, "ab", opener=privately) as file:
            if (room := LARGEST_FILE - file.tell()) > 0:
                file.write(content if len(content) < room else content[:room] + _FULL)
    except OSError as error:
        log.warning("job %d: can't keep a copy of what is sent: %s", batch.job.id, error)


def prune(home: Home) -> None:
    """Other routes may be doing the same."""
    found = []
    for path in Path(home.sent(0)).parent.parent.glob("*/*"):
        with suppress(OSError):
            status = path.stat()
            found.append((status.st_mtime, status.st_size, path))
    total, oldest = 0, time.time() - KEPT_DAYS * 86400
    for changed_at, size, path in sorted(found, reverse=True):
        total += size
        if total > LARGEST_TOTAL or changed_at < oldest:
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()
