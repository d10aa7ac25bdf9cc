import pytest
from support.model import BOB, START

from gridherd.dialects.gridengine.config.quota_sets import read_quota_sets
from gridherd.model.reasons import Expected, InLine, Reserved, WouldDelay
from gridherd.model.settings import (
    Consumed,
    Disabled,
    HostSetting,
    Policy,
    Project,
    Resource,
    SchedulerSetting,
    User,
)

HOUR = 3600


@pytest.mark.parametrize("exclusive", ["", ",exclusive"])
@pytest.mark.parametrize("slots", range(8, 25))
def test_a_wide_job_is_reserved_on_hosts_that_are_now_held_exclusively(cluster, slots, exclusive):
    cluster.add_hosts(4, slots=8)
    cluster.configure(Disabled("all.q@node4"))
    early = cluster.submit("-l h_rt=1:0:0,exclusive -pe mpi 14"), cluster.submit("-l h_rt=1:0:0")
    wide = cluster.submit(f"-l h_rt=1:0:0{exclusive} -R y -pe mpi {slots}")
    assert cluster.reserved() == {wide: HOUR}

    cluster.advance(60)
    cluster.submit("-l h_rt=1:0:0 -t 1-100")
    cluster.advance(HOUR - 60)
    for job in early:
        cluster.finish(job)
    assert wide in cluster.running()


@pytest.mark.parametrize(("small", "large"), [("mem=5G", "mem=16G"), ("gpu=1", "gpu=3"), ("lic=1", "lic=3")])
def test_memory_gpus_and_licences_are_reserved_like_slots(cluster, small, large):
    cluster.add_hosts(slots=8)
    cluster.configure(Resource("lic", shortcut="lic", consumed=Consumed.PER_JOB))
    cluster.change(HostSetting, complex_values={"lic": "3"})
    cluster.change(HostSetting, "node1", complex_values={"gpu": "3"})
    first, big = cluster.submit(f"-l h_rt=3600,{small}"), cluster.submit(f"-R y -l h_rt=3600,{large}")
    long, short = (cluster.submit(f"-l h_rt={seconds},{small}") for seconds in (3601, 3600))
    unrelated = cluster.submit()
    assert cluster.running() == [first, short, unrelated]
    assert cluster.why(long) == [WouldDelay(big, START + HOUR, True), Expected(START + 2 * HOUR)]
    assert cluster.why(big)[-1] == Reserved(START + HOUR, ("node1",))


def test_a_quota_is_reserved_like_the_rest(cluster):
    cluster.add_hosts(slots=8)
    cluster.configure(*read_quota_sets("{\nname q\nlimit users {*} to slots=4\n}", "file"))
    first, wide = cluster.submit("-l h_rt=3600"), cluster.submit("-R y -l h_rt=3600,slots=4")
    cluster.submit("-l h_rt=7200")
    bobs = cluster.submit("-l h_rt=7200", owner=BOB)
    assert (cluster.running(), cluster.reserved()) == ([first, bobs], {wide: HOUR})


def test_a_job_that_says_nothing_reserves_after_five_minutes_and_one_that_declines_never(cluster):
    cluster.add_hosts(slots=2)
    cluster.submit("-l h_rt=3600")
    cluster.submit("-R n -l h_rt=60,slots=2")
    silent = cluster.submit("-l h_rt=60,slots=2")
    assert (cluster.reserved(), cluster.next_alarm) == ({}, START + 300)
    cluster.advance(300)
    assert cluster.reserved() == {silent: HOUR}


def test_a_reservation_yields_only_to_a_higher_priority(cluster):
    cluster.add_hosts(slots=4)
    running = cluster.submit("-l h_rt=3600,slots=2")
    cluster.advance(600)
    granted = cluster.submit("-R y -l h_rt=3600,slots=4")
    light_user = cluster.submit("-R y -l h_rt=3600,slots=4", owner=BOB)
    assert cluster.reserved() == {granted: HOUR, light_user: 2 * HOUR}
    urgent = cluster.submit("-p 1 -l h_rt=3600")
    assert cluster.running() == [running, urgent]
    assert cluster.reserved() == {granted: HOUR + 600, light_user: 2 * HOUR + 600}


def test_reservations_move_up_when_a_job_ends_early(cluster):
    cluster.add_hosts(slots=2)
    long, _ = cluster.submit("-l h_rt=7200"), cluster.submit("-l h_rt=3600")
    first, second = (cluster.submit("-R y -l h_rt=3600,slots=2") for _ in range(2))
    cluster.finish(long)
    assert cluster.reserved() == {first: HOUR, second: 2 * HOUR}


