"""A system cluster's route to a real Slurm, with two users."""

import json
import shlex
import sys
from pathlib import Path

import psutil
import pytest
from support import issuer
from support.live import wait_until
from support.system import USERS, Site

RECORD = "echo $JOB_ID.$SGE_TASK_ID $(id -u) $SLURM_JOB_UID >> runs"
UNTIL_GO = "until [ -e go ]; do sleep 0.2; done"


@pytest.fixture(scope="module")
def site(as_root, pools):
    slurm = pools("slurm")
    with Site() as site:
        before = {table: (slurm.directory / table).read_text() for table in ("passwd", "group")}
        for table, text in before.items():
            (slurm.directory / table).write_text((site.root / "etc" / table).read_text() + text)
        (site.root / "etc/hosts").write_text(slurm.as_admin("cat /etc/hosts"))
        site.slurm = slurm
        head = site.init(
            "--slots 0", prefix=[word for word in slurm.admin_prefix if word not in ("--mount", "--pid")]
        )
        route = f'[route.hpc]\nengine = "slurm"\ndefault = true\nconfig = "{slurm.env["SLURM_CONF"]}"\n'
        head.sh("gridherd config apply /dev/stdin", stdin=route)
        try:
            yield site
        finally:
            print(head.logs()[-6000:])
            for table, text in before.items():
                (slurm.directory / table).write_text(text)


def runs(site, user):
    path = site.directory_of(user) / "runs"
    return sorted(path.read_text().splitlines()) if path.exists() else []


def route_processes(site):
    return [
        process
        for process in psutil.process_iter(["cmdline", "environ"])
        if "gridherd.routes.deputy" in " ".join(process.info["cmdline"] or ())
        and (process.info["environ"] or {}).get("GRIDHERD_HOME") == site.head.path
    ]


def test_each_users_jobs_run_once_as_that_user_through_kills_and_a_restart(site):
    head, jobs = site.head, {}
    for user in USERS:
        jobs[user] = head.sh("qsub -terse -cwd -t 1-3", user, f"{RECORD}; {UNTIL_GO}").split(".")[0]
    wait_until(lambda: len(runs(site, "alice") + runs(site, "bob")) == 4)
    assert set(site.slurm.as_admin("squeue --noheader --format=%U").split()) == set(map(str, USERS.values()))
    processes = route_processes(site)
    # One for each user, and the master's own.
    assert len(processes) == 3
    assert {process.uids().real for process in processes} > set(USERS.values())

    for process in processes:
        process.kill()
    head.sh("gridherd down && gridherd up")
    for user in USERS:
        head.sh("touch go", user)
    wait_until(lambda: not head.sh("qstat -u '*'"))
    for user, uid in USERS.items():
        assert runs(site, user) == [f"{jobs[user]}.{task} {uid} {uid}" for task in (1, 2, 3)]
        assert head.sh(f"qacct -j {jobs[user]} | grep -c '^exit_status *0'", user) == "3\n"
        assert "sbatch" in head.sh(f"gridherd route explain {jobs[user]}", user)
        assert Path(head.home.users, str(uid), "routes/hpc/route.db").stat().st_uid == uid


def test_a_grid_job_runs_as_the_mapped_user_and_is_accounted_for(site):
    head, records = site.head, site.root / "records"
    serving = head.spawn(shlex.join([sys.executable, "-P", issuer.__file__, json.dumps({"sub": "pilot"})]))
    url, token = serving.stdout.readline().split()
    account = json.loads(Path(head.home.system).read_text())["account"]
    head.sh(f"install -d -o {account} {records}; gridherd down && gridherd up --listen 127.0.0.1:8443")
    settings = f"""
        [site]
        usage_records = "{records}"
        check_files = true
        [issuer.vo]
        url = "{url}"
        audiences = ["{issuer.AUDIENCE}"]
        map = [{{ subject = "pilot", user = "bob" }}]
    """
    head.sh("gridherd config apply /dev/stdin", stdin=settings)
    head.sh("umask 077; echo staged > data", "bob")
    home, status = site.directory_of("bob"), head.json("status")
    rsl = f"""&(executable = /bin/sh)(arguments = -c "id -u; echo $SLURM_JOB_UID; tr a-z A-Z < in > result")
        (scratch_dir = {home})(directory = $(SCRATCH_DIRECTORY))
        (file_stage_in = (file://{home}/data $(SCRATCH_DIRECTORY)/in))
        (file_stage_out = ($(SCRATCH_DIRECTORY)/result file://{home}/delivered))"""
    afar = {"GRIDHERD_URL": status["url"], "GRIDHERD_CA_FILE": status["ca_file"], "BEARER_TOKEN": token}

    assert head.sh("timeout 40 gridherd grid run", stdin=rsl, **afar).split() == [str(USERS["bob"])] * 2
    delivered = home / "delivered"
    assert (delivered.read_text(), delivered.stat().st_uid) == ("STAGED\n", USERS["bob"])
    wait_until(lambda: any("pilot" in record.read_text() for record in records.glob("*.xml")))
    serving.kill()
    serving.communicate()
