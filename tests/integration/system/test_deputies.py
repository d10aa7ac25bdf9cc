"""Users' files, on a master that is not root. Only the host `login` sees the directory `desk`."""

import signal
import stat
from pathlib import Path

import psutil
import pytest
from support.live import wait_until
from support.system import USERS, Site, free_port

JOB = """executable = /bin/sh
arguments = "-c 'tr a-z A-Z < input > result; id -un'"
transfer_executable = false
should_transfer_files = YES
transfer_input_files = input
output = out
log = log
{}
queue
"""


@pytest.fixture(scope="module")
def site():
    with Site() as site:
        site.init("--slots 4")
        site.desk, real = site.root / "desk", site.root / "closed/desk"
        site.desk.mkdir()
        real.mkdir(parents=True)
        real.chmod(0o1777)
        real.parent.chmod(0o700)
        site.real_desk = real
        mounted = ["unshare", "--mount", "sh", "-ec", f'mount --bind {real} {site.desk}; exec "$@"', "sh"]
        site.login = site.join("login", "--slots 0", mounted)
        yield site


class Desk:
    """A private directory of one user's on the login host, with a job's files."""

    def __init__(self, site, user, name, more=""):
        self.site, self.user, self.path, self.real = site, user, site.desk / name, site.real_desk / name
        script = f"mkdir -m 700 {self.path}; cd {self.path}; cat > job.sub; echo {name} > input"
        site.login.sh(script, user, JOB.format(more))

    def sh(self, command):
        return self.site.login.sh(f"cd {self.path} && {command}", self.user)

    def submit(self, options=""):
        return int(self.sh(f"condor_submit -terse {options} job.sub").split(".")[0])

    def await_event(self, text):
        wait_until(lambda: (self.real / "log").exists() and text in (self.real / "log").read_text())

    def files(self):
        owners = {path.stat().st_uid for path in self.real.iterdir()}
        assert owners == {USERS[self.user]}
        return (self.real / "result").read_text(), (self.real / "out").read_text()


def restart_listening(site):
    address = f"127.0.0.1:{free_port()}"
    site.head.sh(f"gridherd down && gridherd up --listen {address}")
    return f"https://{address}"


def deputies(machine, user):
    found = []
    for process in psutil.process_iter(["uids", "environ"]):
        directory = (process.info["environ"] or {}).get("GRIDHERD_DEPUTY_DIRECTORY")
        if directory == f"{machine.home.users}/{USERS[user]}":
            assert set(process.info["uids"]) == {USERS[user]}
            found.append(process)
    return found


def test_each_users_files_and_log_are_reached_on_the_login_host(site):
    desks = [Desk(site, user, user) for user in USERS]
    for desk in desks:
        desk.submit()
    for desk in desks:
        desk.await_event("Job terminated")
        assert desk.files() == (f"{desk.user.upper()}\n", f"{desk.user}\n")


def test_a_job_cannot_have_another_users_file_sent(site):
    secret = Desk(site, "alice", "secret")
    desk = Desk(site, "bob", "nosy", f"transfer_input_files = {secret.path}/input")
    job = desk.submit("-disable")
    desk.await_event("Permission denied")
    desk.sh(f"condor_rm {job}")


def test_spooled_files_are_private_and_come_back_after_a_restart(site):
    desk = Desk(site, "alice", "spooled")
    job = desk.submit("-spool")
    desk.await_event("Job terminated")
    own = Path(site.head.home.users, str(USERS["alice"]))
    assert (own.stat().st_uid, stat.S_IMODE(own.stat().st_mode)) == (USERS["alice"], 0o700)
    assert (own / f"procs/{job}.0/spool/result").read_text() == "SPOOLED\n"

    restart_listening(site)
    desk.sh(f"condor_transfer_data {job}")
    assert desk.files() == ("SPOOLED\n", "alice\n")
    desk.sh(f"condor_rm {job}")
    wait_until(lambda: not list((own / "procs").iterdir()))


