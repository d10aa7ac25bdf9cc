"""What is particular to a route to HTCondor, against the real pool."""

import json
import shlex
from pathlib import Path

import pytest
from support.live import BIN, wait_until
from support.procs import Procs

from gridherd.classad import quote
from gridherd.dialects.htcondor.quoting import join_arguments

from .pools import UNTIL_GO

AWKWARD = ["$(Process)", "$ENV(HOME)", "a\nqueue", 'q\\"', "end\\", "it's", "x, y", "é", "$$ENV(x)", "#", ""]


def ads_in_pool(site):
    return wait_until(lambda: json.loads(site.pool.as_admin("condor_q -json") or "[]"))


def condor_submit(site, description):
    return int(site.sh("condor_submit -terse", description).partition(".")[0])


def test_the_pool_is_given_what_it_must_evaluate_and_nothing_of_linux_for_windows(htcondor):
    htcondor.configure(directives=["+Site = 7", "requirements = TARGET.Mips =!= 0"])
    description = """
        executable = C:\\tools\\run.exe
        transfer_executable = false
        arguments = $(Process)
        requirements = OpSys == "WINDOWS" && Arch == "INTEL"
        rank = KFlops
        +NTDomain = "CAMPUS"
        +AccountingGroup = "physics.alice"
        +maxRunTime = 60 * $(Process)
        periodic_hold = JobStatus == 2
        should_transfer_files = YES
        log = own.log
        queue 2
    """
    cluster = condor_submit(htcondor, description)
    first, second = sorted(ads_in_pool(htcondor), key=lambda ad: ad["ProcId"])
    assert first["ClusterId"] == second["ClusterId"]
    assert (second["Cmd"], second["Args"]) == (
        "C:\\tools\\run.exe",
        "1",
    )
    assert (second["NTDomain"], second["AccountingGroup"], second["Site"]) == ("CAMPUS", "physics.alice", 7)
    assert (second["Rank"], second["maxRunTime"]) == ("/Expr(KFlops)/", "/Expr(60 * 1)/")
    assert 'OpSys == "WINDOWS"' in first["Requirements"]
    assert "Mips" in first["Requirements"]
    assert not any(word in first["Requirements"] for word in ("LINUX", "X86_64", "FileSystemDomain"))
    assert not first.get("PeriodicHold")
    assert not first["UserLog"].endswith("own.log")
    assert htcondor.sh(f"condor_q {cluster} -af JobStatus") == "1\n1\n"
    htcondor.sh(f"condor_rm {cluster}")
    wait_until(lambda: not htcondor.pool.live_jobs())


def test_a_procs_text_stays_text_and_its_files_are_moved(htcondor):
    procs = Procs(htcondor, "a, b$(x)")
    procs.write({"data/in.txt": "input\n", "logs/.keep": ""})
    script = 'printf "<%s>" "$@" "$V"; cat in.txt >result; echo "$SYSTEM" >>result; test "$PWD" != "$HERE"'
    # The submit file has its own macros, so the words go in afterwards.
    cluster = procs.submit(
        script,
        hold="true",
        output="logs/o, $(Process)",
        should_transfer_files="YES",
        transfer_input_files="data/in.txt",
        transfer_output_remaps='"result = data/out.txt"',
        environment='"V=$(DOLLAR)(Cluster) SYSTEM=$$(OpSys)"',
    )
    words = quote(join_arguments(AWKWARD))
    procs.sh(f"condor_qedit {cluster} Arguments {shlex.quote(_old_syntax(words))}; condor_release {cluster}")
    assert procs.finish(cluster) == "4 0"
    assert procs.read("logs/o, 0") == "".join(f"<{word}>" for word in [*AWKWARD, "$(Cluster)"])
    assert procs.read("data/out.txt") == "input\nLINUX\n"


def _old_syntax(literal):
    return 'eval("\\"' + literal[1:-1].replace("\\\\", "\\134").replace('\\"', "\\042") + '\\"")'


def test_gridherd_judges_a_procs_exit_and_writes_its_log(htcondor):
    procs = Procs(htcondor, "retries")
    cluster = procs.submit("echo >>runs; test $(wc -l <runs) = 2", max_retries=3, log="own.log")
    assert procs.finish(cluster, "ExitCode NumJobStarts") == "0 2"
    wait_until(lambda: "Job terminated" in procs.read("own.log"))
    assert procs.read("own.log").count("Job executing on host: <node1:") == 2


def test_spooled_inputs_reach_the_pool_and_outputs_come_back(htcondor):
    procs = Procs(htcondor, "spooled")
    procs.write({"data/in.txt": "input\n"})
    cluster = procs.submit("cat in.txt >made; echo said", "-spool", transfer_input_files="data/in.txt")
    procs.wait_for(cluster, "JobStatus ExitCode", "4 0")
    procs.sh(f"condor_transfer_data {cluster}")
    assert (procs.read("made"), procs.read("out")) == ("input\n", "said\n")


def test_a_hold_of_the_pools_shows_with_its_reason_until_it_is_released(htcondor):
    procs = Procs(htcondor, "held")
    cluster = procs.submit(
        "cat late; echo $2",
        should_transfer_files="YES",
        transfer_input_files="late",
        arguments="old style",
        log="own.log",
    )
    procs.wait_for(cluster, "JobStatus HoldReasonCode HoldReasonSubCode", "5 13 2")
    assert "late" in procs.ask(cluster, "HoldReason")
    procs.write({"late": "here\n"})
    procs.sh(f"condor_release {cluster}; condor_wait own.log")
    assert procs.read("out") == "here\nstyle\n"
    assert "Job was held" in procs.read("own.log")
    assert "Job was released" in procs.read("own.log")


