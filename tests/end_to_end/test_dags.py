"""A DAG from `condor_submit_dag` to its rescue. tests/integration/test_dags.py has crashes and removal."""


def test_failed_dag_leaves_a_rescue_file_and_resumes_from_it(live):
    live.write("step", '#!/bin/sh\necho "$*" >>trace\ntest "$1" != b -o -e mended\n')
    live.write("node.sub", "executable = step\narguments = $(JOB) $(RETRY) $(word)\nqueue\n")
    lines = ["JOB a node.sub", "JOB b node.sub", "JOB c node.sub", "PARENT a CHILD b", "PARENT b CHILD c"]
    lines += ['VARS a word="hello"', "RETRY b 1", "SCRIPT POST c step post $JOB $RETURN"]
    live.write("my é.dag", "\r\n".join(lines))
    run = "condor_submit_dag 'my é.dag' && condor_wait 'my é.dag.dagman.log'"

    live.sh(f"chmod +x step; {run}")
    assert live.read("trace") == "a 0 hello\nb 0\nb 1\n"
    assert live.read("my é.dag.rescue001").endswith("#   b,<ENDLIST>\n\nDONE a\nRETRY b 1\n")
    assert live.read("my é.dag.dagman.out").endswith("EXITING WITH STATUS 1\n")

    assert "Running rescue DAG 1" in live.sh(f"rm trace; touch mended; {run}")
    assert live.read("trace") == "b 0\nc 0\npost c 0\n"
    assert live.sh("condor_history -limit 2 -af ExitCode DAGNodeName DAGManJobId JobBatchName") == (
        "0 undefined undefined my é.dag+5\n0 c 5 my é.dag+5\n"
    )
    assert not (live.work / "my é.dag.lock").exists()
