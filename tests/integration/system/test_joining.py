"""Making a system cluster, and machines coming and going. The tests share one cluster, in this order."""

import asyncio
import os
import re
import resource
import shutil
import socket
import stat
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import aiohttp
import pytest
from cryptography.x509.oid import ExtendedKeyUsageOID
from support.live import UNTIL_GO, wait_until
from support.system import free_port

import gridherd
from gridherd.client import Error, credentials, enrolment
from gridherd.master.access import certificates
from gridherd.master.system.host_port import HANDSHAKE_SECONDS, MOST_HANDSHAKES
from gridherd.model.codec import encode
from gridherd.model.hosts import Hello, HostFacts
from gridherd.model.membership import CertificateRequest, Ticket
from gridherd.wire.contact import read_contact
from gridherd.wire.system import read_system, split_address

LOSES_THE_ANSWER = """
from gridherd.cli.main import main
from gridherd.client import Unreachable, enrolment

def lose(*request, ask=enrolment.ask_for_certificate):
    ask(*request)
    raise Unreachable("no answer")

enrolment.ask_for_certificate = lose
main()
"""


@pytest.fixture(scope="module")
def head(site):
    return site.init("--slots 0")


@pytest.fixture(scope="module")
def node(site, head):
    line = head.sh("gridherd invite").strip()
    (node := site.machine("node1")).line = line
    assert node.sh(f"{line} --name node1 --slots 2") == 'Joined as "node1", an execution host\n'
    return node


def members(head):
    return {member["name"]: member for member in head.json("host list")}


def refusal(machine, command, user="root"):
    done = machine.run(command, user)
    assert done.returncode and not done.stdout, done
    return done.stderr


def say_hello(head, node, hello):
    async def ask():
        url = f"https://{read_system(head.home).listen}/internal/host"
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(url, ssl=credentials.mutual(node.home)) as link,
        ):
            await link.send_str(encode(hello))
            return await link.receive_str()

    return asyncio.run(ask())


def give_certificate(head, node, age):
    now, key = datetime.now(UTC), credentials.own_certificate(node.home).public_key()
    authority = certificates._read(certificates.authority_path(head.home))
    # With the day that it is dated back, it lives for three, and is due after two.
    made = certificates.issue(
        authority,
        node.name,
        key,
        ExtendedKeyUsageOID.CLIENT_AUTH,
        timedelta(days=2),
        now - age + timedelta(days=1),
    )
    Path(node.home.host_certificate).write_text(credentials.as_text(made))


def days_left(node):
    return (credentials.own_certificate(node.home).not_valid_after_utc - datetime.now(UTC)).days


def test_a_users_job_goes_from_the_login_host_to_the_one_that_joined(head, node):
    assert (
        head.sh("qsub -sync y -cwd -o out -b y 'echo $HOSTNAME $(id -un)' >&2; cat out", "alice")
        == "node1 alice\n"
    )


def test_users_can_read_nothing_private_and_the_master_is_not_root(head, node):
    readable = head.sh(f"find {head.path} -maxdepth 1 -type f -readable -printf '%f\\n'", "bob").split()
    assert sorted(readable) == ["ca.crt", "host.crt", "plan.json", "system.json"]
    assert not head.run(f"cat {head.home.spool} {certificates.authority_path(head.home)}", "bob").stdout
    assert (
        os.stat(f"/proc/{head.json('status')['master']['pid']}").st_uid
        == os.stat(head.home.private).st_uid
        != 0
    )
    assert stat.S_IMODE(os.stat(node.home.host_key).st_mode) == 0o600
    secret = Ticket.parse(node.line.split()[-1]).secret.hex()
    files = [path for path in Path(head.path).rglob("*") if path.is_file()]
    assert not [
        f for f in files if secret.encode() in (text := f.read_bytes()) or node.line[-40:].encode() in text
    ]


