"""Where a cluster keeps its files."""

import os

URL_VARIABLE, TOKEN_VARIABLE, CA_VARIABLE = "GRIDHERD_URL", "GRIDHERD_TOKEN", "GRIDHERD_CA_FILE"
SYSTEM_HOME = "/var/lib/gridherd"
BEARER_VARIABLE = "BEARER_TOKEN"
# In a routed job: the machine on which the cluster's socket works.
MASTER_VARIABLE = "GRIDHERD_MASTER_HOST"
# A route sets this when it means the real HTCondor's command. Ours then only exit, with this status.
NAMESAKE_VARIABLE, NAMESAKE_STATUS = "GRIDHERD_WANTS_ENGINE", 119


class Home:
    """The paths in a cluster's directory. They are strings, as `pathlib` is slow to import."""

    def __init__(self, path: str, *, is_system: bool | None = None) -> None:
        self.path = path
        # It marks the home of a system cluster, which is root's. See `wire.system`.
        self.system = f"{path}/system.json"
        self.is_system = os.path.exists(self.system) if is_system is None else is_system
        # What the master writes. In a system cluster its account owns this directory, and no other.
        self.private = private = f"{path}/master" if self.is_system else path
        self.host_key, self.host_certificate = f"{path}/host.key", f"{path}/host.crt"
        self.trusted = f"{path}/ca.crt"
        self.units = f"{path}/systemd"
        self.plan = f"{path}/plan.json"
        self.listening = f"{path}/listen.json"
        self.tls = f"{private}/tls"
        self.authority = f"{private}/tls/ca.crt"
        self.spool = f"{private}/spool.db"
        self.spool_location = f"{private}/spool.json"
        self.socket = f"{private}/master.sock"
        # On each machine of a system cluster: the execd's way to whichever master is in charge.
        self.vouching_socket = f"{path}/execd.sock"
        self.master_lock = f"{path}/master.lock"
        self.master_log = f"{path}/master.log"
        self.start_lock = f"{path}/start.lock"
        self.hosts = f"{path}/hosts"
        # While it exists, no execd is started here.
        self.routes_only = f"{path}/routes-only"
        self.routes = f"{private}/routes"
        self.journals = f"{private}/journals"
        self.proc_files = f"{private}/procs"
        self.grid = f"{private}/grid"
        self.sent_records = f"{private}/sent"
        # In a system cluster: a private directory for each user, in which only their deputies and jobs write.
        self.users = f"{path}/users"
        self.sge_root = f"{path}/sge"
        self.schedule = (
            f"{private}/schedule" if self.is_system else f"{self.sge_root}/default/common/schedule"
        )
        self.cell_defaults = f"{self.sge_root}/default/common/sge_request"

    def host(self, name: str) -> str:
        return f"{self.hosts}/{name}"

    def route(self, name: str) -> str:
        return f"{self.routes}/{name}"

    def route_lock(self, name: str) -> str:
        return f"{self.route(name)}/route.lock"

    def route_log(self, name: str) -> str:
        return f"{self.route(name)}/route.log"

    def route_environment(self, name: str) -> str:
        return f"{self.route(name)}/environment.json"

    def route_contact(self, name: str) -> str:
        return f"{self.route(name)}/contact"

    def sent(self, job: int) -> str:
        """What routes have sent to their engines for a job, as text for people."""
        return f"{self.sent_records}/{job // 1000}/{job}"

    def execd_lock(self, name: str) -> str:
        return f"{self.host(name)}/execd.lock"

    def contact(self, name: str) -> str:
        return f"{self.host(name)}/contact.json"

    def execd_log(self, name: str) -> str:
        return f"{self.host(name)}/execd.log"


def find_home() -> Home:
    if chosen := os.environ.get("GRIDHERD_HOME"):
        return Home(os.path.abspath(chosen))
    if (system := Home(SYSTEM_HOME)).is_system:
        return system
    state = os.environ.get("XDG_STATE_HOME", "")
    # The XDG specification says to ignore a relative path.
    if not os.path.isabs(state):
        state = os.path.expanduser("~/.local/state")
    return Home(os.path.join(state, "gridherd"))


class ShortPath:
    """Gives a socket's path a short alias, for the length of a `with` block.

    Linux limits a socket address to 107 bytes. A path through an open directory always fits.
    """

    def __init__(self, path: str) -> None:
        self._directory, self._name = os.path.split(path)

    def __enter__(self) -> str:
        self._descriptor = os.open(self._directory, os.O_PATH | os.O_DIRECTORY)
        return f"/proc/self/fd/{self._descriptor}/{self._name}"

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)
