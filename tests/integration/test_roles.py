"""What other users of the machine may do on a personal cluster, by the kernel's word on who they are."""

import grp
import os
import pwd
import tempfile
from pathlib import Path

import pytest
from support.live import BIN, LiveCluster, is_alive

UID = 65534
# Gives a process its own files in /proc again after `setuid`, as `exec` would.
PR_SET_DUMPABLE = 4
GUEST, GROUP = pwd.getpwuid(UID).pw_name, grp.getgrgid(UID).gr_name
# The command is loaded first, as Python and the checkout may be where only root can read.
AS_GUEST = f"""#!{BIN}/python
import ctypes, os, sys
from gridherd.cli import thin

if sys.argv[1] == "gridherd":
    from gridherd.cli import main as full, menu
    from gridherd.dialects.toml import syntax

    menu.load(sys.argv[2])

os.setgroups([])
os.setgid({UID})
os.setuid({UID})
ctypes.CDLL(None).prctl({PR_SET_DUMPABLE}, 1, 0, 0, 0)
del sys.argv[0]
full.main() if sys.argv[0] == "gridherd" else thin.main(sys.argv[0])
"""

CHANGES_TO_SETTINGS = [
    "qconf -mattr queue slots 9 all.q",
    f"qconf -au {GUEST} arusers",
    f"qconf -am {GUEST}",
    "qconf -ao ann",
    "qconf -dp mpi",
    "qconf -cq all.q@node1",
]
FOR_MANAGERS = [
    "gridherd config apply - <<< pe.mpi.slots=1",
    *CHANGES_TO_SETTINGS,
    "qalter -N renamed 2",
    "qhold -h s 2",
    "qrsub -d 60",
]
FOR_OPERATORS = [
    "qstat -u '*'",
    "qconf -sq all.q",
    "qmod -d all.q",
    "qmod -sj 1",
    "qrls 2",
    "qalter -p -5 2",
    "qdel 1 2",
    "qdel -u '*'",
]
FOR_THE_OWNER = ["qsub -b y true", "qresub 2", "qrsh true"]


@pytest.fixture
def site(as_root):
    """Job 1 runs and job 2 is held. Not in pytest's directory, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o711)
        live = LiveCluster(Path(root))
        try:
            live.start()
            live.sh("chmod 711 $GRIDHERD_HOME; cat > guest; chmod +x guest", AS_GUEST)
            live.submit("echo $$ > pid; exec sleep 600")
            live.submit("true", "-h")
            live.wait_for_line("pid")
            live.wait_for_state(1, "running")
            yield live
        finally:
            live.close()


def assert_refused(site, commands, reason):
    def everything():
        return site.sh("gridherd config show; qstat -r -pri; qstat -s hs; qselect -qs d; qrstat -u '*'")

    before = everything()
    for command in commands:
        done = site.run(f"./guest {command}")
        assert done.returncode and reason in done.stdout + done.stderr, done
    assert everything() == before


def test_an_ordinary_user_can_see_and_change_nothing(site):
    assert_refused(site, FOR_OPERATORS + FOR_MANAGERS + FOR_THE_OWNER, "another user's personal cluster")


def test_an_operator_steers_jobs_and_queues(site):
    site.sh(f"qconf -ao {GUEST}")
    assert site.sh("./guest qstat -u '*'") == site.sh("qstat")
    assert site.sh("./guest gridherd config show") == site.sh("gridherd config show")
    assert site.sh("./guest qconf -so") == f"{GUEST}\n"
    site.sh("./guest qmod -d all.q && ./guest qmod -sj 1 && ./guest qrls 2 && ./guest qalter -p -5 2")
    assert site.sh("qselect -qs d") == "all.q@node1\n"
    assert site.states() == [(1, "s", ""), (2, "qw", "")]
    assert ["priority:", "-5"] in map(str.split, site.sh("qstat -j 2").splitlines())
    assert f"{GUEST} has deleted job 2" in site.sh("./guest qdel 1 2")
    assert site.wait_for_end(1)["state"] == "deleted" and not is_alive(int(site.read("pid")))


def test_an_operator_has_no_managers_rights(site):
    site.sh(f"qconf -ao {GUEST}")
    assert_refused(site, FOR_MANAGERS, f'denied: "{GUEST}" must be manager')
    assert_refused(site, FOR_THE_OWNER, "only the owner")


def test_an_operator_in_arusers_makes_reservations(site):
    site.sh(f"qconf -ao {GUEST}; qconf -au @{GROUP} arusers")
    site.sh("./guest qrsub -N course -d 600")
    assert "course" in site.sh("qrstat -u '*'")
    site.sh("./guest qrdel 1")
    assert "course" not in site.sh("qrstat -u '*'")


def test_a_manager_changes_settings_and_jobs_but_submits_none(site):
    site.sh(f"qconf -am {GUEST}")
    site.sh("./guest qconf -mattr queue slots 9 all.q && ./guest qconf -ao ann")
    assert ["slots", "9"] in map(str.split, site.sh("qconf -sq all.q").splitlines())
    assert site.sh("qconf -so") == "ann\n"
    site.sh("./guest qalter -N renamed 2 && ./guest qhold -h s 2")
    assert "renamed" in site.sh("qstat -s hs")
    assert_refused(site, FOR_THE_OWNER, "only the owner")


@pytest.mark.parametrize(("grant", "revoke"), [("-ao", "-do"), ("-am", "-dm")])
def test_rights_end_with_the_role(site, grant, revoke):
    site.sh(f"qconf {grant} {GUEST} && ./guest qdel 2 && qconf {revoke} {GUEST}")
    assert_refused(site, ["qdel 1"], "another user's personal cluster")
