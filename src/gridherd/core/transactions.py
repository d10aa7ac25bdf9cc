"""Several operations as one: all are checked before any is carried out."""

from collections.abc import Sequence

from gridherd.classad import OverLimit
from gridherd.core import admission, jobs
from gridherd.core.admission import Admission, Submit
from gridherd.core.condor.ads import OUT_OF_TIME
from gridherd.core.condor.orders import Choice, Order, choose, on_order
from gridherd.core.state import State
from gridherd.model.api.operations import Changed, Obstacle
from gridherd.model.api.problems import Problem
from gridherd.model.refusals import Refused

Operation = Submit | Order

# A job that is in the wanted state already is no reason to give up the rest.
_FATAL = {Obstacle.NOT_FOUND: 409, Obstacle.NOT_YOURS: 403, Obstacle.NOT_EDITABLE: 409}


def on_take_ids(state: State, count: int) -> range:
    """For jobs to come. Once this is committed, no other job gets them."""
    state.changes.last_job_id = state.last_job_id = state.last_job_id + count
    return range(state.last_job_id - count + 1, state.last_job_id + 1)


def on_commit(state: State, operations: Sequence[Operation], now: float) -> list[Changed]:
    """Each submission has its id. Raises `Problem`, having changed nothing."""
    pending, steps = State(state.settings, state.scheduler), list[Admission | Order]()
    for number, operation in enumerate(operations, 1):
        try:
            steps.append(_checked(state, pending, operation, now))
        except (Refused, OverLimit, Problem) as error:
            cause = Problem.of(error) if isinstance(error, Refused) else error
            status, code = (cause.status, cause.code) if isinstance(cause, Problem) else (422, "too_costly")
            raise Problem(status, code, f"operation {number} of the transaction: {error}") from None
    changes = []
    for step in steps:
        if isinstance(step, Admission):
            admission.accept(state, step, now)
        else:
            changes.append(on_order(state, step, _chosen(state, step, now), now))
    return changes


def _checked(state: State, pending: State, operation: Operation, now: float) -> Admission | Order:
    if isinstance(operation, Submit):
        assert operation.id is not None, "a transaction has told its caller the id"
        admitted = admission.check(state, operation, now, pending).numbered(operation.id)
        job = jobs.enter(pending, admitted.job)
        pending.jobs_by_name.setdefault(job.spec.name, set()).add(job.id)
        return admitted
    for left in choose(state, operation, now, pending).left:
        if operation.ids and left.code in _FATAL:
            label = left.job if left.first is None else f"{left.job}.{left.first}"
            raise Problem(_FATAL[left.code], left.code.value, f"job {label}: {left.reason}")
    return operation


def _chosen(state: State, order: Order, now: float) -> Choice:
    """Anew, so that it sees what the operations before it have done."""
    # It is too late to refuse it.
    patient = OUT_OF_TIME.set(None)
    try:
        return choose(state, order, now)
    except OverLimit:
        # An edit before it made it so. Its value is then `error`, which no proc meets.
        return Choice([], [])
    finally:
        OUT_OF_TIME.reset(patient)
