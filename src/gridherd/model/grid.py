"""What a job has that came from outside the site: as RSL, or with a grid token."""

from gridherd.model.codec import Record

# HTCondor's jobs have no JOB_ID, by which their own commands could say whose they are.
GRID_JOB_VARIABLE = "GRIDHERD_GRID_JOB"
# The reason of the hold that an RSL job is submitted with. It is the system's, so no user can release it.
STAGING = "The gateway is staging its files in"


class GridIdentity(Record, frozen=True):
    """The claims of a verified token."""

    issuer: str
    subject: str
    groups: tuple[str, ...] = ()
    # The virtual organisation.
    vo: str | None = None


class Gram(Record, frozen=True):
    """The parts of an RSL request that the gateway sees to, before and after the job runs."""

    # As it was sent.
    rsl: str
    # The job's own directory, for its event log and what is staged.
    directory: str
    scratch: str | None = None
    # Each is a source and a destination.
    stage_in: tuple[tuple[str, str], ...] = ()
    stage_out: tuple[tuple[str, str], ...] = ()
    clean_up: tuple[str, ...] = ()
    # The clauses of its `PeriodicRemove` on memory and CPU time, which only a pool knows while it runs there.
    overuse: str = ""


class Grid(Record, frozen=True):
    """Only the master sets this, and no edit changes it."""

    identity: GridIdentity | None = None
    gram: Gram | None = None


class Ruling(Record, frozen=True):
    """What one of the site's settings did to a job."""

    setting: str
    effect: str
