"""HTCondor's procs on real hosts: how they start and stop, and how their files travel."""

import os
import sys
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

import psutil
import pytest
from support.live import LiveCluster, is_alive, kill, wait_until
from support.procs import Procs

SANDBOX = {"should_transfer_files": "YES"}
UNTIL_GO = 'until [ -e "$HERE/go" ]; do sleep 0.02; done'


@pytest.fixture(scope="module")
def shared(tmp_path_factory, forker):
    with closing(LiveCluster(tmp_path_factory.mktemp("procs"), forker=forker)) as live:
        yield live.start(hosts=2)


@pytest.fixture
def procs(shared, request):
    return Procs(shared, request.node.name.replace("[", "-").rstrip("]"))


def kept_for(procs, cluster):
    return list(Path(procs.live.home.proc_files).glob(f"{cluster}.*"))


def test_a_proc_on_a_shared_file_system_runs_in_its_directory_with_no_shell(procs):
    procs.write({"in": "typed\n", "out": "stale\n"})
    script = """printf "<%s>" "$@" "$PWD"; echo; cat; env >&2
        grep -hE '^(Cpus|ProcId) ' $_CONDOR_JOB_AD $_CONDOR_MACHINE_AD"""
    words = {"arguments": "\"'a b' * $HOME\"", "environment": "\"V='1 2' GOMAXPROCS=7\""}
    assert procs.finish(procs.submit(script, input="in", request_cpus=2, **words)) == "4 0"
    assert procs.read("out") == f"<a b><*><$HOME><{procs.here}>\ntyped\nProcId = 0\nCpus = 2\n"
    seen = dict(line.split("=", 1) for line in procs.read("err").splitlines())
    assert (seen["V"], seen["GOMAXPROCS"], seen["OMP_NUM_THREADS"]) == ("1 2", "7", "2")
    assert seen["TMPDIR"] == seen["_CONDOR_SCRATCH_DIR"] and not os.path.exists(seen["TMPDIR"])
    assert not [name for name in seen if name.startswith(("SGE_", "JOB_")) or name in ("HOME", "PATH")]


def test_what_cannot_start_or_be_moved_is_held_with_its_reason(procs):
    here, missing = procs.here, "No such file or directory"
    cases = {
        f"8 2 Error from slot*: Failed to open '{here}/gone' as standard input: {missing} (errno 2)": {
            "input": "gone"
        },
        f"7 2 *: Failed to open '{here}/gone/o' as standard output: *": {"output": "gone/o"},
        f"6 2 *: Failed to execute '/no/such' with arguments a: (errno=2: '{missing}')": {
            "executable": "/no/such",
            "transfer_executable": False,
            "arguments": "a",
        },
        "6 0 *: Unbalanced quote starting here: 'a": {"+Arguments": '"\'a"'},
        "13 2 Transfer input files failure at access point * while sending files to execution point slot*. "
        f"Details: reading from file {here}/gone: (errno 2) {missing}": SANDBOX
        | {"transfer_input_files": "gone"},
        "12 2 Transfer output files failure at execution point slot* while sending files to access point *. "
        f"Details: reading from file */never: (errno 2) {missing}": SANDBOX
        | {"transfer_output_files": "never, made", "output": "still"},
        "12 20 Transfer output files failure at access point * while receiving files from *": SANDBOX
        | {"output": "job1.sh/out"},
        "36 2 Transfer checkpoint files failure *": SANDBOX
        | {"checkpoint_exit_code": 0, "transfer_checkpoint_files": "never"},
    }
    clusters = {
        reason: procs.submit("echo ran; touch made", **commands) for reason, commands in cases.items()
    }
    for reason, cluster in clusters.items():
        assert fnmatchcase(found := procs.hold_of(cluster), reason), found
    assert procs.read("still") == "ran\n" and (here / "made").exists()


