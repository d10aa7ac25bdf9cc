"""A master on a second machine, and the units that systemd would run."""

from contextlib import closing

from support.live import wait_until
from support.postgres import Postgres

from gridherd.wire.contact import read_contact
from gridherd.wire.system import read_system

# It starts and stops what a unit names, as its user, and notes each call.
SYSTEMCTL = r"""#!/bin/bash
echo "$*" >> ~/calls
setting() { sed -n "s/^$1=//p" "/etc/systemd/system/$unit"; }
if [ "$1" = start ]; then
    unit=$2; user=$(setting User)
    setsid -f setpriv --reuid "${user:-root}" --regid "${user:-root}" --init-groups $(setting ExecStart) \
        2>> "$(setting StandardError | cut -d: -f2)" | grep -q ready
fi
"""


def test_hosts_learn_of_a_standby_that_joins_after_them(site):
    with closing(Postgres("fsync=off")) as server:
        spool = f"--spool '{server.new_database()}' --bind 127.0.0.1:0"
        head = site.init(f"--slots 0 {spool}")
        node = site.join("node1", "--slots 1")
        refused = site.machine("spare").run(f"gridherd init --name spare {spool}")
        assert "To add a standby" in refused.stderr
        wrong = f"--name spare --spool '{server.new_database()}' --bind 127.0.0.1:0"
        refused = site.machine("spare").run(f"{head.sh('gridherd invite --admin').strip()} {wrong}")
        assert "does not use that database" in refused.stderr
        spare = site.join("spare", f"--slots 1 --account bob {spool}", invitation="--admin")
        node.sh("qsub -q all.q@spare -b y true", "bob")
        wait_until(lambda: "the account of this host's master" in head.sh("qstat -j 1"))
        wait_until(lambda: read_system(spare.home).listen in read_contact(node.home, "node1").masters)
        epoch = read_contact(node.home, "node1").epoch
        head.sh("gridherd down")
        wait_until(lambda: read_contact(node.home, "node1").epoch > epoch)
        assert "exited with exit code 0" in node.sh("qsub -sync y -cwd -b y true", "alice")
        spare.sh("gridherd down")


def test_where_systemd_runs_it_starts_the_daemons_of_the_default_home(site):
    tools = site.directory_of("root")
    (tools / "systemctl").write_text(SYSTEMCTL)
    (tools / "systemctl").chmod(0o755)
    machine = site.machine("unused")
    # These mounts are seen only in the site's namespace.
    machine.sh(
        "for d in /var/lib /run; do mount -t tmpfs -o mode=755 none $d; done; mkdir -p /run/systemd/system"
    )
    start = f"unset GRIDHERD_HOME; PATH={tools}:$PATH;"
    machine.sh(f"{start} gridherd init --name solo --bind 127.0.0.1:0")
    assert "/var/lib/gridherd" in machine.sh(f"{start} gridherd status", "alice")
    assert machine.sh(f"{start} gridherd down") == "Stopped execd solo, master\n"
    calls = [call.split(".")[0] for call in (tools / "calls").read_text().splitlines()]
    for daemon in "master", "execd":
        assert {f"{verb} gridherd-{daemon}" for verb in ("enable", "start", "stop")} <= set(calls)
