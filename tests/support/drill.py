"""A system cluster on machines of its own, under a steady load of jobs that record each of their runs."""

import time
from collections import Counter
from contextlib import ExitStack, closing

from gridherd.wire.contact import read_contact
from gridherd.wire.locks import holder_of
from support.live import wait_until
from support.network import Network
from support.postgres import Postgres
from support.system import USERS, Site

PORT, API_PORT = 6444, 8443
# Each process of a run holds the task's lock, so the kernel itself tells of an overlap.
RECORDING = """#$ -cwd -r y -j y -o /dev/null -S /bin/sh
exec 9>> runs/$JOB_ID.lock
flock -n 9 || echo $JOB_ID >> overlaps
echo $JOB_ID $JOB_NAME $(hostname) $(id -un) >> starts
eval "$1"
echo $JOB_ID >> ends
"""
SUBMITTING = """
until [ -e stop ]; do
    name=n$((++count))
    if id=$(qsub -terse -N $name recording 'sleep 0.3'); then echo $id $name >> acknowledged; fi
    sleep 0.4
done 2>> refusals
"""


class Drill:
    """The first machine has the master. With PostgreSQL, the second has a standby."""

    def __init__(self, slots, *, postgres=True, disk=None):
        """`slots` has each machine's, by name. `disk` is the size of the first one's home."""
        with ExitStack() as stack:
            self.site = stack.enter_context(Site())
            self.postgres = stack.enter_context(closing(Postgres())) if postgres else None
            self.network = stack.enter_context(closing(Network(slots, self.site.enter)))
            self.machines, self._loads = self.site.machines, []
            self._set_up(slots, disk)
            self.close = stack.pop_all().close

    def _set_up(self, slots, disk):
        first, *others = slots
        spool = f"--spool '{self.postgres.new_database()}'" if self.postgres else ""
        self.masters = [first, others[0]] if spool else [first]
        places = self.network.machines
        if disk:
            home = self.site.root / first
            places[first].sh(f"mkdir {home}; mount -t tmpfs -o size={disk},mode=755 disk {home}")
        self.site.init(f"--slots {slots[first]} {spool}", first, places[first].enter, f"0.0.0.0:{PORT}")
        self._open_api(first)
        for name in others:
            standby, invitation = (
                (f"{spool} --bind 0.0.0.0:{PORT}", "--admin") if name in self.masters else ("", "")
            )
            self.site.join(name, f"--slots {slots[name]} {standby}", places[name].enter, invitation)
            self._open_api(name)
        for user in USERS:
            self.site.head.sh("mkdir runs; cat > recording", user, RECORDING)

    def _open_api(self, name):
        if self.postgres and name in self.masters:
            self.machines[name].sh(f"gridherd down; gridherd up --listen 0.0.0.0:{API_PORT}")

    def afar(self, user):
        """The variables of a client that is no host of the cluster."""
        return {
            "GRIDHERD_URL": ",".join(f"https://{self.network.addresses[n]}:{API_PORT}" for n in self.masters),
            "GRIDHERD_TOKEN": self.site.head.sh("gridherd token create", user).strip(),
            "GRIDHERD_CA_FILE": self.site.head.home.trusted,
        }

    @property
    def master(self):
        """The machine whose master serves."""
        return self.machines[self._status()["master"]["host"]]

    def _status(self):
        """`gridherd status` does not sit out a takeover."""
        wait_until(lambda: self.site.head.run("qconf -sql").returncode == 0)
        return self.site.head.json("status")

    def master_pid(self, machine):
        return holder_of(machine.home.master_lock).pid

    def execd_pid(self, machine):
        return holder_of(machine.home.execd_lock(machine.name)).pid

    def epochs(self):
        """The highest that each host's execd has seen."""
        return {read_contact(machine.home, name).epoch for name, machine in self.machines.items()}

    def is_whole(self):
        """Whether each host takes work, and each other master stands by."""
        status = self._status()
        are_open = not any(host["why_closed"] for host in status["hosts"] if host["slots"])
        return are_open and len(status["standbys"]) == len(self.masters) - 1

    def logs(self):
        lines = (
            f"{line} [{name}]" for name, each in self.machines.items() for line in each.logs().splitlines()
        )
        return "\n".join(sorted(lines)[-40:])

    def lines(self, user, name):
        path = self.site.directory_of(user) / name
        return path.read_text().splitlines() if path.exists() else []

    def start_load(self, **places):
        """`places` has the machine on which each user submits."""
        for user, name in places.items():
            self.machines[name].sh("rm -f stop go acknowledged starts ends overlaps refusals", user)
            self._loads.append((user, self.machines[name].spawn(SUBMITTING, user)))
        self.await_progress()

    def await_progress(self):
        """Until each user has had a job acknowledged from now on, and it has ended."""
        for user, count in [(user, len(self.lines(user, "acknowledged"))) for user, _ in self._loads]:
            # One may be on its way already.
            job = wait_until(lambda: self.lines(user, "acknowledged")[count + 1 :])[0].split()[0]  # noqa: B023
            wait_until(lambda: job in self.lines(user, "ends"))  # noqa: B023

    def stop_load(self):
        loads, self._loads = self._loads, []
        for user, _ in loads:
            for name in "stop", "go":
                (self.site.directory_of(user) / name).touch()
        for _, load in loads:
            load.communicate(timeout=60)
        deadline = time.monotonic() + 60
        while left := self.site.head.sh("qstat -u '*'"):
            assert time.monotonic() < deadline, left
            time.sleep(0.2)

    def audit(self):
        """End the load, and check what always holds. Return the hosts of each job that ran more than once."""
        self.await_progress()
        self.stop_load()
        hosts, accounted = {}, self._successes()
        for user in USERS:
            starts = [line.split() for line in self.lines(user, "starts")]
            acknowledged = {tuple(line.split()) for line in self.lines(user, "acknowledged")}
            assert not self.lines(user, "overlaps")
            assert {who for *_, who in starts} == {user}
            # So none is lost, none was taken twice, and none that was refused has run.
            assert {(job, name) for job, name, *_ in starts if name.startswith("n")} == acknowledged
            assert set(self.lines(user, "ends")) == {job for job, *_ in starts}
            assert {accounted[job] for job, *_ in starts} == {1}
            for job, _, host, _ in starts:
                hosts.setdefault(job, []).append(host)
        return {job: ran_on for job, ran_on in hosts.items() if len(ran_on) > 1}

    def _successes(self):
        records = self.site.head.sh("qacct -j").partition("Total System Usage")[0].split("=" * 62 + "\n")[1:]
        fields = [
            dict(line.split()[:2] for line in each.splitlines() if len(line.split()) > 1) for each in records
        ]
        return Counter(each["jobnumber"] for each in fields if each["failed"] == each["exit_status"] == "0")