def test_each_way_of_stopping_sends_its_signal_and_then_kills(procs):
    script = f"""for s in USR1 USR2 HUP; do trap "echo $s >>$HERE/seen; exit 0" $s; done
        echo >>$HERE/ready; {UNTIL_GO}"""
    cluster = procs.submit(script, kill_sig="SIGUSR1", hold_kill_sig="SIGUSR2", remove_kill_sig=1)
    deaf = procs.submit(f"trap '' TERM; echo >$HERE/deaf; {UNTIL_GO}", job_max_vacate_time=0)
    for run, command in enumerate(("condor_vacate_job", "condor_hold", "condor_rm"), 1):
        procs.wait_for_text("ready", "\n" * run)
        procs.sh(f"{command} {cluster}")
        if command == "condor_hold":
            procs.hold_of(cluster)
            procs.sh(f"condor_release {cluster}")
    procs.wait_for_text("deaf", "\n")
    procs.sh(f"condor_rm {deaf}")
    assert (procs.finish(cluster), procs.finish(deaf)) == ("3 undefined", "3 undefined")
    assert procs.read("seen") == "USR1\nUSR2\nHUP\n"


def test_force_cuts_short_the_grace_of_every_node(procs):
    script = f"trap '' TERM; echo $$ >$HERE/pid$_CONDOR_PROCNO; {UNTIL_GO}"
    cluster = procs.submit(script, universe="parallel", machine_count=2)
    pids = [int(procs.live.wait_for_line(procs.here / f"pid{node}")) for node in (0, 1)]
    procs.sh(f"condor_rm {cluster} && condor_rm -forcex {cluster}")
    wait_until(lambda: not any(map(is_alive, pids)))


def test_the_commands_for_people_take_a_cluster_and_say_how_its_procs_are_numbered(procs):
    cluster = procs.submit("echo said", **SANDBOX)
    assert "succeeded" in procs.sh(f"gridherd wait {cluster}")
    assert procs.sh(f"gridherd logs {cluster}.1") == "said\n"
    for command in "logs", "show":
        assert (
            f"proc {cluster}.0 is task {cluster}.1"
            in procs.live.run(f"gridherd {command} {cluster}.0").stderr
        )
    assert "whole jobs" in procs.live.run(f"gridherd wait {cluster}.0").stderr


def test_policy_sees_memory_grow_and_a_request_is_a_limit(procs):
    hog = f"exec {sys.executable} -S -c 'import time; held = b\"x\" * 2**26; time.sleep(60)'"
    watched = procs.submit(hog, periodic_hold="MemoryUsage > 50")
    limited = procs.submit(hog, request_memory=30)
    small = procs.submit("sleep 0.3")
    assert procs.hold_of(watched).startswith("3 ") and procs.hold_of(limited).startswith("34 ")
    assert procs.finish(small, "'(MemoryUsage ?: 0) < 8'") == "true"


def test_the_nodes_of_a_parallel_job_know_their_numbers(procs):
    commands = {"universe": "parallel", "machine_count": 2, "+ParallelShutdownPolicy": '"WAIT_FOR_ALL"'}
    script = "echo $1 $_CONDOR_PROCNO $_CONDOR_NPROCS"
    procs.finish(procs.submit(script, arguments="$(Node)", output="out$(Node)", **commands, **SANDBOX))
    assert (procs.read("out0"), procs.read("out1")) == ("0 0 2\n", "1 1 2\n")


