"""When something may next be asked of an engine."""

from dataclasses import dataclass


@dataclass(slots=True)
class Backoff:
    shortest: float
    longest: float
    due: float = 0
    _pause: float = 0
    _last: float = 0

    def slow_down(self, now: float) -> None:
        self._pause = min(max(self._pause * 1.5, self.shortest), self.longest)
        self._last, self.due = now, now + self._pause

    def hurry(self) -> None:
        """However often it is called, the shortest pause is kept."""
        self._pause = 0
        self.due = min(self.due, self._last + self.shortest)
