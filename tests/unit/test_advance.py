"""Advance reservations."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.model import ALICE, BOB, START, Cluster
from support.reserving import reserve

from gridherd.core import advance
from gridherd.core.configuring import on_configure
from gridherd.dialects.gridengine.config.values import BadFile
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.gridengine.queue_states import queues_now
from gridherd.dialects.toml.reading import read_settings
from gridherd.model.attempts import Cause
from gridherd.model.reasons import NotBefore, SetAside
from gridherd.model.refusals import Refused
from gridherd.model.settings import AdvanceReservation, Disabled, Queue


def configure(cluster, toml):
    proposal = read_settings(toml, "site.toml", cluster.state.settings, cluster.hosts, "owner")
    on_configure(cluster.state, proposal.edits(), cluster.now)
    cluster.run()


def remaining(cluster):
    return list(cluster.state.settings.all(AdvanceReservation))


def test_only_jobs_that_end_in_time_start_before_it(cluster):
    cluster.add_hosts(slots=4)
    reserve(cluster, "-d 600 -pe smp 4", after=3600)
    endless, long, short = (cluster.submit(options) for options in ("", "-l h_rt=3601", "-l h_rt=3600"))
    assert cluster.running() == [short]
    assert SetAside(1, START + 3600, START + 4200, has_time_limit=False) in cluster.why(endless)
    cluster.finish(short)
    cluster.advance(4200)
    assert cluster.running() == [endless, long]


def test_its_jobs_wait_for_its_start_share_its_slots_and_end_with_it(cluster):
    cluster.add_hosts(slots=4)
    reserve(cluster, "-d 600 -pe smp 2", after=60)
    inside, outside = cluster.submit("-ar 1 -t 1-3"), cluster.submit("-t 1-4")
    assert cluster.why(inside) == [NotBefore(START + 60)]
    assert cluster.next_alarm == START + 60
    cluster.advance(60)
    cluster.restart_master()
    assert (cluster.running(inside), cluster.running(outside)) == ([1, 2], [1, 2])
    assert queues_now(cluster.state, cluster.now)[0].slots == "2/4/4"
    cluster.advance(600)
    assert cluster.causes(inside) == [Cause.DELETED] * 2
    assert cluster.running(outside) == [1, 2, 3, 4]
    assert not remaining(cluster)


def test_a_host_ends_its_jobs_even_if_the_master_is_down(cluster):
    cluster.add_hosts()
    reserve(cluster, "-d 600")
    cluster.advance(500)
    assert cluster.attempt(cluster.submit("-ar 1")).grant.limits.hard_time == 101


def test_it_is_granted_only_what_is_sure_to_be_free(cluster):
    cluster.add_hosts(2)
    cluster.submit("-q all.q@node1")
    cluster.submit("-l h_rt=100")
    with pytest.raises(Refused, match="no suitable queues"):
        reserve(cluster, "-d 60", after=99)
    assert [share.host for share in reserve(cluster, "-d 60", after=100).shares] == ["node2"]
    with pytest.raises(Refused, match="no suitable queues"):
        reserve(cluster, "-d 60", after=159)
    assert reserve(cluster, "-d 60", after=160).name == "2"


def test_memory_comes_out_of_it_if_it_holds_some_and_else_from_the_host(cluster):
    cluster.add_hosts(slots=4)
    reserve(cluster, "-d 600 -pe smp 2 -l mem=3G")
    reserve(cluster, "-d 600 -pe smp 2")
    assert cluster.running(cluster.submit("-ar 1 -t 1-2 -l mem=4G")) == [1]
    assert cluster.running(cluster.submit("-ar 2 -t 1-2 -l mem=2G")) == [1]


def test_a_maintenance_window_takes_whole_hosts_whatever_runs_there(cluster):
    cluster.add_hosts(2, slots=2)
    cluster.configure(Queue("other.q", hostlist=("node1",)))
    endless = cluster.submit("-q all.q@node1")
    window = reserve(cluster, "-maintenance -q all.q@node1 -d 600", after=60)
    assert advance.jobs_in_the_way(cluster.state, window) == [endless]
    assert not cluster.running(cluster.submit("-q other.q -l h_rt=61"))
    assert cluster.running(cluster.submit("-q all.q@node2"))
    with pytest.raises(Refused, match="advance reservation 1 has some of those hosts"):
        reserve(cluster, "-maintenance -d 61")
    cluster.advance(60)
    assert cluster.layout(cluster.submit("-ar 1 -q other.q")) == {"node1": 1}


def test_its_jobs_do_not_start_in_a_closed_queue(cluster):
    cluster.add_hosts(2)
    reserve(cluster, "-d 600 -q all.q@node1")
    cluster.configure(Disabled("all.q@node1"))
    job = cluster.submit("-ar 1")
    assert "disabled" in str(cluster.why(job)[0])


@pytest.mark.parametrize(
    ("options", "owner", "words"),
    [
        ("-ar 9", ALICE, "id 9 is invalid"),
        ("-ar 1 -l h_rt=601", ALICE, "longer than duration"),
        ("-ar 1 -pe smp 3", ALICE, "no suitable queues"),
        ("-ar 1", BOB, "no access to advance reservation 1"),
    ],
)
def test_a_job_that_could_never_run_in_it_is_refused(cluster, options, owner, words):
    cluster.add_hosts(slots=4)
    reserve(cluster, "-d 600 -pe smp 2 -u !bob")
    with pytest.raises(Refused, match=words):
        cluster.submit(options, owner=owner)


def test_deleting_it_keeps_its_slots_until_its_jobs_are_dead_and_its_number_for_ever(cluster):
    cluster.add_hosts()
    granted = reserve(cluster, "-d 600")
    with pytest.raises(Refused, match="still referenced in advance reservation"):
        on_configure(cluster.state, {(Queue, "all.q"): None}, cluster.now)
    inside, outside = cluster.submit("-ar 1"), cluster.submit("-l h_rt=5")
    assert not advance.on_cancel(cluster.state, granted, ALICE, cluster.now, force=False)
    cluster.commit()
    assert cluster.state.jobs[inside].running and not cluster.state.jobs[outside].running
    cluster.run()
    assert cluster.running() == [outside]
    cluster.restart_master()
    assert reserve(cluster, "-d 60", after=10).name == "2"


@pytest.mark.parametrize("options", ["", "-d infinity", "-d 5 stray", "-maintenance -d 5 -pe smp 2", "-e 1"])
def test_a_bad_request_is_refused(cluster, options):
    with pytest.raises(CommandError, match="qrsub: "):
        reserve(cluster, options)


_STEPS = st.tuples(
    st.sampled_from(["reserve", "inside", "outside", "wait"]), st.integers(1, 4), st.integers(1, 6)
)


@settings(max_examples=40)
@given(st.lists(_STEPS, min_size=8, max_size=25))
def test_jobs_and_reservations_together_never_overfill_a_host(steps):
    cluster = Cluster()
    cluster.add_hosts(2, slots=3)
    for action, slots, time in steps:
        try:
            if action == "reserve":
                reserve(cluster, f"-pe mpi {slots} -d {time * 10}", after=(time - 1) * 10)
            elif action == "wait":
                for _ in range(time):
                    cluster.now += 10
                    for id, booking in cluster.state.bookings.items():
                        if booking.end <= cluster.now:
                            cluster.end(id.job)
                    cluster.hear_all()
                    cluster.run()
            else:
                within = f"-ar {max(remaining(cluster), default=0)}" * (action == "inside")
                cluster.submit(f"-pe mpi {slots} -l h_rt={time * 10} {within}")
        except Refused:
            continue
        for queue in queues_now(cluster.state, cluster.now):
            shares = cluster.state.hosts[queue.instance.host].shares.items()
            inside = sum(share.slots for id, share in shares if cluster.state.bookings[id].grant.reservation)
            assert inside <= queue.reserved and queue.reserved + queue.used - inside <= 3


@pytest.mark.parametrize(
    "change",
    [
        'queue."all.q".slots = 3',
        'hostgroup."@allhosts".hostlist = ["node2"]',
        "host.global.complex_values.licence = 1",
        "host.global.complex_values = {}\ncomplex.licence.remove = true",
        'queue."all.q".pe_list = []\npe.smp.remove = true',
        "userset.team.remove = true",
    ],
)
def test_no_change_of_settings_takes_away_what_was_granted(cluster, change):
    cluster.add_hosts(2, slots=4)
    configure(cluster, 'complex.licence.consumable = "JOB"\nhost.global.complex_values.licence = 9')
    configure(cluster, "userset.team.entries = []")
    for after in 10, 60, 120:
        reserve(cluster, "-d 60 -q all.q@node1 -pe smp 2 -l licence=1 -u @team", after)
    configure(cluster, 'queue."all.q".slots = 4\nhost.global.complex_values.licence = 2')
    with pytest.raises((Refused, BadFile), match="advance reservation"):
        configure(cluster, change)


def test_a_maintenance_window_keeps_its_hosts_when_their_queues_are_replaced(cluster):
    cluster.add_hosts()
    reserve(cluster, "-maintenance -d 600")
    configure(cluster, 'queue."all.q".remove = true\nqueue."new.q".hostlist = ["node1"]')
    job = cluster.submit()
    assert not cluster.running(job) and queues_now(cluster.state, cluster.now)[0].used == 0
    cluster.advance(600)
    assert cluster.running(job)


def test_a_misspelt_access_list_is_refused(cluster):
    cluster.add_hosts()
    with pytest.raises(Refused, match='access list "tema" does not exist'):
        reserve(cluster, "-d 60 -u !@tema")
