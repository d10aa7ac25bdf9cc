"""HTCondor's reports on real jobs."""

from support.live import UNTIL_GO, wait_until


def test_a_qsub_job_and_a_cluster_go_from_the_queue_to_the_history(live):
    job = live.submit(f"{UNTIL_GO}; exit 3", "-N both")
    live.write("many.sub", b"executable = /bin/true\narguments = \xff$(Process)\nhold = true\nqueue 3000\n")
    live.sh("condor_submit many.sub")
    wait_until(lambda: live.sh("condor_status -claimed -af JobId") == f"{job}.0\n")
    assert live.sh("condor_q -run -af JobBatchName RemoteHost") == "both slot1_1@node1\n"
    assert "3001 jobs; 0 completed, 0 removed, 0 idle, 1 running, 3000 held" in live.sh("condor_q")
    # A reader that leaves early is no error of the master's.
    assert live.sh("condor_q -long 2 | head -1 | od -An -c").split()[-4:] == ["377", "0", '"', "\\n"]

    live.sh("condor_rm 2; touch go")
    live.wait_for_end(job)
    assert live.sh("condor_history -limit 2 -af:j JobStatus ExitCode") == "1.0 4 3\n2.2999 3 undefined\n"
    assert live.sh("condor_version").startswith("$CondorVersion: 25.")