@pytest.mark.parametrize("side", ["gridherd", "pool"])
def test_a_job_that_is_held_as_it_runs_starts_again_as_a_new_attempt(htcondor, side):
    job = htcondor.submit(f"echo $RESTARTED >>runs; {UNTIL_GO}")
    htcondor.wait_for_line("runs")
    htcondor.pool.as_admin("condor_hold -all -reason 'for the audit'")
    wait_until(lambda: htcondor.states() == [(job, "hqw", "")])
    assert "for the audit" in htcondor.sh(f"gridherd why {job}")
    htcondor.write("go", "")
    if side == "pool":
        htcondor.pool.as_admin("condor_release -all")
    else:
        htcondor.sh(f"qrls {job}")
    htcondor.wait_for_end(job)
    assert htcondor.read("runs") == "0\n1\n"
    assert htcondor.accounting(job)[-1]["exit_status"] == "0"


def test_the_pool_does_not_run_an_evicted_proc_again_but_gridherd_does(htcondor):
    procs = Procs(htcondor, "evicted")
    cluster = procs.submit(f"sed -n 's/^ClusterId = //p' $_CONDOR_JOB_AD >>runs; {UNTIL_GO}")
    wait_until(lambda: procs.read("runs"))
    htcondor.pool.as_admin("condor_vacate_job -all")
    wait_until(lambda: len(procs.read("runs").split()) == 2)
    procs.write({"go": ""})
    assert procs.finish(cluster, "ExitCode NumJobStarts") == "0 2"
    assert len(set(procs.read("runs").split())) == 2


def test_a_hold_for_memory_is_a_kill(htcondor):
    # This pool has no control groups, but a policy that holds any job of this name for its memory.
    job = htcondor.submit(UNTIL_GO, "-N hog -l h_vmem=300M")
    assert htcondor.wait_for_end(job)["state"] == "failed"
    assert htcondor.pool.as_admin("condor_history -limit 1 -af RequestMemory") == "300\n"
    assert htcondor.accounting(job)[0]["failed"].startswith("37")
    assert "exceeded its memory request" in htcondor.sh(f"gridherd why {job}")
    assert not htcondor.pool.live_jobs()


def test_a_job_runs_in_a_sandbox_where_no_file_system_is_shared(htcondor):
    htcondor.configure(shared_filesystem=False)
    htcondor.write("in", "typed\n")
    script = 'cat; echo $SGE_TASK_ID >made.$SGE_TASK_ID; test "$(pwd -P)" != "$SGE_O_WORKDIR" && exit 3'
    job = htcondor.submit(script, "-t 1-2 -i in -N 'o$(x),y'")
    htcondor.wait_for_end(job)
    assert [record["exit_status"] for record in htcondor.accounting(job)] == ["3", "3"]
    assert (htcondor.read("made.2"), htcondor.read(f"o$(x),y.o{job}.2")) == ("2\n", "typed\n")
    assert not list(htcondor.work.glob("*.end"))


def test_an_exclusive_job_gets_the_whole_machine(htcondor):
    assert htcondor.output_of("grep '^Cpus ' $_CONDOR_MACHINE_AD", "-l exclusive=true") == "Cpus = 4\n"


def test_a_batch_whose_answer_was_lost_is_found_in_the_history(htcondor):
    ours, real = htcondor.sh("type -ap condor_submit").split()[:2]
    assert Path(ours).parent == BIN
    # Its answer is lost only when the job has left the queue, and the log is lost too.
    htcondor.write(
        "condor_submit",
        f"""#!/bin/sh
        {real} "$@" >/dev/null; {real.replace("submit", "wait")} events.log
        rm events.log; echo 'ERROR: Failed to connect to local queue manager' >&2; exit 1""",
    )
    htcondor.sh(f"mkdir bin; ln -s {Path(real).parent}/* bin; chmod +x condor_submit; mv condor_submit bin")
    htcondor.configure(bin=str(htcondor.work / "bin"))
    # A proc has no wrapper whose files could tell.
    procs = Procs(htcondor, "lost")
    cluster = procs.submit("echo ran >>runs; exit 5")
    assert procs.finish(cluster) == "4 5"
    assert "found as" in htcondor.sh(f"gridherd route explain {cluster}")
    assert procs.read("runs") == "ran\n"


# The last, as the pool keeps a parallel job's cpus for a while.
def test_parallel_jobs_use_the_parallel_universe(htcondor):
    script = 'grep ^JobUniverse $_CONDOR_JOB_AD; echo $NSLOTS; cut -d" " -f1,2 $PE_HOSTFILE'
    job = htcondor.submit(script, "-pe mpi 2 -o out")
    # One at a time: the pool is slow to notice a parallel job that comes while it matches another.
    htcondor.wait_for_end(job)
    procs = Procs(htcondor, "nodes")
    cluster = procs.submit(
        "echo $1 of $_CONDOR_NPROCS",
        universe="parallel",
        machine_count=2,
        arguments="$(Node)",
        output="out.$(Node)",
        **{"+ParallelShutdownPolicy": '"WAIT_FOR_ALL"'},
    )
    assert htcondor.read("out") == "JobUniverse = 11\n2\nnode1 2\n"
    assert [record["failed"] for record in htcondor.accounting(job)] == ["0"]
    assert procs.finish(cluster, "JobStatus ExitCode NumJobStarts") == "4 0 1"
    assert (procs.read("out.0"), procs.read("out.1")) == ("0 of 2\n", "1 of 2\n")
    # In one cluster, the pool would take them for one job.
    htcondor.submit("true", "-pe mpi 8 -t 1-2")
    wait_until(lambda: [id.partition(".")[2] for id in htcondor.pool.live_jobs()] == ["0", "0"])
