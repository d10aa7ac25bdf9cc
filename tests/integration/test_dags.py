"""DAGs through crashes, holds and removal, with real daemons."""

import random
from contextlib import suppress

import psutil
import pytest
from support.live import UNTIL_GO, is_alive, kill, wait_until

# Node b waits for the test.
CHAIN = (
    'JOB a node.sub\nJOB b node.sub\nJOB c node.sub\nPARENT a CHILD b\nPARENT b CHILD c\nVARS b then="wait"\n'
)


@pytest.fixture
def live(live):
    script = f'#!/bin/sh\nPATH=/usr/bin:/bin\necho $1 >>trace\nif [ "$2" = wait ]; then {UNTIL_GO}; fi\n'
    live.write("step", script + 'if [ "$2" = fail ]; then exit 3; fi\n')
    (live.work / "step").chmod(0o755)
    live.write("node.sub", "executable = step\narguments = $(JOB) $(then)\nqueue\n")
    return live


def start(live, text, options="", until=None):
    live.write("x.dag", text)
    live.sh(f"condor_submit_dag {options} x.dag")
    if until:
        wait_until(lambda: until in trace(live))


def trace(live):
    return live.read("trace").split()


def exit_code(live, job=1):
    live.sh(f"touch go; condor_wait -wait 100 x.dag.dagman.log {job}")
    return int(live.read("x.dag.dagman.out").split()[-1])


def managers(live):
    """Those of this test's cluster."""
    found = psutil.process_iter(["cmdline", "cwd"])
    return [
        process.pid
        for process in found
        if process.info["cwd"] == str(live.work) and "condor_dagman" in "".join(process.info["cmdline"] or ())
    ]


def hold_manager(live):
    assert managers(live)
    live.sh("condor_hold 1")
    wait_until(lambda: not managers(live))


def test_no_node_runs_twice_however_manager_and_master_are_killed(live):
    rng, names = random.Random(1), [f"n{number}" for number in range(120)]
    lines = [f"JOB {name} node.sub" for name in names]
    lines += [f"PARENT {parent} CHILD {child}" for parent, child in zip(names, names[4:], strict=False)]
    start(live, "\n".join(lines))
    for count in range(5, 100, 12):
        wait_until(lambda count=count: len(trace(live)) >= count)
        with suppress(ProcessLookupError):
            kill(*rng.choice([managers(live), managers(live), [live.daemon_pids()["master"]]]))
        live.up()

    assert exit_code(live) == 0
    assert sorted(trace(live)) == sorted(names)
    assert all(trace(live).index(a) < trace(live).index(b) for a, b in zip(names, names[4:], strict=False))
    assert "RECOVERY" in live.read("x.dag.dagman.out")
    assert live.read("x.dag.nodes.log").count("Job submitted") == len(names)


def test_journal_that_has_lost_its_end_submits_nothing_again(live):
    start(live, CHAIN, until="b")
    hold_manager(live)
    live.write("x.dag.lock", live.read("x.dag.lock").splitlines(True)[0] + '{"type":"beg')
    live.write("x.dag", "edited meanwhile")
    live.sh("condor_release 1")

    assert (exit_code(live), trace(live)) == (0, ["a", "b", "c"])


def test_dag_goes_on_after_every_process_of_the_host_is_killed(live):
    start(live, CHAIN + "SCRIPT PRE a step pre", until="b")
    daemons = [psutil.Process(pid) for pid in live.daemon_pids().values()]
    everything = [*daemons, *(child for daemon in daemons for child in daemon.children(recursive=True))]
    # All stop first, so that none sees another die.
    for act in psutil.Process.suspend, psutil.Process.kill:
        for process in everything:
            with suppress(psutil.NoSuchProcess):
                act(process)
    wait_until(lambda: not any(is_alive(process.pid) for process in everything))
    live.up()

    # The proc that was running starts again, as any does after a reboot.
    assert (exit_code(live), trace(live)) == (0, ["pre", "a", "b", "b", "c"])
    assert live.read("x.dag.nodes.log").count("Job submitted") == 3


def test_removal_stops_the_nodes_runs_the_final_one_and_leaves_a_rescue_file(live):
    others = 'JOB d node.sub\nSCRIPT PRE d step pre wait\nFINAL z node.sub\nVARS z then="fail"\n'
    start(live, CHAIN + others + "SCRIPT PRE z step $DAG_STATUS", until="b")
    assert "x.dag is running already" in live.run("condor_submit_dag -f x.dag").stderr

    live.sh("condor_rm 1; condor_wait x.dag.dagman.log")
    assert (trace(live)[-2:], live.sh("condor_q -af ClusterId")) == (["4", "z"], "")
    assert live.read("x.dag.rescue001").endswith("\n\nDONE a\n")


def test_what_a_held_dag_had_done_survives_its_removal(live):
    start(live, CHAIN, until="b")
    hold_manager(live)
    live.sh("condor_rm 1; condor_wait x.dag.nodes.log; condor_submit_dag -update_submit x.dag")

    assert (exit_code(live, 4), trace(live)) == (0, ["a", "b", "b", "c"])


def test_failed_proc_takes_its_cluster_along_and_an_abort_the_rest(live):
    live.write("two.sub", "executable = step\narguments = $(then) $(then)\nqueue then in wait, fail\n")
    live.write("held.sub", "executable = step\nhold = true\nqueue\n")
    start(live, "JOB two two.sub\nJOB held held.sub\nABORT-DAG-ON two 3 RETURN 42")

    live.sh("condor_wait x.dag.dagman.log")
    assert live.sh("condor_history 1 -af ExitCode; condor_q -af ClusterId") == "42\n"
    assert live.read("x.dag.nodes.log").count("Job was aborted") == 2


def test_retried_subdag_resumes_from_its_own_rescue_file(live):
    live.sh("mkdir in; cp step node.sub in")
    live.write("in/y.dag", 'JOB p node.sub\nJOB q node.sub\nPARENT p CHILD q\nVARS q then="fail"')
    start(live, "SUBDAG EXTERNAL inner y.dag DIR in\nRETRY inner 1", "-batch-name both")

    assert (exit_code(live), live.read("in/trace").split()) == (1, ["p", "q", "q"])
    assert set(live.sh("condor_history -af JobBatchName").split()) == {"both"}


def test_maxidle_counts_procs(live):
    live.write("held.sub", "executable = step\nhold = true\nqueue 3\n")
    start(live, "".join(f"JOB n{number} held.sub\n" for number in range(9)), "-maxidle 5")

    wait_until(lambda: live.sh("condor_q 1 -af DAG_JobsIdle DAG_NodesReady") == "6 7\n")
    assert len(live.sh("condor_q -constraint 'DAGManJobId == 1' -af ProcId").split()) == 6


def test_bad_dag_is_refused_before_anything_is_written(unstarted):
    unstarted.write("x.dag", "JOB a a.sub\nCONFIG x\n")

    refusal = "ERROR: x.dag (line 2): gridherd does not support CONFIG\n"
    assert unstarted.outcome("condor_submit_dag x.dag") == (1, "", refusal)
    assert [path.name for path in unstarted.work.iterdir()] == ["x.dag"]
