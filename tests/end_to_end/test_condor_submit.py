"""`condor_submit` itself: what it prints, and what it asks of the user's side."""

import sys

from support.live import BIN


def test_what_condor_submit_prints(live):
    live.write(
        "held.sub", "executable = /bin/echo\narguments = $(word:none) $(Process)\nhold = true\nqueue 2\n"
    )
    submitted = "Submitting job(s)..\n2 job(s) submitted to cluster 1.\n"
    assert live.outcome("condor_submit held.sub") == (0, submitted, "")
    assert live.sh("condor_submit --terse word=é -file held.sub") == "2.0 - 2.1\n"
    assert live.sh("condor_q -af:j Args") == "1.0 none 0\n1.1 none 1\n2.0 é 0\n2.1 é 1\n"

    dry = live.sh("condor_submit -dry-run - < held.sub")
    assert dry.endswith('.\nProcId=1\nJobStatus=5\nArgs="none 1"\n.\n2 job(s) dry-run to cluster 1.\n')
    assert live.sh("condor_submit -dry-run ads held.sub").startswith("Dry-Run job(s)..\n")
    assert 'Cmd="/bin/echo"\n' in live.read("ads")
    code, _, error = live.outcome("condor_submit -dry-run nowhere/ads held.sub")
    assert (code, error) == (1, "condor_submit: cannot write nowhere/ads: No such file or directory\n")

    (live.work / "run.0").mkdir()
    failure = f"\nERROR: No such directory: {live.work}/run.1\n\ton Line 1 of -append\n"
    assert live.outcome("condor_submit held.sub -a 'initialdir = run.$(Process)'") == (
        1,
        "Submitting job(s).",
        failure,
    )
    assert live.sh("condor_q -af ClusterId | uniq") == "1\n2\n"


def test_a_command_runs_once_and_the_cluster_keeps_its_number_while_files_are_looked_at(live):
    live.write("items.sh", "echo ran >> count; mkdir run.$1; echo a; echo b")
    lines = "executable = /bin/echo\narguments = $(Item)\ninitialdir = run.$(Cluster)\noutput = $(Item).out\n"
    assert live.sh("condor_submit -terse", lines + "queue from sh items.sh $(Cluster) |") == "1.0 - 1.1\n"
    assert [live.wait_for_line(f"run.1/{item}.out") for item in "ab"] == ["a", "b"]
    assert live.read("count") == "ran\n"

    twice = (
        "from gridherd.cli import thin; "
        "conversation = thin.Conversation('condor_submit', thin.find_home(), None); "
        "conversation.run(); conversation.run()"
    )
    options = "-terse executable=/bin/true hold=true /dev/null -queue 2"
    assert live.sh(f'{sys.executable} -c "{twice}" {options}') == "2.0 - 2.1\n" * 2

    imports = live.run(f"{sys.executable} -X importtime {BIN}/condor_submit {options}")
    assert imports.stdout == "3.0 - 3.1\n"
    assert "| re\n" not in imports.stderr
