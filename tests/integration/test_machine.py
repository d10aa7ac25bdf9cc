"""Real disks, users and host names, each in namespaces that end with the test."""

import os
import socket

import pytest
from support.live import UNTIL_GO

from gridherd.wire.home import ShortPath

pytestmark = pytest.mark.usefixtures("as_root")

OTHER_MACHINE = """
    echo 00000000-0000-0000-0000-000000000000 > boot
    mount --bind boot /proc/sys/kernel/random/boot_id
    hostname login2
"""


def in_namespaces(live, script):
    """The sandbox is there to end whatever the script leaves running."""
    live.write("inside.sh", f"set -e; export GRIDHERD_HOME='{live.home.path}'; unset SGE_ROOT\n{script}")
    return live.run("unshare -mu gridherd sandbox -- bash inside.sh")


def test_a_full_disk_refuses_submissions_and_harms_nothing(unstarted):
    done = in_namespaces(
        unstarted,
        f"""
        mkdir $GRIDHERD_HOME; mount -t tmpfs -o size=16m,mode=700 none $GRIDHERD_HOME; gridherd up
        echo '{UNTIL_GO}; exit 7' | qsub -cwd
        echo 'echo $SGE_TASK_ID >> ran' | qsub -cwd -hold_jid 1 -t 1-300 -j y -o /dev/null
        cat /dev/zero > $GRIDHERD_HOME/filler || true
        qsub -b y true && exit 1
        qstat
        kill -9 $(gridherd status --json | sed -n 's/.*"pid": \\([0-9]*\\).*/\\1/p'); gridherd up
        touch go; gridherd wait 1 2 || true
        rm $GRIDHERD_HOME/filler; qsub -sync y -b y true
        """,
    )
    assert done.returncode == 0, done
    assert "is full" in done.stderr
    assert "exited with code 7" in done.stdout and "Job 3 exited with exit code 0" in done.stdout
    assert sorted(map(int, unstarted.read("ran").split())) == list(range(1, 301))


def test_usage_records_wait_out_a_full_and_then_a_read_only_disk(unstarted):
    done = in_namespaces(
        unstarted,
        """
        mkdir records; mount -t tmpfs -o size=1m none records; gridherd up
        printf '[site]\\nusage_records = "%s"' "$PWD/records" > site.toml; gridherd config apply site.toml
        doctor_says() { until gridherd doctor | grep "$1"; do :; done; }
        cat /dev/zero > records/filler || true; truncate -s -8k records/filler
        qsub -sync y -cwd -t 1-20 -b y true; doctor_says 'backlog.*No space left'
        mount -o remount,ro records; doctor_says 'backlog.*Read-only'
        mount -o remount,rw,size=2m records; doctor_says 'backlog *none'
        cat records/*.xml > all
        """,
    )
    assert done.returncode == 0, done
    assert unstarted.read("all").count("</JobUsageRecord>") == 20


def test_the_hosts_name_need_not_resolve_and_may_change(unstarted):
    done = in_namespaces(
        unstarted,
        f"""
        hostname first.invalid; gridherd up
        echo '{UNTIL_GO}; echo $HOSTNAME' | qsub -cwd -o out
        gridherd down; hostname second.invalid; gridherd up; touch go; gridherd wait 1
        """,
    )
    assert done.returncode == 0, done
    assert unstarted.read("out") == "first\n"


def test_a_shared_home_names_the_machine_that_has_its_master(live):
    done = in_namespaces(live, f"{OTHER_MACHINE}\ngridherd up || gridherd down")
    assert done.returncode == 1
    assert done.stderr.count(f"runs on host {live.client.status()['master']['host']}") == 2


def test_no_cluster_starts_unasked_where_slurm_is_set_up(unstarted):
    script = """
        mkdir -p upper/slurm scratch; echo ClusterName=real > upper/slurm/slurm.conf
        mount -t overlay -o lowerdir=upper:/etc none /etc; qsub -b y true
    """
    assert "Slurm is configured (/etc/slurm/slurm.conf)" in in_namespaces(unstarted, script).stderr


def test_another_user_is_refused_even_if_they_reach_the_socket(live):
    os.chmod(live.home.path, 0o755)
    os.chmod(live.home.socket, 0o777)
    with socket.socket(socket.AF_UNIX) as connection, ShortPath(live.home.socket) as address:
        os.seteuid(65534)
        try:
            connection.connect(address)
        finally:
            os.seteuid(0)
        connection.sendall(b"GET /v1/jobs HTTP/1.0\r\n\r\n")
        assert b" 403 " in connection.recv(4096)
