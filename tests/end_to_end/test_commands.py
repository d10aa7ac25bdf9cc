"""The text, streams and exit codes of Grid Engine's commands."""

import re
import sys
from xml.etree import ElementTree

import pytest
from support.live import BIN, UNTIL_GO, USER

from gridherd.cli.setup.sge_root import COMMANDS, PROGRAMS
from gridherd.master.commands import serve


@pytest.fixture
def busy(live):
    """A running job, an array with one task running, and a job that depends on the first."""
    live.submit(UNTIL_GO, "-N serial_long_name -l h_rt=600 -q all.q@node1")
    live.submit(UNTIL_GO, "-N array -t 1-9:2 -tc 1")
    live.submit("true", "-N held -hold_jid 'serial*'")
    return live


def test_qstat_has_grid_engines_columns(busy):
    listing = re.sub(r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d", "MM/DD/YYYY hh:mm:ss", busy.sh("qstat"))
    assert listing.replace(f"{USER:12.12}", "alice       ").splitlines() == [
        "job-ID  prior   name       user         state submit/start at     queue                          "
        "slots ja-task-ID ",
        "-" * 113,
        "      1 0.50000 serial_lon alice        r     MM/DD/YYYY hh:mm:ss all.q@node1"
        + " " * 24
        + "1"
        + " " * 8,
        "      2 0.50000 array      alice        r     MM/DD/YYYY hh:mm:ss all.q@node1" + " " * 24 + "1 1",
        "      2 0.00000 array      alice        qw    MM/DD/YYYY hh:mm:ss            "
        + " " * 24
        + "1 3-9:2",
        "      3 0.00000 held       alice        hqw   MM/DD/YYYY hh:mm:ss            "
        + " " * 24
        + "1"
        + " " * 8,
    ]


def test_qstat_filters(busy):
    assert busy.states("-s r") == [(1, "r", ""), (2, "r", "1")]
    assert busy.states("-s p -u '*'") == [(2, "qw", "3-9:2"), (3, "hqw", "")]
    assert busy.states("-s h") == busy.states("-s hj") == [(3, "hqw", "")]
    assert [tasks for *_, tasks in busy.states("-g d -s p")] == ["3", "5", "7", "9", ""]
    assert busy.sh("qstat -u somebody") == busy.sh("qstat -s hu") == ""
    assert len(busy.states("-q all.q")) == 4
    assert busy.run("qstat -q nosuch").returncode == busy.run("qstat -s x").returncode == 1
    busy.sh("qdel 3")
    assert busy.states("-s z") == [(3, "z", "")]


def test_qstat_xml_lists_the_same_rows(busy):
    text = busy.sh("qstat -xml")
    rows = [
        (row.get("state"), *map(row.findtext, ("JB_job_number", "state", "queue_name", "tasks")))
        for row in ElementTree.fromstring(text).iter("job_list")
    ]
    assert rows == [
        ("running", "1", "r", "all.q@node1", None),
        ("running", "2", "r", "all.q@node1", "1"),
        ("pending", "2", "qw", "", "3-9:2"),
        ("pending", "3", "hqw", "", None),
    ]
    assert "\n      <JB_name>serial_long_name</JB_name>\n" in text


def test_qstat_j_shows_the_request_and_why_the_job_waits(busy):
    lines = busy.sh("qstat -j 1,array,held,99").splitlines()
    for line in (
        "hard resource_list:         h_rt=600",
        "jid_successor_list:         3",
        "job-array tasks:            1-9:2",
        "jid_predecessor_list (req): serial*",
        "scheduling info:            it depends on the end of job 1",
    ):
        assert line in lines
    assert "it depends on the end of job 1\n\t3\n" in busy.sh("qstat -j")


def test_users_text_cannot_forge_a_report(live):
    live.sh("qsub -h -N 'a<b>&c' -v $'A=\\njob_name: x\\001\\377' -b y echo '</ST_name>'")
    assert live.sh("qstat -j 1").count("\njob_name:") == 1
    job = ElementTree.fromstring(live.sh("qstat -xml -j 1")).find("djob_info/element")
    assert (job.findtext("JB_job_name"), job.findtext(".//ST_name")) == ("a<b>&c", "</ST_name>")


def test_times_are_in_the_users_zone(live):
    live.sh("qsub -a 203501021530.45 -b y true")
    for zone in "Asia/Tokyo", "JST-9":
        assert "execution_time:             Wed Jan  3 00:30:45 2035\n" in live.sh("qstat -j 1", TZ=zone)


def test_unknown_jobs(live):
    assert live.outcome("qstat") == (0, "", "")
    assert live.outcome("qstat -j 98,nosuch") == (1, "", "Following jobs do not exist: \n98, nosuch\n")
    assert ElementTree.fromstring(live.sh("qstat -xml -j 99")).findtext("ST_name") == "99"
    assert live.outcome("qdel 99") == (1, 'denied: job "99" does not exist\n', "")
    assert live.outcome("qdel nosuch") == (1, f"The job nosuch of user(s) {USER} does not exist\n", "")
    assert live.outcome("qhold 99") == (3, 'denied: job "99" does not exist\n', "")
    assert live.outcome("qacct -j 99") == (1, "", "error: job id 99 not found\n")
    assert live.run("qacct -j $'\\377'").returncode == live.run("qacct -j " + "9" * 30).returncode == 1


def test_qdel_words_each_kind_of_deletion(busy):
    assert busy.sh("qdel 2.5") == f"{USER} has deleted job-array task 2.5\n"
    assert busy.sh("qdel 2 -t 7-9") == f"{USER} has deleted job-array tasks 7,9 of job 2\n"
    assert busy.outcome("qdel 2.4") == (1, 'job "2" task "4" does not exist\n', "")
    assert busy.sh("qdel array").splitlines() == [
        f"{USER} has registered the job-array task 2.1 for deletion",
        f"{USER} has deleted job 2",
    ]
    assert busy.sh("qdel 3,1") == f"{USER} has deleted job 3\n{USER} has registered the job 1 for deletion\n"


def test_qhold_and_qrls(busy):
    assert busy.sh("qhold 1 2.5") == "modified hold of job 1\nmodified hold of job-array task 2.5\n"
    busy.sh("qhold -h s 2.5 && qrls 2")
    assert busy.states()[:4] == [(1, "hr", ""), (2, "r", "1"), (2, "qw", "3,7,9"), (2, "hqw", "5")]
    assert busy.sh("qrls -h s 2") == "modified hold of job-array task 2.5\n"
    assert busy.run("qhold -h x 1").returncode == 7


def test_a_job_is_in_qacct_the_moment_it_leaves_qstat(live):
    script = """for n in 1 2 3 4 5; do
        id=$(qsub -terse -b y exit $n); while qstat -j $id >/dev/null 2>&1; do :; done
        qacct -j $id | grep exit_status
    done"""
    assert live.sh(script).split()[1::2] == ["1", "2", "3", "4", "5"]


def test_qacct_has_a_record_for_each_task(live):
    live.sh("qsub -sync y -N arr -A acc -t 1-2 -tc 1 -l h_rt=60 -b y true")
    first, second = live.accounting("'a*'")
    expected = {"jobnumber": "1", "taskid": "1", "account": "acc", "failed": "0", "category": "-l h_rt=60"}
    assert {name: first[name] for name in expected} == expected
    assert live.accounting(f"1 -t 2 -o {USER}") == [second]
    assert live.outcome("qacct -j 1 -t 9") == (1, "", "error: Job-array tasks 1.9-9:1 not found\n")


def test_a_cancelled_job_says_why_and_is_in_qacct(live):
    live.run("qsub -sync y -N step -b y exit 3")
    code, _, stderr = live.outcome("qsub -sync y -hold_jid_ok step -b y true")
    assert code == 1 and "its predecessor 1 (step) failed (exited with code 3)" in stderr
    assert live.accounting(2)[0]["failed"] != "0"
    # A name stands for the latest job that has it.
    live.sh("qsub -sync y -N step -b y true && qsub -sync y -hold_jid_ok step -b y true")
    assert 'there is no job "77"' in live.run("qsub -hold_jid_ok 77 -b y true").stderr


def test_default_files_and_verify(live):
    shown = live.sh("""echo '-A cell -p -1 -r y' > $GRIDHERD_HOME/sge/default/common/sge_request
        echo '-A home -p -2' > ~/.sge_request; printf '\\357\\273\\277-A here\\r\\n' > .sge_request
        echo true | qsub -verify""")
    fields = dict(line.split(None, 1) for line in shown.splitlines() if ": " in line.strip())
    assert [fields[name] for name in ("account:", "priority:", "restart:")] == ["here", "-2", "y"]
    assert live.json("jobs") == []


def test_scripts_that_cannot_be_read(live):
    prefix = "Unable to read script file because of error: "
    missing = f"{prefix}error opening nosuch.sh: No such file or directory\n"
    assert live.outcome("qsub nosuch.sh") == (14, "", missing)
    assert live.outcome("qsub /") == (4, "", f"{prefix}error reading from file /: Is a directory\n")
    assert "the limit is 16 MiB" in live.run("yes | qsub").stderr
    assert "no longer exists" in live.run("mkdir d; cd d; rmdir ../d; qsub -cwd -b y true").stderr


def test_qsub_sends_no_file_unasked_but_a_likely_script(live):
    live.sh("echo '#!/bin/sh' > job.sh; echo 1,2 > data; yes '#' | head -99999 > long; mkfifo pipe")
    spy = "import gridherd.cli.thin as t; t.Exchange.post = lambda *a: exit(print(*list(a[2]['files'])[3:]))"
    qsub = f'''{sys.executable} -c "{spy}; t.main('qsub')" job.sh'''
    assert live.sh(qsub) == "job.sh\n"
    assert [live.sh(f"{qsub} {last} < job.sh") for last in ("data", "long", "pipe", "-", ".")] == ["\n"] * 5


def test_a_long_listing_streams_and_may_be_cut_short(live):
    live.sh("qsub -h -t 1-20000 -b y true")
    assert live.sh("qstat -g d | wc -l") == "20002\n"
    assert live.outcome("qstat -g d | head -1 | wc -l") == (0, "1\n", "")


def test_every_command_is_installed_and_has_help(live):
    assert set(serve.COMMANDS) <= set(COMMANDS)
    for name in sorted({*COMMANDS, *PROGRAMS} - {"gridherd"}):
        assert re.search(f"(?i)us(ag)?e: {name}", live.sh(f"{BIN}/{name} -help 2>&1"))


def test_a_command_imports_no_module_that_is_slow_to_load(live):
    def imported(arguments):
        lines = live.run(f"{sys.executable} -X importtime {arguments}").stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    added = imported(f"{BIN}/qsub -h -b y true") - imported("-c pass")
    assert {name for name in added if not name.startswith("gridherd")} <= {"_json", "_socket"}
    assert "gridherd.cli.thin" in added
