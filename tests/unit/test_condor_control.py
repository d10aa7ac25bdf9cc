import pytest
from support.commands import answer

from gridherd.master.commands.call import Call
from gridherd.model.jobs import Hold


@pytest.fixture
def run(cluster, monkeypatch):
    """1.0 runs, and 1.1, 2.0 and 2.1 wait."""
    monkeypatch.setattr(Call, "err", lambda call, line: call.out(f"! {line}" if line else "!"))
    monkeypatch.setattr("time.time", lambda: cluster.now)
    cluster.add_hosts()
    cluster.queue(2)
    cluster.queue(2, Size=[1, 2])

    def run(line):
        code, out, error = answer(cluster, line)
        return code, *(out + error).splitlines()

    return run


def test_holding_and_releasing_by_id(cluster, run):
    assert run("condor_hold 1.1") == (0, "Job 1.1 held")
    assert run("condor_hold 1.1") == (1, "!", "! Job 1.1 already held")
    assert cluster.values(1, "HoldReason HoldReasonCode", 1) == ("via condor_hold (by user alice)", 1)
    assert run("condor_release 1.1 1.0 9.9") == (
        0,
        "Job 1.1 released",
        "! Job 1.0 not held to be released",
        "! Job 9.9 not found",
    )


def test_procs_that_are_named_one_by_one_change_their_cluster_once(cluster, run):
    assert run("condor_hold 2.1 1.1 2.0") == (0, "Job 2.1 held", "Job 1.1 held", "Job 2.0 held")
    assert len(cluster.spool.interventions(2)) == 1


def test_an_operators_hold_is_named_as_one(cluster, run):
    run("condor_hold 1.1")
    cluster.hold(1, "2", Hold.OPERATOR)
    assert "only qrls releases" in run("condor_release 1.1")[-1]
    assert list(map(str, cluster.why(1))) == ["it is held (operator); qrls releases it"]


def test_a_constraint_chooses_before_anything_changes(cluster, run):
    assert run("condor_hold -reason full -sub 4 -const JobStatus==1") == (
        0,
        "All jobs matching constraint (JobStatus==1) have been held",
    )
    assert cluster.values(2, "HoldReason HoldReasonSubCode") == ("full (by user alice)", 4)
    assert run("condor_release 2 -constraint Size==2")[0] == 0
    assert [cluster.values(2, "JobStatus", proc) for proc in (0, 1)] == [(5,), (1,)]
    assert run("condor_rm bob") == (1, "!", '! Couldn\'t find/remove all jobs of user "bob"')
    assert "invalid constraint" in run("condor_rm 1.0 -constraint 'Size =='")[1] and cluster.running() == [1]


@pytest.mark.parametrize("command", ["condor_rm", "condor_hold", "condor_prio -p 3", "condor_transfer_data"])
@pytest.mark.parametrize("named", ["2", "2.0", "bob"])
def test_all_with_a_name_is_refused(cluster, run, command, named):
    assert run(f"{command} -all {named}")[:2] == (1, "-all cannot be used with a job or a user")
    assert cluster.values(1, "JobStatus") == (2,)


@pytest.mark.parametrize(("notification", "events"), [(0, ""), (1, "ea"), (2, "e"), (3, "a"), (4, "b")])
def test_each_notification_asks_for_its_mail(cluster, notification, events):
    job = cluster.queue(JobNotification=str(notification))
    assert cluster.state.jobs[job].spec.mail_events == events


def test_removing_all(cluster, run):
    assert run("condor_rm -forcex 1.0") == (1, "!", "! Job 1.0 not in `X' state to be forcibly removed")
    assert run("condor_rm -all") == (0, "All jobs have been marked for removal")
    assert cluster.values(1, "JobStatus RemoveReason") == (3, "via condor_rm (by user alice)")
    assert cluster.happenings(1) == "submitted evicted aborted"
    assert run("condor_rm -all") == (0, "! condor_rm:0:There are no jobs in the queue")


@pytest.mark.parametrize("completed", [False, True])
def test_only_force_removes_what_is_left_in_the_queue(cluster, run, completed):
    run("condor_rm -all")
    job = cluster.queue(LeaveJobInQueue="true")
    if completed:
        cluster.finish(job)
    assert run("condor_rm -forcex 3.0")[0] == 1 and run("condor_rm 3.0")[0] == 0
    assert run("condor_rm 3.0") == (1, "!", "! Job 3.0 already marked for removal")
    assert run("condor_q -af JobStatus") == (0, "3")
    assert run("condor_rm -forcex 3.0")[0] == 0 and not cluster.state.queue()


def test_force_leaves_nothing_of_a_proc_whose_host_is_silent(cluster, run):
    run("condor_qedit 1.0 LeaveJobInQueue true")
    cluster.cut("node1")
    assert run("condor_rm 1")[0] == run("condor_rm -forcex 1")[0] == 0
    assert run("condor_q 1 -af JobStatus") == (0,)


@pytest.mark.parametrize("amount", ["\u0663", "9" * 400, "1.2.3"])
def test_a_concurrency_limit_without_a_plain_number_is_a_reason_to_wait(cluster, run, amount):
    assert run(f"condor_qedit 2 ConcurrencyLimits '\"db:{amount}\"'")[0] == 0
    assert "has no number" in str(cluster.why(2)[0])


def test_qresub_refuses_a_cluster(cluster, run):
    assert run("qresub 2") == (1, "denied: job 2 came through condor_submit, which can submit it again")


def test_suspending_and_vacating(cluster, run):
    assert run("condor_suspend 1.0") == (0, "Job 1.0 suspended") and cluster.values(1, "JobStatus") == (7,)
    assert run("condor_continue 1") == (0, "All jobs in cluster 1 have been continued")
    assert run("condor_vacate_job 1.0") == (0, "Job 1.0 vacated") and cluster.attempt(1).id.number == 2
    assert cluster.happenings(1) == "submitted suspended resumed evicted"


def test_a_running_qsub_job_is_held_only_if_it_can_start_again(cluster, run):
    run("condor_rm -all")
    job = cluster.submit()
    assert "rerunnable" in run(f"condor_hold {job}.0")[-1] and cluster.running() == [job]
    assert run(f"condor_rm {job}")[0] == 0 and not cluster.running()


def test_edits_are_all_or_nothing(cluster, run):
    assert run("condor_qedit 2 Colour '\"blue\"' Size=-3") == (
        0,
        'Set attribute "Colour" for 2 matching jobs.',
        'Set attribute "Size" for 2 matching jobs.',
    )
    assert run("condor_qedit alice Size 9 ProcId 5")[:2] == (
        1,
        'Update of immutable attribute "ProcId" is not allowed.',
    )
    assert run("condor_qedit 2.0 Size 9 Colour '1 +'")[:2] == (
        1,
        "Update aborted, illegal value for : Colour",
    )
    assert run("condor_qedit 9.9 Size 1")[:2] == (1, 'Failed to set attribute "Size" for job 9.9.')
    assert run("condor_qedit -dry-run 2.0 Size -1") == (0, 'Can Set attribute "Size" for 1 matching jobs.')
    cluster.restart_master()
    assert cluster.values(2, "Colour Size", 1) == ("blue", -3)


def test_a_priority_takes_effect(cluster, run):
    assert run("condor_prio -p 5 2.1") == run("condor_prio -2 2") == (0,)
    assert cluster.values(2, "JobPrio", 1) == (3,)
    cluster.finish(1)
    assert cluster.running(2) == [2]
