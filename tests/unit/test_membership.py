import random

import pytest
from support.model import START, Cluster

from gridherd.cli.setup import systemd
from gridherd.core.configuring import on_configure
from gridherd.core.membership import REMEMBERED_FOR, master_addresses, on_invite, on_join, on_remove
from gridherd.master.doctor import members
from gridherd.master.doctor.snapshot import Snapshot
from gridherd.model.api.views import HostStatus
from gridherd.model.membership import MemberStatus, NewInvitation, Ticket
from gridherd.model.refusals import Refused
from gridherd.model.settings import AdminHost, HostSetting, Invitation, Member, Settings, SubmitHost
from gridherd.wire.home import Home
from gridherd.wire.system import System


def join(cluster, name, addresses=(), **wanted):
    digest = f"for {name}"
    on_invite(cluster.state, digest, NewInvitation(60, **wanted), START)
    on_join(cluster.state, Member(name, key=name, addresses=addresses), digest, START)


@pytest.fixture
def cluster():
    cluster = Cluster()
    join(cluster, "head", ("10.0.0.1:7444",), is_admin=True)
    yield cluster
    # It checks the invariants.
    cluster.run()


def test_a_ticket_reads_back_and_no_slip_of_one_letter_does():
    draw = random.Random(1)
    for _ in range(20):
        text = str(ticket := Ticket(draw.randbytes(20), draw.randbytes(16)))
        assert Ticket.parse(text) == Ticket.parse(text.upper()) == ticket
        for at in range(len(text)):
            other = draw.choice([letter for letter in "ab2é- " if letter != text[at]])
            assert Ticket.parse(text[:at] + other + text[at + 1 :]) is None
            assert Ticket.parse(text[:at]) is None


def test_an_invitation_is_spent_once_even_across_a_restart(cluster):
    join(cluster, "a")
    cluster.commit()
    cluster.crash_master()
    cluster.restart_master()
    with pytest.raises(Refused, match='used, by "a"'):
        on_join(cluster.state, Member("b", key="b"), "for a", START)
    assert cluster.state.settings.all(SubmitHost).keys() == {"head", "a"}
    assert cluster.state.settings.all(AdminHost).keys() == {"head"}


@pytest.mark.parametrize(
    ("member", "digest", "late", "words"),
    [
        (Member("a", key="k"), "good", 60, "has expired"),
        (Member("a", key="k"), "other", 0, "no such invitation"),
        (Member("HEAD", key="k"), "good", 0, '"head" is taken'),
        (Member("global", key="k"), "good", 0, "cannot be the name"),
        (Member("a", key="k", addresses=("b:1",)), "good", 0, "invite --admin"),
    ],
)
def test_a_refused_join_spends_nothing(cluster, member, digest, late, words):
    on_invite(cluster.state, "good", NewInvitation(60), START)
    with pytest.raises(Refused, match=words):
        on_join(cluster.state, member, digest, START + late)
    on_join(cluster.state, Member("z", key="k"), "good", START + 59)
    assert cluster.state.settings.all(Member).keys() == {"head", "z"}


def test_old_invitations_are_forgotten(cluster):
    on_invite(cluster.state, "new", NewInvitation(60), START + 61 + REMEMBERED_FOR)
    assert list(cluster.state.settings.all(Invitation)) == ["new"]


def test_a_removed_host_leaves_no_trace_and_a_busy_one_is_only_revoked(cluster):
    cluster.add_hosts(1)
    (name,) = cluster.state.hosts
    join(cluster, name)
    job = cluster.submit()
    with pytest.raises(Refused, match="still has 1 running task;"):
        on_remove(cluster.state, name, START, force=False)
    assert on_remove(cluster.state, name, START, force=True) == 1
    assert name not in cluster.state.settings.all(Member) and cluster.running(job)
    assert "removed from the cluster" in cluster.state.hosts[name].why_closed
    cluster.finish(job)
    cluster.cut(name)
    assert on_remove(cluster.state, name, START, force=False) == 0
    cluster.commit()
    cluster.hosts.clear()
    cluster.crash_master()
    cluster.restart_master()
    assert not cluster.state.hosts and name not in repr(list(cluster.state.settings)).replace(
        repr(cluster.state.settings.all(Invitation)[f"for {name}"]), ""
    )


def test_a_masters_host_stays_while_it_is_the_only_one(cluster):
    for edit in (HostSetting, "head"), (AdminHost, "head"):
        with pytest.raises(Refused, match="can't delete master host"):
            on_configure(cluster.state, {edit: None}, START)
    join(cluster, "spare", ("10.0.0.2:7444",), is_admin=True)
    on_remove(cluster.state, "head", START, force=False)
    assert master_addresses(cluster.state.settings) == ("10.0.0.2:7444",)


def test_a_masters_host_is_removed_only_once_it_is_down(cluster):
    cluster.add_hosts(1)
    (name,) = cluster.state.hosts
    join(cluster, name, ("10.0.0.2:7444",), is_admin=True)
    with pytest.raises(Refused, match="`gridherd down` there first"):
        on_remove(cluster.state, name, START, force=True)
    cluster.cut(name)
    on_remove(cluster.state, name, START, force=False)
    cluster.hosts.clear()
    assert master_addresses(cluster.state.settings) == ("10.0.0.1:7444",)


def test_doctor_warns_of_a_certificate_that_was_not_renewed_and_of_other_versions():
    stale, fresh = (
        MemberStatus(n, False, False, True, None, end, None) for n, end in (("a", 1.0), ("b", 4e9))
    )
    hosts = [HostStatus("a", 1, 1, 0, 0, None, "0.0.1")]
    snapshot = Snapshot(Settings(), hosts, [], members=[stale, fresh], authority_until=4e9)
    found = [*members.certificates(snapshot), *members.versions(snapshot)]
    assert [finding.check for finding in found if finding.status != "ok"] == ["certificate a", "versions"]


def test_a_path_stays_one_word_in_a_unit():
    unit = systemd.units(Home('/srv/50% "$x"', is_system=True), System("a", [], "gridherd"))[systemd.EXECD]
    assert 'gridherd.execd "/srv/50%% \\"$$x\\"" a\n' in unit