def test_uploads_run_are_fetched_and_count_for_the_quota_of_their_user_alone(site):
    site.head.sh("gridherd config apply /dev/stdin", stdin='[cluster]\nspool_quota = "1M"\n')
    url = site.head.json("status")["url"] or restart_listening(site)
    ca_file = site.head.json("status")["ca_file"]

    def afar(desk, command):
        reach = f"GRIDHERD_TOKEN=$(gridherd token create) GRIDHERD_URL={url} GRIDHERD_CA_FILE={ca_file}"
        return site.login.run(f"cd {desk.path}; export {reach}; {command}", desk.user)

    desks = [Desk(site, user, f"afar-{user}", "transfer_input_files = input, large") for user in USERS]
    for desk in desks:
        desk.sh("head -c 600000 /dev/urandom > large")
        sent = afar(desk, "condor_submit -terse -spool job.sub")
        assert sent.returncode == 0, sent
        job = sent.stdout.split()[0]
        assert "spool_quota" in afar(desk, "condor_submit -spool job.sub").stderr
        wait_until(lambda: desk.sh(f"condor_q {job} -af JobStatus") == "4\n")  # noqa: B023
        assert afar(desk, f"condor_transfer_data {job}").returncode == 0
        assert desk.files() == (f"AFAR-{desk.user.upper()}\n", f"{desk.user}\n")
        assert "Job terminated" in (desk.real / "log").read_text()


def test_a_user_who_stops_their_deputies_holds_up_only_their_own_jobs(site):
    first = Desk(site, "bob", "before")
    first.submit()
    first.await_event("Job terminated")
    stopped = deputies(site.login, "bob")
    assert len(stopped) >= 2
    for process in stopped:
        process.send_signal(signal.SIGSTOP)
    stuck = Desk(site, "bob", "stuck")
    submitting = site.login.spawn(f"cd {stuck.path}; condor_submit job.sub", "bob")

    other = Desk(site, "alice", "unharmed")
    other.submit()
    other.await_event("Job terminated")
    assert not (stuck.real / "result").exists()

    for process in stopped:
        process.kill()
    submitting.communicate()
    stuck.await_event("Job terminated")
    assert (stuck.real / "log").read_text().count("Job submitted") == 1


def test_work_waits_for_a_login_host_that_is_down_and_says_so(site):
    desk = Desk(site, "alice", "away", "hold = true")
    job = desk.submit()
    site.login.sh("gridherd down")
    site.head.sh(f"condor_release {job}")
    waits = "the transfer of its files waits: the files of alice are on login, which is down"
    wait_until(lambda: waits in site.head.sh(f"gridherd show {job}", "alice"))

    site.login.sh("gridherd up")
    desk.await_event("Job terminated")
    assert desk.files() == ("AWAY\n", "alice\n")


def test_a_checkpoint_is_kept_privately_and_restored(site):
    script = "if [ -e state ]; then cp state result; else echo saved > state; echo ready; sleep 600; fi"
    more = f"arguments = \"-c '{script}'\"\nwhen_to_transfer_output = ON_EXIT_OR_EVICT"
    desk = Desk(site, "bob", "evicted", more + "\nstream_output = true")
    job = desk.submit()
    wait_until(lambda: (desk.real / "out").exists() and (desk.real / "out").read_text())
    desk.sh(f"condor_vacate_job {job}")
    desk.await_event("Job terminated")
    assert (desk.real / "result").read_text() == "saved\n"
    wait_until(lambda: not Path(site.head.home.users, f"{USERS['bob']}/procs/{job}.0").exists())


def test_mail_is_sent_to_a_jobs_owner(site):
    mailer, box = site.root / "mailer", site.root / "box"
    mailer.write_text(f'#!/bin/sh\necho "$3" > {box}\n')
    mailer.chmod(0o755)
    box.touch()
    box.chmod(0o666)
    site.head.sh("gridherd config apply /dev/stdin", stdin=f'[cluster]\nmailer = "{mailer}"\n')
    site.login.sh("qsub -m e -b y true", "alice")
    assert wait_until(box.read_text).startswith("alice")
