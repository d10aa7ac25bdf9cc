"""Where a cluster keeps its files."""

import os

URL_VARIABLE, TOKEN_VARIABLE, CA_VARIABLE = "GRIDHERD_URL", "GRIDHERD_TOKEN", "GRIDHERD_CA_FILE"
BEARER_VARIABLE = "BEARER_TOKEN"
# In a routed job: the machine on which the cluster's socket works.
MASTER_VARIABLE = "GRIDHERD_MASTER_HOST"
# A route sets this when it means the real HTCondor's command. Ours then only exit, with this status.
NAMESAKE_VARIABLE, NAMESAKE_STATUS = "GRIDHERD_WANTS_ENGINE", 119


class Home:
    """The paths in a cluster's directory. They are strings, as `pathlib` is slow to import."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.plan = f"{path}/plan.json"
        self.listening = f"{path}/listen.json"
        self.tls = f"{path}/tls"
        self.authority = f"{path}/tls/ca.crt"
        self.spool = f"{path}/spool.db"
        self.spool_location = f"{path}/spool.json"
        self.standby = f"{path}/standby"
        self.socket = f"{path}/master.sock"
        # On each machine of a system cluster: the execd's way to whichever master is in charge.
        self.vouching_socket = f"{path}/execd.sock"
        self.master_lock = f"{path}/master.lock"
        self.master_log = f"{path}/master.log"
        self.start_lock = f"{path}/start.lock"
        self.hosts = f"{path}/hosts"
        # While it exists, no execd is started here.
        self.routes_only = f"{path}/routes-only"
        self.routes = f"{path}/routes"
        self.journals = f"{path}/journals"
        self.proc_files = f"{path}/procs"
        self.grid = f"{path}/grid"
        self.sge_root = f"{path}/sge"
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
        return f"{self.path}/sent/{job // 1000}/{job}"

    def execd_lock(self, name: str) -> str:
        return f"{self.host(name)}/execd.lock"

    def execd_log(self, name: str) -> str:
        return f"{self.host(name)}/execd.log"


def find_home() -> Home:
    if chosen := os.environ.get("GRIDHERD_HOME"):
        return Home(os.path.abspath(chosen))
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