def test_a_job_past_its_limit_still_holds_its_slots_and_the_reservation_keeps_its_turn(cluster):
    cluster.add_hosts(slots=2)
    late = cluster.submit("-l h_rt=60")
    first, _ = (cluster.submit("-R y -l h_rt=3600,slots=2") for _ in range(2))
    cluster.advance(100)
    cluster.submit("-l h_rt=1")
    assert cluster.running() == [late]
    cluster.finish(late)
    assert cluster.running() == [first]


def test_a_job_without_a_limit_never_backfills_into_a_reservation(cluster):
    cluster.add_hosts(slots=4)
    cluster.submit("-l h_rt=3600,slots=2")
    wide = cluster.submit("-R y -l h_rt=60,slots=3")
    endless = cluster.submit("-t 1-2")
    assert cluster.running(endless) == [1]
    assert cluster.why(endless)[0] == WouldDelay(wide, START + HOUR, False)


def test_behind_jobs_without_limits_an_asked_for_reservation_drains_its_host(cluster):
    cluster.add_hosts(2, slots=2)
    small = cluster.submit("-t 1-100")
    wide = cluster.submit("-R y -pe smp 2")
    cluster.advance(10 * HOUR)
    assert cluster.reserved()[wide] is None
    for _ in range(4):
        cluster.finish(small, cluster.running(small)[0])
    assert wide in cluster.running()


def test_a_forgotten_server_does_not_stall_the_queue(cluster):
    cluster.add_hosts(slots=2)
    server, wide = cluster.submit(), cluster.submit("-pe smp 2")
    cluster.advance(300)
    small = cluster.submit()
    assert (cluster.running(), cluster.reserved()) == ([server], {wide: None})
    assert cluster.next_alarm == START + 600
    cluster.advance(300)
    assert (cluster.running(), cluster.reserved()) == ([server, small], {})


@pytest.mark.parametrize("limit", ["", "-l h_rt=3600"])
def test_a_reservation_lets_through_the_jobs_of_a_job_that_it_waits_for(cluster, limit):
    cluster.add_hosts(slots=4)
    driver = cluster.submit(limit)
    wide = [cluster.submit("-R y -pe smp 4 -l h_rt=60") for _ in range(2)]
    stranger = cluster.submit()
    child = cluster.submit(environment={"JOB_ID": str(driver)})
    grandchild = cluster.submit(environment={"JOB_ID": str(child)})
    assert cluster.running() == [driver, child, grandchild]
    for job in grandchild, child, driver:
        cluster.finish(job)
    assert cluster.running() == wide[:1] and stranger in cluster.state.jobs


def test_a_reservation_holds_back_the_jobs_of_a_job_that_it_does_not_wait_for(cluster):
    cluster.add_hosts(2, slots=2)
    driver, blocker = cluster.submit("-q *@node1 -l slots=2"), cluster.submit("-l h_rt=3600")
    cluster.submit("-R y -l slots=2,h=node2")
    cluster.submit(environment={"JOB_ID": str(driver)})
    assert cluster.running() == [driver, blocker]


def test_a_reservation_moves_when_its_host_closes_and_survives_new_settings(cluster):
    cluster.add_hosts(2, slots=1)
    cluster.submit("-l h_rt=3600")
    cluster.submit("-l h_rt=7200")
    job = cluster.submit("-R y -l h_rt=60")
    cluster.configure(Project("p"))
    assert cluster.reserved() == {job: HOUR}
    cluster.configure(Disabled("all.q@node1"))
    assert cluster.reserved() == {job: 2 * HOUR}


def test_max_reservation_limits_their_number(cluster):
    cluster.add_hosts()
    cluster.change(SchedulerSetting, max_reservation=2)
    jobs = [cluster.submit("-R y -l h_rt=60") for _ in range(5)]
    assert list(cluster.reserved()) == jobs[1:3]


def test_users_share_the_slots_and_past_use_counts_until_it_has_faded(cluster):
    cluster.add_hosts(slots=4)
    blocker = cluster.accept("-l slots=4", owner=BOB)
    alices, bobs = cluster.accept("-R n -t 1-99"), cluster.accept("-R n -t 1-99", owner=BOB)
    cluster.delete(blocker)
    assert (len(cluster.running(alices)), len(cluster.running(bobs))) == (2, 2)

    cluster.delete(bobs)
    cluster.advance(HOUR)
    cluster.delete(alices)
    cluster.restart_master()
    for weeks, shares in (0, (0, 4)), (100, (2, 2)):
        cluster.advance(weeks * 168 * HOUR)
        alices, bobs = cluster.accept("-t 1-99"), cluster.accept("-t 1-99", owner=BOB)
        cluster.run()
        assert (len(cluster.running(alices)), len(cluster.running(bobs))) == shares
        cluster.delete(alices)
        cluster.delete(bobs)


