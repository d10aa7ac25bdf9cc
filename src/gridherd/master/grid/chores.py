"""What the courier is asked to do for an RSL job. The master itself opens none of these files."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable, Iterable, Iterator
from posixpath import dirname, join
from typing import TYPE_CHECKING

from gridherd.classad import parse
from gridherd.dialects.gram import Code, FileCheck
from gridherd.dialects.gram.translation import EVENT_LOG
from gridherd.master.engine import Engine
from gridherd.model.courses import Course
from gridherd.model.grid import Gram
from gridherd.model.jobs import Job
from gridherd.model.spec import Identity
from gridherd.transfer.channel import Failure

if TYPE_CHECKING:
    from gridherd.transfer.errands import Chore

STREAMS = {"stdout": "Out", "stderr": "Err"}
_OF_INPUTS = {"executable": Code.STAGING_EXECUTABLE, "stdin": Code.STAGING_STDIN}


def directory_of(engine: Engine, owner: Identity, id: int) -> str:
    return f"{engine.deputies.home_of(owner).grid}/{id}"


def event_log_of(gram: Gram) -> str:
    return join(gram.directory, EVENT_LOG)


def at_submission(gram: Gram, checks: Iterable[FileCheck]) -> list[Chore]:
    """These change nothing."""
    scratch: list[Chore] = (
        [("create_in", dirname(gram.scratch), [], Code.INVALID_SCRATCH)] if gram.scratch else []
    )
    return [*scratch, *_checking(check for check in checks if not _comes_later(gram, check.path))]


def opening(directory: str) -> list[Chore]:
    return [("remove", directory, [], 0), ("make", directory, [], Code.JOB_EXECUTION_FAILED)]


def before(gram: Gram, program: str, checks: Iterable[FileCheck]) -> list[Chore]:
    codes = {join(gram.directory, name): code for name, code in _OF_INPUTS.items()}
    chores: list[Chore] = [("make", gram.scratch, [], Code.INVALID_SCRATCH)] if gram.scratch else []
    for source, target in gram.stage_in:
        code = codes.get(target, Code.STAGE_IN_FAILED)
        chores.append(("fetch_program" if target == program else "fetch", target, [source], code))
    return [*chores, *_checking(check for check in checks if _comes_later(gram, check.path))]


def after(job: Job, course: Course) -> list[Chore]:
    """A job that has failed still delivers what its processes printed, and nothing else."""
    gram, code = gram_of(job), Code.STAGE_OUT_FAILED
    chores = list(_capturing(job, gram)) if course.captures else []
    sources_of: dict[str, list[str]] = {}
    for source, target in gram.stage_out:
        sources_of.setdefault(target, []).append(source)
    for number, (target, sources) in enumerate(sources_of.items()):
        if any(_is_piece(gram, name, sources[0]) for name in STREAMS):
            whole = target if target.startswith("/") else join(gram.directory, f"outgoing.{number}")
            chores.append(("join", whole, sources, code))
            if whole != target:
                chores.append(("deliver", target, [whole], code))
        elif not course.failure:
            chores.append(("deliver", target, sources, code))
    return chores


def cleaning(job: Job) -> list[Chore]:
    gram = gram_of(job)
    pieces = [path for path, _ in gram.stage_out if any(_is_piece(gram, name, path) for name in STREAMS)]
    files: list[Chore] = [("unlink", path, [], 0) for path in (*gram.clean_up, *pieces)]
    return [*files, ("remove", gram.scratch, [], 0)] if gram.scratch else files


def gram_of(job: Job) -> Gram:
    assert job.spec.gram
    return job.spec.gram


async def carry_out(
    engine: Engine, owner: Identity, chores: list[Chore], *, go_on: bool = False
) -> Failure | None:
    """Return the first failure, with GRAM's code. Raises OSError if the courier has failed."""
    station = engine.deputies.at_master(owner)
    return await engine.courier.ask(station, {"chores": chores, "go_on": go_on}) if chores else None


async def read(
    engine: Engine, owner: Identity, path: str, offset: int, take: Callable[[bytes], Awaitable[None]]
) -> None:
    """Raises OSError."""
    await engine.courier.ask(engine.deputies.at_master(owner), {"read": (path, offset)}, take)


def _comes_later(gram: Gram, path: str) -> bool:
    in_scratch = gram.scratch is not None and f"{path}/".startswith(f"{gram.scratch}/")
    return in_scratch or any(path == target for _, target in gram.stage_in)


def _checking(checks: Iterable[FileCheck]) -> Iterator[Chore]:
    for attribute, path, code, _ in checks:
        if attribute == "executable":
            yield "find", path, [], code
            yield "execute", path, [], Code.EXECUTABLE_PERMISSIONS
        else:
            yield "enter" if attribute == "directory" else "read", path, [], code


def _is_piece(gram: Gram, stream: str, path: str) -> bool:
    return path.startswith(join(gram.directory, f"{stream}."))


def _capturing(job: Job, gram: Gram) -> Iterator[Chore]:
    """Keep a copy of each stream that the request has sent elsewhere."""
    ads = job.spec.ads
    assert ads
    seen, targets = {os.devnull}, {target for _, target in gram.stage_out}
    for name, attribute in STREAMS.items():
        kept, path = join(gram.directory, name), str(parse(ads.text(attribute, 0) or '""').constant)
        if path not in seen and kept not in {path, *targets}:
            pieces = [source for source, _ in gram.stage_out if _is_piece(gram, name, source)]
            yield "join", kept, pieces or [join(job.spec.directory or "/", path)], Code.STAGE_OUT_FAILED
        seen.add(path)