def test_inputs_go_to_a_sandbox_and_new_files_come_back(procs):
    procs.write({"d1/a": "", "d1/sub/deep": "", "d2/b": "1", "d2/c": "", "far/url": "", "far/in": "typed\n"})
    script = """cat; find . -type f | LC_ALL=C sort | xargs
        echo 2 >b; echo 3 >new; chmod 700 new; mkdir d; touch d/x; exit 3"""
    inputs = f"d1, d2/, d1/sub/deep, file://{procs.here}/far/url"
    # Another file system is what makes the default, IF_NEEDED, transfer.
    commands = {
        "+FileSystemDomain": '"elsewhere"',
        "input": "far/in",
        "output": "made/out",
        "error": "made/out",
    }
    cluster = procs.submit(script, transfer_input_files=inputs, **commands)
    assert procs.finish(cluster, "ExitCode 'BytesRecvd > 100' 'BytesSent > 100'") == "3 true true"
    assert procs.read("made/out").splitlines() == [
        "typed",
        "./.job.ad ./.machine.ad ./_condor_stdout ./b ./c ./d1/a ./d1/sub/deep ./deep ./in ./job1.sh ./url",
    ]
    assert sorted(os.listdir(procs.here)) == ["b", "d1", "d2", "far", "job1.sh", "made", "new"]
    assert (procs.here / "new").stat().st_mode & 0o777 == 0o700


def test_listed_outputs_remaps_relative_paths_and_on_success(procs):
    procs.write({"in/a": "1"})
    script = "mkdir -p q/p z e; cat in/a >q/p/x; echo >z/w; echo >e/y; echo >unlisted; echo said; exit $1"
    remaps = {"transfer_output_files": "q/p/x, z, e/", "transfer_output_remaps": '"x = r/x1; z = r/zz"'}
    kept = {"transfer_output_files": "q/p/x", "transfer_input_files": "in/a", "preserve_relative_paths": True}
    failing = {"when_to_transfer_output": "ON_SUCCESS", "arguments": 1, "output": "failed"}
    for cluster in [procs.submit(script, **SANDBOX, **commands) for commands in (remaps, kept, failing)]:
        procs.finish(cluster)
    found = {str(path.relative_to(procs.here)) for path in procs.here.rglob("*") if path.is_file()}
    assert found - {"job1.sh", "job2.sh", "job3.sh", "in/a", "out", "err"} == {
        "r/x1",
        "r/zz/w",
        "y",
        "q/p/x",
        "failed",
    }
    assert (procs.read("q/p/x"), procs.read("failed")) == ("1", "said\n")


def test_streamed_output_arrives_while_the_proc_runs(procs):
    procs.write({"out": "from an earlier run\n"})
    cluster = procs.submit(f"echo one; echo kept >&2; {UNTIL_GO}; echo two", stream_output=True, **SANDBOX)
    procs.wait_for_text("out", "one\n")
    assert procs.read("err") == ""
    procs.write({"go": ""})
    procs.finish(cluster)
    assert (procs.read("out"), procs.read("err")) == ("one\ntwo\n", "kept\n")


@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_a_checkpoint_is_counted_survives_eviction_and_goes_with_the_proc(procs, transfer):
    script = f"""mkdir -p state; n=$(cat state/n 2>/dev/null || echo 0); echo from $n
        [ $n = 2 ] || {{ echo $((n + 1)) >state/n; exit 85; }}
        echo >>$HERE/ready; {UNTIL_GO}"""
    commands = {"checkpoint_exit_code": 85, "transfer_checkpoint_files": "state/n"}
    cluster = procs.submit(script, should_transfer_files=transfer, **commands)
    procs.wait_for_text("ready", "\n")
    procs.wait_for(cluster, "NumCkpts", "2")
    assert bool(kept_for(procs, cluster)) == (transfer == "YES")
    procs.sh(f"condor_vacate_job {cluster}")
    procs.wait_for_text("ready", "\n\n")
    procs.write({"go": ""})
    assert procs.finish(cluster, "NumCkpts NumJobStarts ExitCode") == "2 2 0"
    # What it printed after the checkpoint was lost with the sandbox.
    assert procs.read("out") == "from 0\nfrom 1\nfrom 2\n" + "from 2\n" * (transfer == "NO")
    wait_until(lambda: not kept_for(procs, cluster))


