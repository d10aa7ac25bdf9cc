"""Routes to other engines, the site's policy, and the issuers of grid users' tokens."""

from gridherd.model.codec import Record
from gridherd.model.routing import EngineKind
from gridherd.model.settings.base import Setting


class Route(Setting, frozen=True, kw_only=True, tag="route"):
    """Another engine's pool. It appears as a queue of this name."""

    engine: EngineKind
    # The directory of the engine's commands, if they are not to be looked for on PATH.
    bin: str | None = None
    # Exported as `CONDOR_CONFIG` or `SLURM_CONF`.
    config: str | None = None
    min_version: str | None = None
    # Whether it takes the jobs that name no queue.
    default: bool = False
    partition: str | None = None
    account: str | None = None
    # Options of `sbatch`, or lines of a submit description.
    directives: tuple[str, ...] = ()
    # For each complex, what the engine calls it.
    resources: dict[str, str] = {}
    max_in_flight: int = 5000
    # One that the workers see too, if the cluster's own is not.
    directory: str | None = None
    # Only HTCondor can do without.
    shared_filesystem: bool = True


class SitePolicy(Setting, frozen=True, tag="site_policy"):
    """It has the last word on each job. `core/site.py` says which part applies to which."""

    queue: str | None = None
    arch: str | None = None
    opsys: str | None = None
    max_run_time: str | None = None
    max_queue_time: str | None = None
    shared_filesystem: bool = True
    scratch: str | None = None
    wrapper: tuple[str, ...] = ()
    mpi_script: str | None = None
    check_files: bool = False
    allowed_overrides: tuple[str, ...] = ()
    worker_software: str | None = None
    usage_records: str | None = None
    environment: dict[str, str] = {}
    # By login name or pattern. A name beats a pattern, and of those the first counts.
    groups: dict[str, str] = {}


class UserRule(Record, frozen=True):
    """A token must meet each pattern that is given."""

    subject: str | None = None
    group: str | None = None
    # Either of these.
    user: str | None = None
    ban: bool = False


class Issuer(Setting, frozen=True, tag="issuer"):
    """Of grid users' tokens. Its name is that of its virtual organisation."""

    url: str = ""
    audiences: tuple[str, ...] = ()
    any_audience: bool = True
    # A JWKS or PEM file. Without one, the keys come from the issuer.
    keys: str | None = None
    ca_file: str | None = None
    map: tuple[UserRule, ...] = ()
