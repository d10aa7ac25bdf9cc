"""What the master tells `gridherd route explain`."""

from gridherd.model.attempts import Attempt
from gridherd.model.codec import Record
from gridherd.model.jobs import Submission
from gridherd.model.settings import Route

PATH = "/internal/explanations/{id}"


class Draft(Record, frozen=True):
    """A batch that has not been sent."""

    route: Route
    job: Submission
    attempts: tuple[Attempt, ...]


class Explanation(Record, frozen=True):
    # The routes' own record.
    sent: str
    # How many tasks wait in gridherd, and what would be sent for the first of them.
    unsent: int
    draft: Draft | None