def test_init_and_join_can_be_repeated_but_change_nothing(head, node):
    assert "already made" in head.sh("gridherd init --name head --slots 0")
    assert "another --slots" in refusal(head, "gridherd init --slots 3")
    assert 'Joined as "node1"' in node.sh(node.line)
    assert "a host of another master" in refusal(node, "gridherd init")


def test_only_root_on_an_admin_host_invites(head, node):
    assert "only root" in refusal(head, "gridherd invite", "alice")
    assert "only root" in refusal(head, "gridherd down", "alice")
    assert "only root on an admin host" in refusal(node, "gridherd invite")
    assert (
        head.sh("qconf -ah node1 2>&1; qconf -sh") == "node1 added to administrative host list\nhead\nnode1\n"
    )
    assert node.sh("gridherd invite").startswith("gridherd join 127.0.0.1:")
    roles = '[roles]\nadmin_hosts = ["head"]\nsubmit_hosts = ["head"]'
    head.sh("cat > roles.toml; gridherd config apply roles.toml", stdin=roles)
    assert '"node1" is no submit host' in refusal(node, "qsub -b y true", "alice")
    assert '"node1" is no submit host' in refusal(node, "qrsh true", "alice")
    assert "must be manager" in refusal(node, "qconf -as node1")


def test_a_bad_line_says_what_is_wrong_and_leaves_nothing(site, head, node):
    line, new = head.sh("gridherd invite").strip(), site.machine("new")
    start, ticket = line.rsplit(" ", 1)
    foreign = Ticket(bytes(20), Ticket.parse(ticket).secret)
    for command, words in (
        (node.line, 'has been used, by "node1"'),
        (line[:-1], "mistyped"),
        (f"{start} {foreign}", "of another cluster"),
        (f"{line} --name node1", '"node1" is taken'),
    ):
        assert words in refusal(new, command)
        assert not os.path.exists(new.path)


def test_a_join_whose_answer_is_lost_can_be_repeated(site, head, node):
    line, late = head.sh("gridherd invite").strip(), site.machine("late")
    words = line.removeprefix("gridherd") + " --name late --slots 0"
    assert "the same command again" in late.run(f"python - {words}", stdin=LOSES_THE_ANSWER).stderr
    assert "late" in members(head)
    assert late.sh(f"gridherd {words}") == 'Joined as "late", a login host\n'
    late.sh("gridherd down")
    head.sh("gridherd host remove late")


def test_stalled_handshakes_are_bounded_and_keep_no_host_out(head, node):
    address, limits = split_address(read_system(head.home).listen), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1],) * 2)
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        first, *_ = (
            stack.enter_context(socket.create_connection(address)) for _ in range(MOST_HANDSHAKES + 1)
        )
        first.settimeout(HANDSHAKE_SECONDS / 2)
        assert first.recv(1) == b""
        node.sh("qstat", "alice")


def test_a_skewed_clock_is_named(head, node, monkeypatch):
    now = enrolment.time.time()
    monkeypatch.setattr(enrolment.time, "time", lambda: now - 7200)
    with pytest.raises(Error, match=r"clock is 7\d\d\d s behind"):
        enrolment.find_master([read_system(head.home).listen], Ticket.parse(node.line.split()[-1]))


def test_a_failed_init_leaves_no_directory_or_account(site):
    machine = site.machine("failed")
    spool = f"postgresql://nobody@/none?host={site.root}"
    assert "did not start" in refusal(
        machine, f"gridherd init --bind 127.0.0.1:0 --account herd2 --spool '{spool}'"
    )
    assert not os.path.exists(machine.path) and machine.run("id herd2").returncode