def test_files_saved_at_eviction_return_to_the_next_sandbox_and_then_to_the_owner(procs):
    script = f"[ -e half ] && exit; trap 'echo work >half; exit 1' TERM; echo >$HERE/ready; {UNTIL_GO}"
    cluster = procs.submit(script, when_to_transfer_output="ON_EXIT_OR_EVICT")
    procs.wait_for_text("ready", "\n")
    procs.sh(f"condor_hold {cluster}")
    procs.hold_of(cluster)
    assert procs.read("half") == ""
    procs.sh(f"condor_release {cluster}")
    assert procs.finish(cluster) == "4 0"
    assert procs.read("half") == "work\n"


def test_a_spooled_proc_needs_its_owners_files_only_at_submission(procs):
    procs.write({"in.txt": "data\n", "d/e": "more\n"})
    commands = {
        "transfer_input_files": "in.txt, d/",
        "output": "res/out",
        "transfer_output_remaps": '"a = res/b"',
    }
    cluster = procs.submit("cat in.txt e; echo 1 >a", "-spool", requirements="Ready =?= true", **commands)
    assert (
        procs.ask(cluster, "JobStatus LastHoldReasonCode Cmd Out SUBMIT_Iwd")
        == f"1 16 job1.sh _condor_stdout {procs.here}"
    )
    procs.sh(f"rm -r *; condor_qedit {cluster} Ready true")
    procs.wait_for(cluster, "JobStatus", "4")
    assert not os.listdir(procs.here)
    assert procs.sh(f"condor_transfer_data {cluster}") == "Fetching data files...\n"
    assert sorted(os.listdir(procs.here)) == ["err", "res"]
    assert (procs.read("res/out"), procs.read("res/b")) == ("data\nmore\n", "1\n")
    procs.sh(f"condor_rm {cluster}")
    wait_until(lambda: not kept_for(procs, cluster))


def test_each_node_of_a_spooled_job_gets_its_output_back(procs):
    parallel = {"universe": "parallel", "machine_count": 2, "+ParallelShutdownPolicy": '"WAIT_FOR_ALL"'}
    cluster = procs.submit("echo $_CONDOR_PROCNO", "-spool", output="res/o$(Node)", **parallel)
    procs.wait_for(cluster, "JobStatus", "4")
    procs.sh(f"condor_transfer_data {cluster}; condor_rm {cluster}")
    assert (procs.read("res/o0"), procs.read("res/o1")) == ("0\n", "1\n")


def test_spooling_a_missing_file_fails_and_leaves_no_job(procs):
    done = procs.live.run("condor_submit -spool -terse", "executable = /bin/true\ninput = gone\nqueue 2\n")
    assert done.returncode == 1 and "/gone: (errno 2)" in done.stderr
    assert procs.ask(int(done.stdout.partition(".")[0]), "JobStatus") == ""


def test_a_submission_that_is_sent_again_hears_that_its_spooling_failed(live):
    live.write("job.sub", "executable = /bin/true\ninput = gone\nqueue\n")
    Procs(live, "here").submit("true", "-spool")
    (courier,) = psutil.Process(master := live.daemon_pids()["master"]).children()
    courier.suspend()
    waiting = live.spawn("exec condor_submit -spool job.sub")
    wait_until(lambda: live.sh("condor_q 2 -af HoldReasonCode") == "16\n")
    psutil.Process(waiting.pid).suspend()
    kill(master, courier.pid)
    live.up()
    live.wait_for_end(2)
    psutil.Process(waiting.pid).resume()
    assert waiting.wait() == 1 and "/gone: (errno 2)" in waiting.stderr.read()


def test_an_attempt_that_was_given_up_delivers_nothing(procs):
    cluster = procs.submit(f"echo $PPID >$HERE/shepherd; {UNTIL_GO}; echo late >result", **SANDBOX)
    shepherd = psutil.Process(int(procs.live.wait_for_line(procs.here / "shepherd")))
    # So the host does not hear of the removal.
    (execd := shepherd.parent()).suspend()
    try:
        procs.sh(f"condor_rm {cluster}; condor_rm -forcex {cluster}; touch go")
        wait_until(lambda: not list(procs.live.tmp.glob(f"*/dir_{cluster}.0")))
    finally:
        execd.resume()
    assert sorted(os.listdir(procs.here)) == ["go", "job1.sh", "shepherd"]


