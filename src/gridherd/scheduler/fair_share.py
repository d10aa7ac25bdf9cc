"""Who has used how much: slot-seconds that decay, for each user and each project."""

import math
from dataclasses import dataclass

from gridherd.model.changes import PastUsage
from gridherd.model.settings import Project, Settings, User

# A running slot counts as this much usage at once, so that two users who start together take turns.
SECONDS_AHEAD = 60
DEFAULT_SHARES = 100


@dataclass(slots=True)
class _Account:
    amount: float = 0
    at: float = 0
    slots: int = 0
    # Those that wait in other engines. They make users take turns, and leave no usage behind.
    promised: int = 0


class FairShare:
    def __init__(self, past: dict[str, PastUsage]) -> None:
        self._accounts = {name: _Account(used.amount, used.at) for name, used in past.items()}
        self._decay_rate = 0.0
        self._shares: dict[str, int] = {}

    def configure(self, settings: Settings) -> None:
        hours = settings.scheduler.halftime
        self._decay_rate = math.log(2) / (hours * 3600) if hours else 0
        self._shares = {f"user {user.name}": user.fshare for user in settings.all(User).values()}
        self._shares |= {
            f"project {project.name}": project.fshare for project in settings.all(Project).values()
        }

    def run(self, user: str, project: str | None, slots: int, now: float) -> dict[str, PastUsage]:
        """Note that so many more slots, or fewer, are in use. Return the usage to be stored."""
        changed = {}
        for name in _names(user, project):
            account = self._accounts.setdefault(name, _Account())
            account.amount, account.at = self._amount(account, now), max(account.at, now)
            account.slots += slots
            changed[name] = PastUsage(account.amount, account.at)
        return changed

    def promise(self, user: str, project: str | None, slots: int) -> None:
        for name in _names(user, project):
            self._accounts.setdefault(name, _Account()).promised += slots

    def rank(self, user: str, project: str | None, now: float) -> tuple[float, ...]:
        """Lower goes first. A project competes as one, and then its users among themselves."""
        usage = [
            (self._amount(account, now) + (account.slots + account.promised) * SECONDS_AHEAD)
            / (self._shares.get(name) or DEFAULT_SHARES)
            if (account := self._accounts.get(name))
            else 0
            for name in _names(user, project)
        ]
        return usage[0], usage[-1]

    def _amount(self, account: _Account, now: float) -> float:
        elapsed, rate = max(now - account.at, 0), self._decay_rate
        if not rate:
            return account.amount + account.slots * elapsed
        faded = -math.expm1(-rate * elapsed)
        return account.amount * (1 - faded) + account.slots * faded / rate


def _names(user: str, project: str | None) -> list[str]:
    return [f"project {project}", f"user {user}"] if project else [f"user {user}"]