def test_a_certificate_speaks_for_its_own_name_only(head, node):
    assert "its certificate is for" in say_hello(head, node, Hello(HostFacts("head", 1, 1, "x"), 1, "b"))
    assert "served a master of epoch 99" in say_hello(
        head, node, Hello(HostFacts("node1", 1, 1, "x"), 1, "b", epoch=99)
    )
    request = CertificateRequest("head", credentials.signing_request(node.home))
    with pytest.raises(Error, match="removed"):
        enrolment.ask_for_certificate(
            read_system(head.home).listen, Path(node.home.trusted).read_text(), request
        )


@pytest.mark.parametrize(
    "age", [timedelta(days=5), timedelta(days=2, seconds=-2)], ids=["expired", "soon due"]
)
def test_a_certificate_renews_itself(head, node, age):
    node.sh("gridherd down")
    give_certificate(head, node, age)
    node.sh("gridherd up")
    wait_until(lambda: days_left(node) > 80)
    assert members(head)["node1"]["why_closed"] is None


def test_an_upgrade_leaves_a_job_alone_and_a_version_that_cannot_work_says_so(site, head, node):
    job = head.sh("qsub -terse -cwd -o upgraded", "alice", f"echo began; {UNTIL_GO}; echo ended").strip()
    output = site.directory_of("alice") / "upgraded"
    wait_until(lambda: output.exists() and output.read_text())
    later = site.root / "later" / "gridherd"
    shutil.copytree(Path(gridherd.__file__).parent, later)
    (start := later / "__init__.py").write_text(start.read_text().replace(gridherd.__version__, "99.0"))
    (versions := later / "wire/versions.py").write_text(
        (same := versions.read_text()).replace("\nPROTOCOL = 1", "\nPROTOCOL = 22")
    )
    there = {"PYTHONPATH": str(later.parent)}

    assert "upgrade the master" in node.run("gridherd down; gridherd up", **there).stderr
    for command in "gridherd status", "gridherd doctor", "qstat -f":
        assert "gridherd 99.0 (protocol 22)" in head.run(command).stdout
    assert "upgrade the master" in node.run("gridherd status", "bob").stdout
    assert "upgrade the master" in head.logs() and "upgrade the master" in node.logs()
    assert (
        "this command is gridherd 99.0"
        in head.run("python -c 'from gridherd.cli.thin import main; main(\"qstat\")'", **there).stderr
    )

    versions.write_text(same)
    node.sh("gridherd down; gridherd up", **there)
    assert "gridherd 99.0 on node1 works with" in head.run("gridherd doctor").stdout
    (site.directory_of("alice") / "go").touch()
    head.sh(f"gridherd wait {job}", "alice")
    assert output.read_text() == "began\nended\n"


def test_systemd_accepts_the_units(head):
    units = sorted(map(str, Path(head.home.units).iterdir()))
    done = head.run(f"systemd-analyze verify --man=no {' '.join(units)}")
    assert (len(units), done.returncode, re.findall(r".*gridherd-\w+\.service.*", done.stderr)) == (3, 0, [])


def test_a_removed_host_is_cut_off_until_it_joins_again(head, node):
    assert "must be manager" in refusal(head, "gridherd host remove node1", "alice")
    url = f"127.0.0.1:{free_port()}"
    head.sh(f"gridherd down; gridherd up --listen {url} --plain-http")
    afar = {
        "GRIDHERD_URL": f"http://{url}",
        "GRIDHERD_TOKEN": node.sh("gridherd token create", "bob").strip(),
    }
    head.sh("qstat", "bob", **afar)
    head.sh("qconf -dattr hostgroup hostlist node1 @allhosts; qconf -de node1")
    wait_until(lambda: "removed" in (read_contact(node.home, "node1").trouble or ""))
    assert list(members(head)) == [host["name"] for host in head.json("status")["hosts"]] == ["head"]
    node.sh(head.sh("gridherd invite"))
    assert members(head)["node1"]["why_closed"] is None
    assert "has left the cluster" in head.run("qstat", "bob", **afar).stderr
    assert head.sh("gridherd host remove node1; qconf -sel") == 'Removed "node1"\nhead\n'