def test_a_transfer_outlives_the_daemons_in_either_direction(live):
    procs = Procs(live, "here")
    procs.finish(procs.submit("true", **SANDBOX))
    procs.write({"in": "data\n"})
    pids = live.daemon_pids()
    (courier,) = psutil.Process(pids["master"]).children()
    courier.suspend()
    script = f"echo $$ >$HERE/pid; {UNTIL_GO}; cp in result"
    cluster = procs.submit(script, transfer_input_files="in", **SANDBOX)
    wait_until(lambda: list(live.tmp.glob(f"*/dir_{cluster}.0")))
    kill(*pids.values(), courier.pid)
    live.up()
    program = int(live.wait_for_line("here/pid"))
    kill(*live.daemon_pids().values())
    procs.write({"go": ""})
    wait_until(lambda: not is_alive(program))
    live.up()
    assert procs.finish(cluster, "ExitCode NumJobMatches") == "0 1"
    assert procs.read("result") == "data\n"


def test_a_master_that_starts_finishes_the_spooling_and_sweeps_up(live):
    procs = Procs(live, "here")
    procs.submit("true", "-spool")
    (courier,) = psutil.Process(master := live.daemon_pids()["master"]).children()
    courier.suspend()
    waiting = live.spawn("exec condor_submit -spool executable=/bin/true /dev/null -queue 1")
    procs.wait_for(2, "HoldReasonCode", "16")
    kill(waiting.pid, master, courier.pid)
    (stray := Path(live.home.proc_files, "99.0/saved")).mkdir(parents=True)
    live.up()
    procs.wait_for(2, "JobStatus", "4")
    wait_until(lambda: not stray.parent.exists())
    assert kept_for(procs, 1)


def test_the_sites_prolog_and_mpi_script_get_grid_engines_variables(unstarted):
    procs = Procs(unstarted.start(hosts=2, slots=1), "here")
    starter = 'while read host rest; do qrsh -inherit -nostdin $host "$@"; done <$PE_HOSTFILE'
    procs.write({"mpi": f"#!/bin/sh\n{starter}\n", "out": "stale\n"})
    procs.write({"c.toml": f'[cluster]\nmpi_script = "{procs.here}/mpi"\n'})
    procs.sh("chmod +x mpi; gridherd config apply c.toml")
    procs.sh("qconf -mattr queue prolog '/bin/echo prolog $job_id' all.q")
    commands = {"universe": "parallel", "machine_count": 2, "+WantMpiScript": True, "arguments": "on"}
    assert procs.finish(procs.submit("echo $1 $HOSTNAME", **commands)) == "4 0"
    assert sorted(procs.read("out").splitlines()) == ["on node1", "on node2", "prolog 1"]


def test_a_local_proc_can_call_the_clusters_commands(procs):
    cluster = procs.submit(
        "echo $OMP_NUM_THREADS; $_CONDOR_BIN/condor_q $1 -af JobUniverse",
        universe="scheduler",
        arguments="$(Cluster)",
    )
    assert procs.finish(cluster) == "4 0"
    assert procs.read("out") == "1\n7\n"


def test_a_proc_starts_no_daemons_that_would_die_with_it(live):
    procs = Procs(live, "here")
    cluster = procs.submit(f"echo >ready; {UNTIL_GO}; $_CONDOR_BIN/gridherd up; echo $? >code")
    procs.wait_for_text("ready", "\n")
    kill(live.daemon_pids()["master"])
    procs.write({"go": ""})
    assert live.wait_for_line("here/code") == "1"
    assert "would die with it" in procs.read("err")
    live.up()
    assert procs.finish(cluster) == "4 0"
