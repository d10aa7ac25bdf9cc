"""The attempts that a host has taken on.

An attempt enters when it is launched, or is found after a restart. It leaves only when the master
has acknowledged its end. The master launches whatever a host's `Hello` does not list, so this is
what makes each attempt run once.
"""

from dataclasses import dataclass, field

from gridherd.model.attempts import AttemptId
from gridherd.model.hosts import Acknowledge, Ended, Instruction, Kill, Launch, Report, Steer


@dataclass(slots=True)
class Ledger:
    # The latest report on each attempt, if there has been one.
    entries: dict[AttemptId, Report | None] = field(default_factory=dict)

    def on_instruction(self, instruction: Instruction) -> bool:
        """Return whether to carry it out. A repeated or outdated instruction is dropped."""
        match instruction:
            case Launch(attempt) if attempt.id not in self.entries:
                self.entries[attempt.id] = None
                return True
            case Kill(id) | Steer(id) if id in self.entries:
                return not isinstance(self.entries[id], Ended)
            case Acknowledge(id) if isinstance(self.entries.get(id), Ended):
                del self.entries[id]
                return True
        return False

    def on_found(self, id: AttemptId) -> None:
        self.entries.setdefault(id, None)

    def on_report(self, report: Report) -> bool:
        """Return whether it is news for the master. An attempt's first result is its only one."""
        if report.attempt not in self.entries or isinstance(self.entries[report.attempt], Ended):
            return False
        self.entries[report.attempt] = report
        return True

    @property
    def reports(self) -> tuple[Report, ...]:
        return tuple(report for report in self.entries.values() if report)