def test_shares_weigh_projects_and_users(cluster):
    cluster.add_hosts(slots=8)
    cluster.configure(Project("big", fshare=300), User("bob", fshare=100))
    project, lone = cluster.accept("-P big -t 1-99"), cluster.accept("-t 1-99", owner=BOB)
    cluster.run()
    assert (len(cluster.running(project)), len(cluster.running(lone))) == (6, 2)


def test_the_responsive_policy_favours_small_jobs_but_not_for_ever(cluster):
    cluster.add_hosts()
    cluster.change(SchedulerSetting, policy=Policy.RESPONSIVE, max_reservation=0)
    blocker, large, small = (cluster.submit(f"-l h_rt={seconds}") for seconds in (60, 7200, 60))
    cluster.finish(blocker)
    assert cluster.running() == [small]
    cluster.advance(48 * HOUR)
    cluster.submit("-l h_rt=60")
    cluster.finish(small)
    assert cluster.running() == [large]


def test_under_fifo_nothing_passes_a_job_that_could_run(cluster):
    cluster.add_hosts(slots=2)
    cluster.change(SchedulerSetting, policy=Policy.FIFO)
    cluster.submit("-l slots=3")
    first = cluster.submit()
    wide = cluster.submit("-l slots=2")
    assert cluster.why(cluster.submit("-l h_rt=1")) == [InLine(wide)]
    assert cluster.running() == [first]


def test_a_child_passes_a_reservation_that_queues_for_a_licence_behind_one_that_waits_for_its_parent(cluster):
    cluster.add_hosts(2, slots=4)
    cluster.configure(Resource("lic", shortcut="lic", consumed=Consumed.PER_JOB))
    cluster.change(HostSetting, complex_values={"lic": "1"})
    driver = cluster.submit("-l slots=4,h=node1")
    cluster.submit("-R y -l lic=1,h=node1")
    cluster.submit("-R y -l lic=1,slots=4,h=node2")
    assert cluster.submit(environment={"JOB_ID": str(driver)}) in cluster.running()


def test_an_unasked_reservation_does_not_wait_on_a_forgotten_server_through_another(cluster):
    cluster.add_hosts(2, slots=8)
    cluster.submit("-l slots=8")
    cluster.advance(700)
    asked = cluster.submit("-R y -pe mpi 12")
    cluster.submit("-pe mpi 8")
    cluster.advance(400)
    assert list(cluster.reserved()) == [asked]


def test_a_senior_takes_the_room_that_a_junior_leaves_in_the_same_pass(cluster):
    for slots in 4, 8, 1:
        cluster.add_hosts(slots=slots)
    cluster.configure(Resource("lic", shortcut="lic", consumed=Consumed.PER_JOB))
    cluster.change(HostSetting, complex_values={"lic": "1"})
    running = [
        cluster.submit(f"-l h_rt={rest}") for rest in ("1000,h=node1", "2000,slots=8", "100,lic=1,h=node3")
    ]
    reserved = [
        cluster.submit(f"-R y -l h_rt={rest}") for rest in ("500,slots=4,h=node1", "800,slots=3,lic=1")
    ]
    cluster.submit("-R n -p -5 -l h_rt=700,slots=4,h=node1")
    for job in running:
        cluster.finish(job)
    assert cluster.running() == reserved


def test_new_settings_hosts_and_harmless_alterations_move_no_date(cluster):
    cluster.add_hosts(slots=4)
    early, _ = cluster.submit("-l h_rt=1000"), cluster.submit("-l h_rt=100,slots=3")
    senior, junior = cluster.submit("-R y -l h_rt=500,slots=4"), cluster.submit("-R y -l h_rt=800,slots=3")
    cluster.finish(early)
    cluster.configure(Project("p"))
    cluster.add_hosts(slots=1)
    cluster.alter(junior, "-p 1 -N renamed")
    assert cluster.reserved() == {senior: 900, junior: 100}


def test_a_reservation_behind_a_dated_one_leaves_the_time_before_that_to_short_jobs(cluster):
    cluster.add_hosts(slots=4)
    cluster.submit("-l h_rt=36000")
    first, second = (cluster.submit("-R y -pe smp 4") for _ in range(2))
    assert cluster.reserved() == {first: 36000, second: None}
    assert cluster.submit("-l h_rt=10") in cluster.running()
