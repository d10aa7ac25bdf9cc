"""What is stored as a setting, though it comes about as the cluster runs."""

from gridherd.model.attempts import Amount, Share
from gridherd.model.settings.base import Setting
from gridherd.model.spec import Identity, Request


class RunState(Setting, frozen=True):
    """It comes about as the cluster runs, and is no part of its configuration."""


class InstanceState(RunState, frozen=True):
    """Its name is that of a queue instance that takes no new jobs."""


class Disabled(InstanceState, frozen=True, tag="disabled"):
    pass


class Suspended(InstanceState, frozen=True, tag="suspended"):
    """Its running jobs are stopped too."""


class Faulty(InstanceState, frozen=True, tag="faulty"):
    reason: str = ""


class AdvanceReservation(RunState, frozen=True, kw_only=True, tag="advance_reservation"):
    """Its name is its number. It is kept until the last of its jobs has gone."""

    label: str
    owner: Identity
    submitted_at: float
    start: float
    end: float
    request: Request
    request_key: str = ""
    shares: tuple[Share, ...] = ()
    amounts: tuple[Amount, ...] = ()
    pe: str | None = None
    account: str | None = None
    # Who may submit into it, and who may not: users and `@LIST`. If none is allowed, all are.
    allowed: tuple[str, ...] = ()
    barred: tuple[str, ...] = ()
    # It has whole hosts, whatever was running there when it was granted.
    maintenance: bool = False
    # It was deleted, or its time is over.
    closing: bool = False


class LastReservation(RunState, frozen=True, tag="last_reservation"):
    number: int = 0
