"""Whose job it is on the grid.

A caller with a grid token has its claims in their `Identity`. No job is admitted without its owner, so no way
of submitting can leave them out.
"""

from msgspec.structs import replace

from gridherd.model.grid import Grid
from gridherd.model.jobs import Job
from gridherd.model.refusals import Refusal, Refused
from gridherd.model.spec import Identity, JobSpec


def signed(spec: JobSpec, owner: Identity) -> JobSpec:
    """Raises `Refused`."""
    if owner.grid is None:
        return spec
    check_priority(spec, owner)
    return replace(spec, grid=replace(spec.grid or Grid(), identity=owner.grid))


def check_priority(spec: JobSpec, by: Identity) -> None:
    if by.grid and spec.priority > 0:
        raise Refused(Refusal.AD, "a grid user cannot give a job a priority above 0")


def acting_for(job: Job, who: Identity) -> Identity:
    """What a grid user's job submits is that user's too, and under the same policy."""
    if job.spec.grid_identity and job.owner.uid == who.uid and not who.grid:
        return replace(who, grid=job.spec.grid_identity)
    return who
